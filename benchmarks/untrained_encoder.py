"""How often an encoder's cosine between the question and a choice picks the answer, beside a model's accuracy."""

import argparse

import numpy as np

from tellapart import predict
from tellapart.data_builders.questions.reader import read_questions
from tellapart.evaluation.metrics import paired_test
from tellapart.graphs.encoder import DEFAULT_ENCODER, load_encoder


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", metavar="MODEL")
    parser.add_argument("questions", metavar="QUESTIONS", help="a file in which each question has one answer")
    parser.add_argument("--encoder", default=DEFAULT_ENCODER, help="the backbone that MODEL started from")
    args = parser.parse_args()
    questions, encode = read_questions(args.questions, None), load_encoder(args.encoder)
    vectors, labels = (encode([it.question, *it.choices]) for it in questions), [it.label for it in questions]
    by_cosine = [int(np.argmax(it[1:] @ it[0])) for it in vectors]
    by_model = [it["prediction"] for it in predict(args.model, args.questions)]
    for name, picks in (("The encoder", by_cosine), ("The model", by_model)):
        print(f"{name}: {np.equal(picks, labels).mean():.1%}")
    print(f"McNemar's test: p = {paired_test(by_model, by_cosine, labels)['p_value']:.2g}")


if __name__ == "__main__":
    main()
