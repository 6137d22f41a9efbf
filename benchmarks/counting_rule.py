"""Score a rule with no model: pick the choice with the most triples. A tie counts as its share of a right answer."""

import argparse

from tellapart.data_builders.dataset_folder import DatasetFolder, column


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("dataset")
    parser.add_argument("--split", default="validation")
    args = parser.parse_args()
    rows, right = DatasetFolder(args.dataset).split(args.split), []
    for triples, label in zip(column(rows, "triples"), column(rows, "label"), strict=True):
        counts = [len(text.splitlines()) for text in triples]
        right += [(counts[label] == max(counts)) / counts.count(max(counts))] if label >= 0 else []
    print(f"{sum(right) / len(right):.1%} of {len(right):,}")


if __name__ == "__main__":
    main()
