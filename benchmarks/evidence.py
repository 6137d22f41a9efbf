"""Does deleting a question's three top facts lower the answer's margin more than deleting three random ones?"""

import argparse
import random

import numpy as np
from scipy.stats import wilcoxon

from tellapart.data_builders.dataset_folder import DatasetFolder
from tellapart.inference.evidence import FactScale
from tellapart.inference.model_folder import ModelFolder
from tellapart.inference.scoring import score_rows
from tellapart.trainers.tasks.task import sample_rows


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model")
    parser.add_argument("dataset")
    parser.add_argument("--questions", type=int, help="a sample of the validation split")
    args = parser.parse_args()

    loaded, dataset, chance = ModelFolder(args.model).load(), DatasetFolder(args.dataset), random.Random(0)
    rows, falls = sample_rows(dataset.split("validation"), args.questions).to_list(), []
    for row, logits in zip(rows, score_rows(loaded, rows), strict=True):
        scale, answer = FactScale(loaded, row), int(logits.argmax())
        facts = sorted({*scale.edge_facts(), *scale.text_facts()})
        if len(facts) > 3:
            top = list(scale.weigh(answer))[:3]
            whole, *without = scale.margins(answer, [(), top, chance.sample(facts, 3)])
            falls.append([whole - margin for margin in without])
    by_top, by_random = np.array(falls).T
    print(f"{len(falls)} questions with more than three facts. Mean fall in the margin, in logits:")
    print(f"top three {by_top.mean():.3f}, random three {by_random.mean():.3f}")
    p_value = wilcoxon(by_top, by_random).pvalue
    print(f"The top three lower it more in {(by_top > by_random).mean():.1%} of them (p = {p_value:.1g}).")


if __name__ == "__main__":
    main()
