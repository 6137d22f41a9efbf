"""Score a rule with no model: pick the choice with the most triples. A tie counts as its share of a right answer."""

import argparse
from collections import defaultdict

from tellapart.data_builders.dataset_folder import DatasetFolder, column


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("dataset")
    parser.add_argument("--split", default="validation")
    args = parser.parse_args()
    rows, right = DatasetFolder(args.dataset).split(args.split), []
    by_count = defaultdict(list)
    for triples, label in zip(column(rows, "triples"), column(rows, "label"), strict=True):
        counts = [len(text.splitlines()) for text in triples]
        if label >= 0:
            right.append((counts[label] == max(counts)) / counts.count(max(counts)))
            for choice, count in enumerate(counts):
                by_count[count].append(choice == label)
    print(f"{sum(right) / len(right):.1%} of {len(right):,}")
    for count, choices in sorted(by_count.items()):
        print(f"A choice with {count} triples is right in {sum(choices) / len(choices):.1%} of {len(choices):,} cases.")


if __name__ == "__main__":
    main()
