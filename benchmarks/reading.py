"""Time and peak memory of reading questions and compiling graphs, at one size and at ten times that.

    python benchmarks/reading.py [--questions 10000] [--triples 1000000] [--records 100000]

Each measurement runs in a process of its own. It exits 1 if ten times the input costs more than twelve times the time
or memory, if the larger graph needs more than 4 GB, or if a million records need more than 60 s of CPU time or 2 GB.
A size of 0 leaves its jobs out.
"""

import argparse
import csv
import json
import random
import resource
import sqlite3
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterable, Iterator
from contextlib import closing
from datetime import date
from pathlib import Path

GROWTH = 10
MOST_COST_GROWTH = 12
MOST_MEGABYTES = 4096
MILLION_RECORDS_SECONDS, MILLION_RECORDS_MEGABYTES = 60, 2000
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


def shop_tables(count: int) -> dict[str, Iterator[tuple[object, ...]]]:
    """Three tables of five columns, each with its header. A fifth of the rows have names, and all have ids."""
    rng, people, things = random.Random(0), count * 15 // 100, count * 5 // 100

    def word() -> str:
        return "".join(rng.choices(["ba", "do", "fen", "ki", "lor", "mu", "ne", "ras", "ti", "vo"], k=3)).title()

    def customers() -> Iterator[tuple[object, ...]]:
        yield "id", "first_name", "last_name", "email", "city"
        yield from ((it, word(), word(), f"user{it}@example.org", word()) for it in range(people))

    def products() -> Iterator[tuple[object, ...]]:
        yield "id", "name", "colour", "price", "stock"
        for it in range(things):
            yield it, f"{word()} {word()}", rng.choice(WORDS), rng.randrange(20_000) / 100, rng.randrange(500)

    def orders() -> Iterator[tuple[object, ...]]:
        yield "id", "customer_id", "product_id", "ordered_on", "total"
        for it in range(count - people - things):
            day = date.fromordinal(737_000 + rng.randrange(2000)).isoformat()
            yield it, rng.randrange(people), rng.randrange(things), day, rng.randrange(100_000) / 100

    return {"customers": customers(), "products": products(), "orders": orders()}


def write_shop(path: Path, count: int) -> None:
    """A database that declares no keys, and beside it a folder of the same tables as CSV."""
    path.mkdir()
    for name, rows in shop_tables(count).items():
        write_csv(path / f"{name}.csv", rows)
    with closing(sqlite3.connect(path.with_suffix(".sqlite"))) as database, database:
        for name, rows in shop_tables(count).items():
            database.execute(f"CREATE TABLE {name} ({', '.join(map(str, next(rows)))})")
            database.executemany(f"INSERT INTO {name} VALUES (?, ?, ?, ?, ?)", rows)


def write_csv(path: Path, rows: Iterable[Iterable[object]]) -> None:
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows(rows)


def run_job(job: str, path: Path) -> None:
    """Do one job and print its cost. Imports are not timed, and count towards memory."""
    from tellapart.data_builders.questions.reader import read_questions
    from tellapart.graphs.reading.sources import read_triples

    if job.startswith("compile"):
        from tellapart import compile_graph

    start, cpu_start = time.perf_counter(), time.process_time()
    if job.startswith("compile"):
        compile_graph(path, path.with_suffix(".graph"))
    else:
        (read_questions if job == "read questions" else read_triples)(path)
    seconds, cpu_seconds = time.perf_counter() - start, time.process_time() - cpu_start
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
    print(json.dumps([seconds, cpu_seconds, peak]))


def measure(job: str, path: Path) -> list[float]:
    return json.loads(subprocess.check_output([sys.executable, __file__, "--job", job, str(path)]))


def compare(job: str, size: int, small: Path, large: Path) -> bool:
    """Growth is that of CPU time, which other work on the machine changes less."""
    seconds, cpu, megabytes = measure(job, small)
    more_seconds, more_cpu, more_megabytes = measure(job, large)
    time_growth, memory_growth = more_cpu / cpu, more_megabytes / megabytes
    print(f"| {job} | {size:,} | {seconds:.2f} | {cpu:.2f} | {megabytes:,.0f} | | |")
    print(
        f"| {job} | {size * GROWTH:,} | {more_seconds:.2f} | {more_cpu:.2f} | {more_megabytes:,.0f} "
        f"| {time_growth:.1f} | {memory_growth:.1f} |",
        flush=True,
    )
    is_million = job.startswith("compile records") and size * GROWTH <= 10**6
    is_over = is_million and (more_cpu > MILLION_RECORDS_SECONDS or more_megabytes > MILLION_RECORDS_MEGABYTES)
    return max(time_growth, memory_growth) <= MOST_COST_GROWTH and more_megabytes <= MOST_MEGABYTES and not is_over


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--questions", type=int, default=10_000, help="the smaller number of questions")
    parser.add_argument("--triples", type=int, default=1_000_000, help="the smaller number of triples")
    parser.add_argument("--records", type=int, default=100_000, help="the smaller number of rows in tables")
    parser.add_argument("--job", nargs=2, help=argparse.SUPPRESS)
    args = parser.parse_args()
    if args.job:
        run_job(args.job[0], Path(args.job[1]))
        return 0
    print(
        "| Job | Rows | Seconds | CPU seconds | Peak MB | Time, times | Memory, times |\n|---|---|---|---|---|---|---|"
    )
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
            within_bounds += [compare(job, size, small, large) for job in jobs if size]
        if args.records:
            small, large = Path(folder) / "small", Path(folder) / "large"
            write_shop(small, args.records)
            write_shop(large, args.records * GROWTH)
            for form, suffix in (("SQLite", ".sqlite"), ("CSV", "")):
                paths = small.with_suffix(suffix), large.with_suffix(suffix)
                within_bounds.append(compare(f"compile records, {form}", args.records, *paths))
    return 0 if all(within_bounds) else 1


if __name__ == "__main__":
    sys.exit(main())
