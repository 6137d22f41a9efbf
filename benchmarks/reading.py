"""Time and peak memory of reading questions and compiling graphs, at one size and at ten times that.

    python benchmarks/reading.py [--questions 10000] [--triples 1000000]

Each measurement runs in a process of its own. It exits 1 if ten times the input costs more than twelve times the time
or memory, or if the larger graph needs more than 4 GB.
"""

import argparse
import csv
import json
import random
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterable, Iterator
from pathlib import Path

GROWTH = 10
MOST_COST_GROWTH = 12
MOST_MEGABYTES = 4096
WORDS = ["amber", "basalt", "cedar", "delta", "ember", "fjord", "granite", "harbour", "inlet", "juniper", "kelp"]


def question_rows(count: int) -> Iterator[list[str]]:
    rng = random.Random(0)
    yield ["Question", "Option A", "Option B", "Option C", "Option D", "Answer"]
    for number in range(count):
        choices = [" ".join(rng.choices(WORDS, k=2)) for _ in range(4)]
        yield [f"In case {number}, which is {' '.join(rng.choices(WORDS, k=8))}?", *choices, rng.choice("ABCD")]


def triple_rows(count: int) -> Iterator[list[str]]:
    """One node for every five edges, with hubs, as in ConceptNet."""
    rng = random.Random(0)

    def node(skew: int) -> str:
        number = int(count / 5 * rng.random() ** skew)
        return f"{WORDS[number % len(WORDS)]} {WORDS[number % 7]} {number}"

    yield ["head", "relation", "tail"]
    for _ in range(count):
        yield [node(1), f"relation {rng.randrange(30)}", node(3)]


def write_csv(path: Path, rows: Iterable[list[str]]) -> None:
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows(rows)


def run_job(job: str, path: Path) -> None:
    """Do one job and print its cost. Imports are not timed, and count towards memory."""
    from tellapart.data_builders.questions.reader import read_questions
    from tellapart.graphs.reading.sources import read_triples

    if job == "compile graph":
        from tellapart import compile_graph

    start = time.perf_counter()
    if job == "compile graph":
        compile_graph(path, path.with_suffix(".graph"))
    else:
        (read_questions if job == "read questions" else read_triples)(path)
    seconds = time.perf_counter() - start
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
    print(json.dumps([seconds, peak]))


def measure(job: str, path: Path) -> tuple[float, float]:
    seconds, megabytes = json.loads(subprocess.check_output([sys.executable, __file__, "--job", job, str(path)]))
    return seconds, megabytes


def compare(job: str, size: int, small: Path, large: Path) -> bool:
    seconds, megabytes = measure(job, small)
    more_seconds, more_megabytes = measure(job, large)
    time_growth, memory_growth = more_seconds / seconds, more_megabytes / megabytes
    print(f"| {job} | {size:,} | {seconds:.2f} | {megabytes:,.0f} | | |")
    print(
        f"| {job} | {size * GROWTH:,} | {more_seconds:.2f} | {more_megabytes:,.0f} "
        f"| {time_growth:.1f} | {memory_growth:.1f} |",
        flush=True,
    )
    return max(time_growth, memory_growth) <= MOST_COST_GROWTH and more_megabytes <= MOST_MEGABYTES


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--questions", type=int, default=10_000, help="the smaller number of questions")
    parser.add_argument("--triples", type=int, default=1_000_000, help="the smaller number of triples")
    parser.add_argument("--job", nargs=2, help=argparse.SUPPRESS)
    args = parser.parse_args()
    if args.job:
        run_job(args.job[0], Path(args.job[1]))
        return 0
    print("| Job | Rows | Seconds | Peak MB | Time, times | Memory, times |\n|---|---|---|---|---|---|")
    within_bounds = []
    with tempfile.TemporaryDirectory() as folder:
        tiny, small, large = (Path(folder) / f"{name}.csv" for name in ("tiny", "small", "large"))
        write_csv(tiny, triple_rows(100))
        measure("compile graph", tiny)  # Fills numba's cache, whose cost would flatter the ratio.
        for size, rows, jobs in (
            (args.questions, question_rows, ["read questions"]),
            (args.triples, triple_rows, ["read triples", "compile graph"]),
        ):
            write_csv(small, rows(size))
            write_csv(large, rows(size * GROWTH))
            within_bounds += [compare(job, size, small, large) for job in jobs]
    return 0 if all(within_bounds) else 1


if __name__ == "__main__":
    sys.exit(main())
