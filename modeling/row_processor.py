"""What every processor here shares: dataset rows in, tensors out."""

import warnings
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from transformers import BatchFeature, ProcessorMixin

from .names import word_fact
from .saving import PrivateByDefault
from .token_layout import PieceTokenizer

Row = Mapping[str, Any]

# However long the choices, this many of a question's last tokens stay.
QUESTION_END = 32
_USUAL_LIMIT, _UNSTATED_LIMIT = 512, 10**9


class EmptyColumnWarning(UserWarning):
    """The model reads a column that no row has filled."""


class RowProcessor(PrivateByDefault, ProcessorMixin):
    """`truncated` counts the rows that were cut to fit `max_length`.

    `input_version` is saved with a processor, so that a stored model goes on getting the inputs that it trained on.
    """

    input_version = 4

    @classmethod
    def from_pretrained(cls, pretrained_model_name_or_path: str | Path, **kwargs: Any) -> Any:
        loaded = super().from_pretrained(pretrained_model_name_or_path, **kwargs)
        stored, _ = cls.get_processor_dict(pretrained_model_name_or_path, **kwargs)
        processor = loaded[0] if isinstance(loaded, tuple) else loaded  # With `return_unused_kwargs`.
        processor.input_version = stored.get("input_version", 1)
        return loaded

    def __init__(self, tokenizer: Any, max_length: int) -> None:
        super().__init__(tokenizer)
        self.max_length = min(max_length, tokenizer.model_max_length)
        self.truncated = 0

    def __call__(self, rows: Row | Iterable[Row]) -> BatchFeature:
        """Takes one row, a list of rows, or a slice of a `Dataset`."""
        if isinstance(rows, Mapping) and isinstance(rows.get("question", ""), str):
            rows = [rows]
        elif isinstance(rows, Mapping):
            rows = [dict(zip(rows, values, strict=True)) for values in zip(*rows.values(), strict=True)]
        whole = [self.with_triples(row) for row in rows]
        if any("question" not in row for row in whole):
            raise ValueError(
                "The rows have no `question`. The stock Trainer drops it and the other columns, unless its arguments "
                "have remove_unused_columns=False."
            )
        return BatchFeature(self.to_tensors(whole))

    def with_triples(self, row: Row) -> Row:
        """The row with its `facts` worded as this model learnt them, whichever release built it."""
        if "facts" not in row:
            return row
        with_prefix = self.input_version < 4
        if "triples" in row:
            texts = [_reworded(*own, with_prefix) for own in zip(row["triples"], row["facts"], strict=True)]
        else:
            texts = ["\n".join(word_fact(**it, with_prefix=with_prefix) for it in own) for own in row["facts"]]
        return {**row, "triples": texts}

    def to_tensors(self, rows: Sequence[Row]) -> dict[str, Any]:
        raise NotImplementedError

    def token_counts(self, rows: Sequence[Row]) -> list[int]:
        """About how long each row's longest sequence is, for making batches that need little padding."""
        return [len(tokens) for tokens in self.tokenize([question_text(row) for row in rows])]

    def whole_lengths(self, rows: Sequence[Row]) -> list[int]:
        """The `max_length` that each row needs in order to lose nothing."""
        return self.token_counts(rows)

    def to_dict(self) -> dict[str, Any]:
        for cache in ("_pieces", "_filled"):  # Saving copies every attribute.
            self.__dict__.pop(cache, None)
        return super().to_dict() | {"input_version": self.input_version}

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
                message = f"This model reads `{column}`, which is empty in every row so far."
                warnings.warn(message, EmptyColumnWarning, stacklevel=2)

    @property
    def token_limit(self) -> int:
        """The most tokens that the backbone reads. Long choices may go over `max_length`, and are cut here."""
        stated = self.tokenizer.model_max_length
        return stated if stated < _UNSTATED_LIMIT else max(self.max_length, _USUAL_LIMIT)

    def limit_to(self, tokens: int | None) -> None:
        """Heed a model's `token_limit`, which its tokenizer may not know."""
        if tokens and tokens < self.tokenizer.model_max_length:
            self.tokenizer.model_max_length, self.max_length = tokens, min(self.max_length, tokens)


def question_text(row: Row) -> str:
    return f"{row.get('context') or ''} {row['question']}".strip()


def question_concepts(row: Row) -> list[str]:
    """`concepts` ends with one for each choice."""
    return list(row["concepts"][: -len(row["choices"])])


def _reworded(text: str, facts: Sequence[Mapping[str, str]], with_prefix: bool) -> str:
    """`text` has a line for each fact. A line that is an edge's own sentence stays, and so does a user's own text."""
    lines = text.split("\n")
    for at, fact in enumerate(facts[: len(lines)]):
        triple = fact["head"], fact["relation"], fact["tail"]
        if lines[at] == word_fact(*triple, not with_prefix):
            lines[at] = word_fact(*triple, with_prefix)
    return "\n".join(lines)
