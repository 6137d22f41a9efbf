"""What every processor here shares: dataset rows in, tensors out."""

import warnings
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from transformers import BatchFeature, ProcessorMixin

from .token_layout import PieceTokenizer

Row = Mapping[str, Any]

# However long the choices, this many of a question's last tokens stay.
QUESTION_END = 32


class RowProcessor(ProcessorMixin):
    """`truncated` counts the rows that were cut to fit `max_length`."""

    def __init__(self, tokenizer: Any, max_length: int) -> None:
        super().__init__(tokenizer)
        self.max_length = min(max_length, tokenizer.model_max_length)
        self.truncated = 0

    def __call__(self, rows: Row | Iterable[Row]) -> BatchFeature:
        """Takes one row, a list of rows, or a slice of a `Dataset`."""
        if isinstance(rows, Mapping):
            columns = rows
            single = isinstance(columns["question"], str)
            rows = [columns] if single else [dict(zip(columns, row, strict=True)) for row in _transpose(columns)]
        return BatchFeature(self.to_tensors(list(rows)))

    def to_tensors(self, rows: Sequence[Row]) -> dict[str, Any]:
        raise NotImplementedError

    def token_counts(self, rows: Sequence[Row]) -> list[int]:
        """About how long each row's longest sequence is, for making batches that need little padding."""
        return [len(tokens) for tokens in self.tokenize([question_text(row) for row in rows])]

    def to_dict(self) -> dict[str, Any]:
        for cache in ("_pieces", "_filled"):  # Saving copies every attribute.
            self.__dict__.pop(cache, None)
        return super().to_dict()

    def tokenize(self, texts: Sequence[str]) -> list[list[int]]:
        if "_pieces" not in self.__dict__:
            self._pieces = PieceTokenizer(self.tokenizer)
        return self._pieces(texts)

    def check_columns(self, rows: Sequence[Row], columns: Iterable[str]) -> None:
        # Remembered between calls, since one batch of a sound dataset may well have no triple.
        filled = self.__dict__.setdefault("_filled", set())
        for column in columns:
            if any(column not in row for row in rows):
                raise ValueError(
                    f"The rows have no `{column}`, which this model reads. Make them with `tellapart build`."
                )
            if column in filled or any(any(row[column]) for row in rows):
                filled.add(column)
            else:
                warnings.warn(f"This model reads `{column}`, which is empty in every row so far.", stacklevel=2)

    def check_fits(self, row: Row, length: int) -> None:
        if length > self.tokenizer.model_max_length:
            raise ValueError(
                f"Question {row.get('id', '')}: its choices and its end need {length} tokens, and the backbone reads "
                f"{self.tokenizer.model_max_length}. Shorten the choices."
            )


def question_text(row: Row) -> str:
    return f"{row.get('context') or ''} {row['question']}".strip()


def question_concepts(row: Row) -> list[str]:
    """`concepts` ends with one for each choice."""
    return list(row["concepts"][: -len(row["choices"])])


def _transpose(columns: Mapping[str, Any]) -> Iterable[tuple[Any, ...]]:
    return zip(*columns.values(), strict=True)
