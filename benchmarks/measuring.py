"""Timing two sides of a comparison, and printing the result as a row of a table."""

import os
import platform
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

HEADER = "| Work | Against | tellapart | Baseline | Result | Target | Met |\n|---|---|---|---|---|---|---|"
_ALLOWED = os.sched_getaffinity(0) if hasattr(os, "sched_getaffinity") else set()


@dataclass(frozen=True)
class Setup:
    """`work` is a scratch folder that holds `graph` and the 32-node dataset `small`."""

    conceptnet: Path
    csqa: Path | None
    work: Path
    repeats: int
    dictionary: str | None = None
    corpus: Path | None = None
    against: str | None = None

    def build(self, out: str, max_nodes: int, graph: str = "graph") -> list[str]:
        source = ["--from", str(self.csqa)] if self.csqa else []
        flags = ["--graph", self.work / graph, "--max-nodes", max_nodes, "--out", self.work / out]
        return ["-m", "tellapart", "build", "csqa-inhouse", *source, *map(str, flags)]


class Row(NamedTuple):
    work: str
    against: str
    ours: str
    theirs: str
    result: str
    target: str = ""
    met: bool | None = None

    def __str__(self) -> str:
        return "| " + " | ".join([*self[:-1], {None: "", True: "yes", False: "**no**"}[self.met]]) + " |"


class Process(NamedTuple):
    seconds: float
    gigabytes: float
    output: str


def timed(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def in_turns(setup: Setup, ours: Callable[[], float], theirs: Callable[[], float]) -> tuple[list[float], list[float]]:
    """The sides alternate, so that a slow spell of the machine falls on both."""
    pairs = [(ours(), theirs()) for _ in range(setup.repeats)]
    return [first for first, _ in pairs], [second for _, second in pairs]


def run_python(words: Sequence[str], python: str = sys.executable) -> Process:
    """Peak memory comes through a go-between: a child of this large process would inherit its high-water mark."""
    between = (
        "import resource as r, subprocess, sys, time; t = time.perf_counter(); subprocess.run(sys.argv[1:], check=True)"
    )
    between += "; print(time.perf_counter() - t, r.getrusage(r.RUSAGE_CHILDREN).ru_maxrss)"
    done = subprocess.run([sys.executable, "-c", between, python, *words], capture_output=True, text=True)
    if done.returncode:
        raise SystemExit(done.stderr)
    output, _, cost = done.stdout.rstrip().rpartition("\n")
    seconds, peak = map(float, cost.split())
    return Process(seconds, peak * (1 if sys.platform == "darwin" else 1024) / 1e9, output)


def spread(values: Sequence[float], unit: str = "") -> str:
    """The median, then the least and the greatest."""
    scale = 1000 if unit == " ms" else 1
    middle, low, high = (_rounded(scale * it) for it in (statistics.median(values), min(values), max(values)))
    return f"{middle}{unit} ({low}–{high})"


def faster(work: str, against: str, times: tuple[list[float], list[float]], unit: str, least: float | None) -> Row:
    ratios = [theirs / ours for ours, theirs in zip(*times, strict=True)]
    verdict = (f"{least:g}×", statistics.median(ratios) >= least) if least else ()
    return Row(work, against, *(spread(it, unit) for it in times), spread(ratios, "× faster"), *verdict)


def costlier(work: str, against: str, times: tuple[list[float], list[float]], unit: str, most: float) -> Row:
    ratios = [ours / theirs for ours, theirs in zip(*times, strict=True)]
    shown = (spread(it, unit) for it in times)
    return Row(
        work, against, *shown, spread(ratios, "× the time"), f"at most {most:g}×", statistics.median(ratios) <= most
    )


def require_equal(ours: object, theirs: object, what: str) -> None:
    if ours != theirs:
        raise SystemExit(f"{what} differ between the two sides, so their times do not compare.")


def keep_to_one_core() -> None:
    """Call it before importing any library that starts threads. Child processes inherit it."""
    os.environ.update(OMP_NUM_THREADS="1", NUMBA_NUM_THREADS="1", RAYON_NUM_THREADS="1", CUDA_VISIBLE_DEVICES="")
    if _ALLOWED:
        os.sched_setaffinity(0, {max(_ALLOWED)})


@contextmanager
def on_two_cores() -> Iterator[bool]:
    """Lends torch a second core, and yields whether there is one. Another thread of the same core does not count."""
    import torch

    cores = {
        Path(f"/sys/devices/system/cpu/cpu{it}/topology/thread_siblings_list").read_text(): it
        for it in sorted(_ALLOWED)
    }
    if len(cores) < 2:
        yield False
        return
    os.sched_setaffinity(0, sorted(cores.values())[-2:])
    torch.set_num_threads(2)
    yield True
    torch.set_num_threads(1)
    keep_to_one_core()


def machine() -> str:
    lines = Path("/proc/cpuinfo").read_text().splitlines() if Path("/proc/cpuinfo").exists() else []
    name = next((line.partition(": ")[2] for line in lines if line.startswith("model name")), platform.processor())
    return (
        f"One core of {name}, Python {platform.python_version()}, load average {os.getloadavg()[0]:.1f} at the start."
    )


def _rounded(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"
