"""The whole of `tellapart predict` on one core, in each precision, beside an earlier release's.

MODEL must be one that both can open. QUESTIONS is a file whose questions have answers.
"""

import argparse
import json
import subprocess
import sys
import tempfile
import time

from measuring import keep_to_one_core, machine

PRECISIONS = {"fp32": [], "bf16": ["--bf16"]}


def predict(python: str, *words: str) -> tuple[float, list[int]]:
    start = time.perf_counter()
    done = subprocess.run([python, "-m", "tellapart", "predict", *words], stdout=subprocess.PIPE, text=True, check=True)
    return time.perf_counter() - start, [json.loads(line)["prediction"] for line in done.stdout.splitlines()]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", metavar="MODEL")
    parser.add_argument("questions", metavar="QUESTIONS")
    parser.add_argument(
        "--against", required=True, metavar="OLD_PYTHON", help="the Python that has the earlier release"
    )
    parser.add_argument("--only", nargs="+", choices=PRECISIONS, default=PRECISIONS)
    args = parser.parse_args()
    print(machine(), "\n\n| Run | Seconds | Times as fast | Accuracy | Answers changed |\n|---|---|---|---|---|")

    keep_to_one_core()

    from tellapart.data_builders.questions.reader import read_questions
    from tellapart.inference.scoring import is_fast_at_bf16

    questions = read_questions(args.questions, None)
    labels = [question.label for question in questions]
    with tempfile.NamedTemporaryFile("w", suffix=".jsonl") as one:  # So that no side is timed while numba compiles.
        print(json.dumps({"question": questions[0].question, "choices": questions[0].choices}), file=one, flush=True)
        for python in (args.against, sys.executable):
            predict(python, args.model, one.name)
    sides = [("The earlier release", args.against, [])] + [(it, sys.executable, PRECISIONS[it]) for it in args.only]
    runs = []
    for name, python, flags in sides:
        if name == "bf16" and not is_fast_at_bf16(on_cpu=True):
            continue
        seconds, answers = predict(python, args.model, args.questions, *flags)
        runs.append((seconds, answers))
        right, kept = (sum(a == b for a, b in zip(answers, it, strict=True)) for it in (labels, runs[0][1]))
        figures = f"{seconds:.0f} | {runs[0][0] / seconds:.2f} | {100 * right / len(labels):.1f} | {len(labels) - kept}"
        print(f"| {name} | {figures} |", flush=True)


if __name__ == "__main__":
    main()
