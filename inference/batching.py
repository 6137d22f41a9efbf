"""Running a model over many rows: in batches of like length, shared among processes, with results in order."""

import logging
from collections.abc import Callable, Sequence
from itertools import islice
from typing import Any, TypeVar

import torch
from accelerate import PartialState
from accelerate.utils import gather_object
from accelerate.utils.memory import should_reduce_batch_size

from tellapart.storage.errors import InputError
from tellapart.storage.progress import progress

logger = logging.getLogger(__name__)

Result = TypeVar("Result")

_GRAPH_COLUMNS = ("node", "edge_", "relations")
_ROWS_AT_A_TIME = 1024


def processes(cpu: bool = False, **group: Any) -> PartialState:
    """The processes that `accelerate launch` started, or just this one. Only the first call's arguments count."""
    return PartialState(cpu=cpu or not torch.accelerator.is_available(), **group)


def from_main_process(compute: Callable[[], Result]) -> Result:
    """What the main process computes, on every process."""
    return gather_object([compute()] if processes().is_main_process else [])[0]


def token_counts(processor: Any, rows: Any) -> list[int]:
    return measure_rows(processor.token_counts, rows)


def measure_rows(measure: Callable[[list[Any]], list[int]], rows: Any) -> list[int]:
    """`measure` of `rows` (a list or a `Dataset`), a part at a time and without reading subgraphs."""
    if not isinstance(rows, list):
        rows = rows.select_columns([name for name in rows.column_names if not name.startswith(_GRAPH_COLUMNS)])
    rows = iter(rows)
    parts = iter(lambda: list(islice(rows, _ROWS_AT_A_TIME)), [])
    return [count for part in parts for count in measure(part)]


def is_out_of_memory(error: Exception) -> bool:
    """On a CPU, torch raises a plain `RuntimeError`, and NumPy a `MemoryError`."""
    return isinstance(error, torch.OutOfMemoryError | MemoryError) or should_reduce_batch_size(error)


def map_batches(
    function: Callable[[list[Any]], Sequence[Result]], rows: Any, lengths: Sequence[int], batch_size: int, title: str
) -> list[Result]:
    """`function`'s result for each of `rows` (a list or a `Dataset`), on every process."""
    state = processes()
    # The longest go first, so that running out of memory happens at once.
    order = sorted(range(len(lengths)), key=lambda position: -lengths[position])
    batches = [order[start : start + batch_size] for start in range(0, len(order), batch_size)]
    done: list[tuple[int, Result]] = []
    mine = batches[state.process_index :: state.num_processes]
    for batch in progress(title, mine, unit="batch"):
        while batch:
            part = batch[:batch_size]
            try:
                with torch.inference_mode():
                    results = function([rows[position] for position in part])
            except Exception as error:
                if not is_out_of_memory(error):
                    raise
                if len(part) == 1:
                    raise InputError("Out of memory with one question at a time. Use a device with more.") from error
                batch_size = len(part) // 2
                logger.warning(f"Out of memory: going on with {batch_size} questions at a time.")
            else:
                done += zip(part, results, strict=True)
                batch = batch[len(part) :]
    return [result for _, result in sorted(gather_object(done), key=lambda pair: pair[0])]
