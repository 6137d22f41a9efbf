"""Add 100 facts to ConceptNet, and compare that with compiling it. Exits 1 if it is slower, or encodes an old name."""

import argparse
import gc
import logging
import os
import random
import sys
import tempfile
import time
from pathlib import Path
from typing import Any
from unittest.mock import patch

from measuring import HEADER, costlier, keep_to_one_core, machine

_FACTS = 100


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("conceptnet", type=Path, help="its dump or a TSV of it; or its graph folder, to count encoding")
    parser.add_argument("--repeats", type=int, default=3)
    args = parser.parse_args()
    print(f"{machine()} Times are CPU time.\n", flush=True)

    keep_to_one_core()
    os.environ.update(TRANSFORMERS_VERBOSITY="error", TQDM_DISABLE="1")
    logging.getLogger("tellapart").setLevel(logging.ERROR)
    from tellapart.cli.console import _OBJECTS_BETWEEN_COLLECTIONS, keep_freed_memory

    keep_freed_memory()  # As in every command.
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    with tempfile.TemporaryDirectory() as work:
        if args.conceptnet.is_dir():
            return int(not _encodes_only_new_names(args.conceptnet, Path(work)))
        return int(not _is_no_slower(args.conceptnet, Path(work), args.repeats))


def _is_no_slower(source: Path, work: Path, repeats: int) -> bool:
    whole = work / "whole"
    _seconds(source, whole, preset="conceptnet")
    facts = _new_facts(whole)
    pairs = [
        (_seconds([whole, facts], work / "edited"), _seconds(source, whole, preset="conceptnet"))
        for _ in range(repeats)
    ]
    times = [adding for adding, _ in pairs], [compiling for _, compiling in pairs]
    row = costlier(f"Adding {_FACTS} facts", "Compiling ConceptNet", times, " s", 1)
    print(f"{HEADER}\n{row}")
    return bool(row.met)


def _encodes_only_new_names(graph: Path, work: Path) -> bool:
    from tellapart.graphs.encoder import SentenceEncoder

    facts = _new_facts(graph)
    with patch.object(SentenceEncoder, "__call__", autospec=True, side_effect=SentenceEncoder.__call__) as spy:
        seconds = _seconds([graph, facts], work / "edited")
    encoded = [text for call in spy.call_args_list for text in call.args[1]]
    print(f"Adding {_FACTS} facts took {seconds:.1f} s, with loading the encoder, and encoded {len(encoded):,} texts.")
    return sorted(encoded) == sorted(name for name, _, _ in facts)


def _new_facts(graph: Path) -> list[tuple[str, str, str]]:
    from tellapart import KnowledgeGraph

    known = random.Random(0).sample(list(KnowledgeGraph(graph).names), _FACTS)
    return [(f"new name {number}", "IsA", name) for number, name in enumerate(known)]


def _seconds(source: Any, out: Path, **flags: Any) -> float:
    from tellapart import compile_graph

    gc.collect()
    start = time.process_time()
    compile_graph(source, out, **flags)
    return time.process_time() - start


if __name__ == "__main__":
    sys.exit(main())
