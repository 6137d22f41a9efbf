"""Per-question results and leaderboard submissions."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from string import ascii_uppercase
from typing import Any

from tellapart.data_builders.row_schema import right_choices
from tellapart.inference.scoring import Scores, predictions_of
from tellapart.storage.tables.spreadsheets import write_csv

Rows = Sequence[Mapping[str, Any]]


def write_results(path: Path, rows: Rows, probabilities: Sequence[Scores]) -> None:
    lines: list[list[Any]] = [
        ["id", "question", "prediction", "answer", "probability", "label", "right_answer", "right"]
    ]
    for row, scores, index in zip(rows, probabilities, predictions_of(probabilities), strict=True):
        label = row["label"]
        known = [label, row["choices"][label], int(index in right_choices(row))] if label >= 0 else ["", "", ""]
        lines.append([row["id"], row["question"], index, row["choices"][index], float(scores[index]), *known])
    write_csv(path, lines)


def write_leaderboard(path: Path, ids: Sequence[str], predictions: Sequence[int]) -> None:
    """`id,letter` lines with no header, as the benchmarks' leaderboards take them."""
    write_csv(path, [(name, ascii_uppercase[index]) for name, index in zip(ids, predictions, strict=True)])
