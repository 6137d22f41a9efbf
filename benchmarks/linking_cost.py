"""What linking costs: the CPU time of `build` beside an earlier release's, and the memory for a million names.

python benchmarks/linking_cost.py build conceptnet.tsv.gz --csqa csqa/ --against old/.venv/bin/python
python benchmarks/linking_cost.py memory conceptnet.tsv.gz --csqa csqa/
"""

import argparse
import gzip
import json
import os
import subprocess
import sys
import tempfile
from itertools import islice, product
from pathlib import Path
from typing import NamedTuple

from measuring import spread

_NAMES = 1_000_000
# Encoding a million names takes over half an hour on a core, and no more memory than a few thousand do. So the encoder
# is loaded and runs on a part of each batch, and the other names get random vectors.
_COMPILE_QUICKLY = """
import sys
import numpy as np
from tellapart import compile_graph
from tellapart.graphs.encoder import SentenceEncoder

encode = SentenceEncoder.__call__
def mostly_random(self, texts):
    vectors = np.random.randn(len(texts), self.size).astype(np.float32)
    vectors[:32] = encode(self, texts[:32])
    return vectors
SentenceEncoder.__call__ = mostly_random
compile_graph(sys.argv[1], sys.argv[2], link_encoder=True)
"""


class Cost(NamedTuple):
    cpu_seconds: float
    gigabytes: float


def cost_of(*words: object) -> Cost:
    """This process imports nothing large, so its children do not inherit a high-water mark."""
    one_thread = dict.fromkeys(("OMP_NUM_THREADS", "NUMBA_NUM_THREADS", "OPENBLAS_NUM_THREADS"), "1")
    with tempfile.TemporaryFile("w+") as output:
        child = subprocess.Popen(list(map(str, words)), stdout=output, stderr=output, env=os.environ | one_thread)
        _, status, used = os.wait4(child.pid, 0)
        if status:
            output.seek(0)
            raise SystemExit(output.read())
    return Cost(used.ru_utime + used.ru_stime, used.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e9)


def build(args: argparse.Namespace, work: Path) -> None:
    sides = {"this version": sys.executable, "the earlier release": args.against}
    times = {(step, side): [] for step in ("graph", "build") for side in sides}
    for repeat, (side, python) in product(range(args.repeats + 1), sides.items()):
        graph, command = work / f"graph of {side}", [python, "-m", "tellapart"]
        compiled = cost_of(*command, "graph", args.conceptnet, "--preset", "conceptnet", "--out", graph)
        built = cost_of(*command, "build", "csqa-inhouse", "--from", args.csqa, "--graph", graph, "--out", work / side)
        if repeat:  # The first fills numba's cache.
            times["graph", side].append(compiled.cpu_seconds)
            times["build", side].append(built.cpu_seconds)
    for step in ("graph", "build"):
        ours, theirs = (times[step, side] for side in sides)
        ratios = [one / other for one, other in zip(ours, theirs, strict=True)]
        print(f"{step}: {spread(ours, ' s')} of CPU against {spread(theirs, ' s')}, {spread(ratios, ' times')}")


def memory(args: argparse.Namespace, work: Path) -> None:
    with gzip.open(args.conceptnet, "rt", encoding="utf-8") as lines:
        own = sorted({name for line in lines for name in line.split("\t")[1:3]})
    endings = ("", " north", " south", " east", " west")
    names = islice((name + ending for ending, name in product(endings, own)), _NAMES)
    with (work / "million.jsonl").open("w", encoding="utf-8") as file:
        for number, name in enumerate(names):
            print(json.dumps({"head": name, "relation": "near", "tail": own[number * 7 % len(own)]}), file=file)
    graph, command, dev = work / "graph", [sys.executable, "-m", "tellapart"], args.csqa / "dev_rand_split.jsonl"
    for title, words in (
        ("graph --link-encoder", [sys.executable, "-c", _COMPILE_QUICKLY, work / "million.jsonl", graph]),
        ("link", [*command, "link", graph, "Where do fishh live?", "a brackish estuarine lagoon"]),
        ("build, on dev", [*command, "build", "--train", dev, "--graph", graph, "--out", work / "dataset"]),
    ):
        cost = cost_of(*words)
        nodes = json.loads((graph / "tellapart.json").read_text("utf-8"))["nodes"]
        print(f"{title}, {nodes:,} names: {cost.gigabytes:.2f} GB, {cost.cpu_seconds:.0f} s of CPU", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("measure", choices=("build", "memory"))
    parser.add_argument("conceptnet", type=Path, help="ConceptNet as a gzipped TSV of relation, head, tail and weight")
    parser.add_argument("--csqa", type=Path, required=True, help="CommonsenseQA's original files")
    parser.add_argument("--against", metavar="PYTHON", help="the interpreter of the earlier release, for `build`")
    parser.add_argument("--repeats", type=int, default=3)
    args = parser.parse_args()
    if args.measure == "build" and not args.against:
        parser.error("`build` needs --against.")
    with tempfile.TemporaryDirectory() as work:
        (build if args.measure == "build" else memory)(args, Path(work))
