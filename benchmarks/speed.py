"""Measure tellapart beside its baselines, on one core, and print a Markdown table. Exits 1 if a target is missed."""

import argparse
import gc
import logging
import os
import sys
import tempfile
from pathlib import Path

from measuring import HEADER, Setup, keep_to_one_core, machine, run_python

PREPROCESSING = ("retrieval", "opening", "starting", "build_growth")
MODELS = ("graph_layers", "training_step", "build_by_meaning", "typed_question", "explaining", "evaluate_growth")
PROCESSOR = ("predicting", "training_rate")
ALL = PREPROCESSING + MODELS + PROCESSOR


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("conceptnet", help="ConceptNet's dump or a TSV of it, or `conceptnet` to download the dump")
    parser.add_argument("--csqa", type=Path, help="CommonsenseQA's original files, in place of the Hub's")
    parser.add_argument("--dictionary", help="as for `tellapart graph`, in the graph that has --link-encoder")
    parser.add_argument("--corpus", type=Path, help="the same")
    parser.add_argument(
        "--against", metavar="PYTHON", help="one that has an earlier release, to compare `predict` with"
    )
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--only", nargs="+", choices=ALL, default=ALL)
    args = parser.parse_args()
    print(f"{machine()} Medians of {args.repeats} repeats, with their range.\n\n{HEADER}", flush=True)

    keep_to_one_core()
    os.environ.update(TRANSFORMERS_VERBOSITY="error", HF_HUB_DISABLE_PROGRESS_BARS="1", TQDM_DISABLE="1")
    logging.getLogger("tellapart").setLevel(logging.ERROR)
    import models
    import preprocessing
    import processor

    from tellapart import compile_graph
    from tellapart.cli.console import _OBJECTS_BETWEEN_COLLECTIONS, keep_freed_memory
    from tellapart.graphs.reading.conceptnet import DUMP_URL
    from tellapart.storage.downloads import download

    keep_freed_memory()  # Every command sets these two, so the baselines get them as well.
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    missed = False
    with tempfile.TemporaryDirectory() as work:
        source = download(DUMP_URL) if args.conceptnet == "conceptnet" else Path(args.conceptnet)
        setup = Setup(source, args.csqa, Path(work), args.repeats, args.dictionary, args.corpus, args.against)
        compile_graph(source, setup.work / "graph", preset="conceptnet")
        run_python(setup.build("small", 32))  # Which also fills numba's cache.
        for name in args.only:
            module = preprocessing if name in PREPROCESSING else models if name in MODELS else processor
            for row in getattr(module, name)(setup):
                print(row, flush=True)
                missed |= row.met is False
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
