"""A CPACE model's accuracy on validation, with each explanation cut down to its opening."""

import argparse
import json

from tellapart.data_builders.dataset_folder import DatasetFolder
from tellapart.data_builders.row_schema import right_choices
from tellapart.evaluation.metrics import accuracy_of
from tellapart.inference.model_folder import ModelFolder
from tellapart.inference.scoring import predictions_of, probabilities_of
from tellapart.modeling.statements import sentences_of


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", help="a folder from `tellapart train cpace-small`")
    folder = ModelFolder(parser.parse_args().model)
    rows = DatasetFolder(folder.path / "dataset").split("validation").to_list()
    openings = [row | {"explanation": sentences_of(row["explanation"], row["choices"])[0].text} for row in rows]
    picks = predictions_of(probabilities_of(folder.load(), openings, 32))
    print(json.dumps(accuracy_of(picks, list(map(right_choices, rows)))))


if __name__ == "__main__":
    main()
