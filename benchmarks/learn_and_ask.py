"""Open questions on any graph: what `learn` costs, how many answers are right, and how long a question takes.

GRAPH is anything that `learn` takes. Each QUESTIONS file has `question` and `answers`, and its verdicts are written
beside MODEL. A model that MODEL already holds is not trained again. Put any other flags last: they go to `learn`, such
as --questions FILE for labelled questions.
"""

import argparse
import json
import resource
import statistics
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from measuring import keep_to_one_core, machine, run_python

_TIMED = 200


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("graph", type=Path, metavar="GRAPH")
    parser.add_argument("scored", type=Path, nargs="+", metavar="QUESTIONS")
    parser.add_argument("--out", type=Path, required=True, metavar="MODEL")
    args, flags = parser.parse_known_args()
    keep_to_one_core()
    print(machine())
    model = learn(args.graph, args.out, *flags)
    from tellapart.data_builders.questions.reader import read_open_questions

    for number, path in enumerate(args.scored, 1):
        accuracy(model, path, str(path), number)
    speed(model, [it.question for it in read_open_questions(args.scored[0])])


def learn(graph: Path, out: Path, *flags: str) -> Path:
    if not (out / "tellapart.json").exists():
        before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
        done = run_python(["-m", "tellapart", "learn", str(graph), "--out", str(out), *flags])
        spent = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before
        print(f"learn {out.name}: {spent / 60:.1f} CPU minutes, {done.gigabytes:.1f} GB", flush=True)
    return out


def accuracy(model: Path, questions: Any, title: str, number: int) -> None:
    """An answer is right only if its whole set is. Hits@1 looks at the first answer alone."""
    from tellapart import evaluate

    report = evaluate(model, questions, open=True, results=model.parent / f"{model.name}-{number}.csv")
    if count := report["n"]:
        counts = {"right": report["right"], "wrong": report["wrong"], "declined": sum(report["declined"].values())}
        shares = ", ".join(f"{name} {it / count:.1%}" for name, it in counts.items())
        others = f"hits@1 {report['hits_at_1']:.1%}, F1 {report['f1']:.1%}, {report['overlap']} left out as trained on"
        print(f"{model.name}, {title}, {count} questions: {shares} {report['declined']}; {others}", flush=True)
    if count := report["unanswerable"]["n"]:
        declined = sum(report["unanswerable"]["declined"].values())
        print(f"{model.name}, {title}: declines {declined} of {count} questions that have no answer", flush=True)


def speed(model: Path, questions: Sequence[str]) -> None:
    """Each question is asked once, with its facts, of a model that has answered just one other."""
    import torch
    from transformers import AutoModel, AutoTokenizer

    from tellapart import Answerer

    torch.set_num_threads(1)
    answerer, name = Answerer(model), json.loads((model / "config.json").read_text())["backbone_name"]
    encoder, tokenizer = AutoModel.from_pretrained(name, use_kernels=False), AutoTokenizer.from_pretrained(name)
    ours, bare = [], []
    answerer(questions[-1])
    for text in questions[:-1][:_TIMED]:
        inputs = tokenizer(text, return_tensors="pt")
        ours.append(_cpu_time(answerer, text))
        with torch.inference_mode():
            bare.append(_cpu_time(encoder, **inputs))
    for title, summary in (("Median", statistics.median), ("Mean", statistics.fmean)):
        whole, alone = 1000 * summary(ours), 1000 * summary(bare)
        figures = f"{whole:.1f} ms, bare encoder {alone:.1f} ms, {whole / alone:.1f} times"
        print(f"{title} CPU time of {len(ours)} questions: {figures}", flush=True)


def _cpu_time(work: Callable[..., object], *args: Any, **kwargs: Any) -> float:
    start = time.process_time()
    work(*args, **kwargs)
    return time.process_time() - start


if __name__ == "__main__":
    main()
