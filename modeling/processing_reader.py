"""Dataset rows to the reader's inputs."""

from collections.abc import Sequence
from typing import Any

import torch

from .english import join_sentences
from .row_processor import QUESTION_END, Row, RowProcessor, question_concepts, question_text
from .statements import naming_first, statements_of
from .token_layout import PairLayout, keep_end, length_mask, share_room

KNOWLEDGE = ("concepts", "triples", "definitions", "explanation", "passages")
ORACLES = ("reference_explanation",)
EXPLANATIONS = ("explanation", *ORACLES)


class ReaderProcessor(RowProcessor):
    """Makes one sequence for each choice: `[CLS] passages context question [SEP] choice [SEP] knowledge ... [SEP]`.

    Passages stand on the question's side, so that the similarity term compares the choice with them too.
    A sequence over `max_length` loses knowledge and passages first, then the start of the context or question. A
    choice is cut only where the backbone could not read it.

    Args:
        knowledge: The columns to read, of "concepts", "triples", "definitions", "explanation" (CPACE, Table 6) and
            "passages".
        oracle: "reference_explanation" also reads the human's explanation, which gives the answer away.
        split_explanation: Each choice reads only what the explanation says of it, and whether it is named first. In
            the paper every choice reads all of it, which a small reader is slow to make sense of.
    """

    def __init__(
        self,
        tokenizer: Any,
        max_length: int = 128,
        knowledge: Sequence[str] = (),
        oracle: str | None = None,
        split_explanation: bool = False,
    ) -> None:
        super().__init__(tokenizer, max_length)
        if unknown := [name for name in knowledge if name not in KNOWLEDGE]:
            raise ValueError(f'knowledge has "{unknown[0]}". Give any of {", ".join(KNOWLEDGE)}.')
        if oracle not in (None, *ORACLES):
            raise ValueError(f'oracle is "{oracle}". Give one of {", ".join(ORACLES)}.')
        self.knowledge = [name for name in KNOWLEDGE if name in knowledge]
        self.oracle = oracle
        self.split_explanation = split_explanation
        self._layout = PairLayout(tokenizer)

    @property
    def columns(self) -> list[str]:
        """The knowledge columns that go into the text."""
        return [*self.knowledge, *([self.oracle] if self.oracle else [])]

    def to_tensors(self, rows: Sequence[Row]) -> dict[str, Any]:
        self.check_columns(rows, self.columns)
        pairs = []
        for row, whole in zip(rows, self._pieces_of(rows), strict=True):
            fitted = [self._fit(*pieces) for pieces in whole]
            self.truncated += fitted != whole
            if fitted != whole and self.input_version > 2 and not self.split_explanation:
                # A cut takes the end, so that is where the sentences before any choice's name go.
                turned = {
                    name: naming_first(row[name], row["choices"]) for name in EXPLANATIONS if name in self.columns
                }
                fitted = [self._fit(*pieces) for pieces in self._pieces_of([{**row, **turned}])[0]]
            pairs += [
                (passages + question, self._join(choice, knowledge))
                for question, choice, passages, *knowledge in fitted
            ]
        inputs = {
            "choice_mask": length_mask([len(row["choices"]) for row in rows]),
            **self._layout.batch(pairs, self.input_version),
        }
        inputs["choice_starts"] = self._layout.second_starts(pairs)
        labels = [_label(row) for row in rows]
        return inputs | {"labels": torch.tensor(labels)} if max(labels) >= 0 else inputs

    def token_counts(self, rows: Sequence[Row]) -> list[int]:
        return [max(sum(map(len, pieces)) + len(pieces) - 1 for pieces in choices) for choices in self._pieces_of(rows)]

    def whole_lengths(self, rows: Sequence[Row]) -> list[int]:
        # `token_counts` takes one special token for the question and one for the choice.
        return [count - 2 + self._layout.special_count for count in self.token_counts(rows)]

    def _pieces_of(self, rows: Sequence[Row]) -> list[list[list[list[int]]]]:
        """For each row and choice, the tokens of the question, the choice, its passages and each kind of knowledge."""
        texts = [[self._texts(row, index) for index in range(len(row["choices"]))] for row in rows]
        tokens = iter(self.tokenize([text for row in texts for choice in row for text in choice]))
        return [[[next(tokens) for _ in choice] for choice in row] for row in texts]

    def _texts(self, row: Row, index: int) -> list[str]:
        knowledge = [self._knowledge_text(row, column, index) for column in self.columns if column != "passages"]
        passages = join_sentences(row["passages"][index].splitlines()) if "passages" in self.knowledge else ""
        question = f" {question_text(row)}" if passages else question_text(row)
        # Byte-level tokenizers know a word best with the space before it.
        return [question, f" {row['choices'][index]}", passages, *(f" {text}" for text in knowledge if text)]

    def _fit(self, question: list[int], choice: list[int], *knowledge: list[int]) -> list[list[int]]:
        room = self.max_length - self._layout.special_count - len(choice)
        question = keep_end(question, max(room, QUESTION_END))
        choice = choice[: self.token_limit - self._layout.special_count - len(question)]
        separators = len(knowledge) - 1  # The passages need none.
        return [question, choice, *share_room(knowledge, room - len(question) - separators)]

    def _join(self, choice: list[int], knowledge: Sequence[list[int]]) -> list[int]:
        return choice + [token for piece in knowledge if piece for token in self._layout.separator + piece]

    def _knowledge_text(self, row: Row, column: str, index: int) -> str:
        if column == "concepts":
            # Only this choice's concept, so that its score does not depend on the order of the others.
            own = row["concepts"][-len(row["choices"]) :][index : index + 1]
            return ", ".join([*question_concepts(row), *own])
        if column in ("triples", "definitions"):
            return row[column][index].replace("\n", "; ")
        if self.split_explanation:
            return statements_of(row[column], tuple(row["choices"]))[index]
        return " ".join(row[column].split())


def _label(row: Row) -> int:
    label = -1 if row.get("label") is None else int(row["label"])
    if not -1 <= label < len(row["choices"]):
        raise ValueError(
            f"Question {row.get('id', '')}: label is {label}. Give 0 to {len(row['choices']) - 1}, or -1 if unknown."
        )
    return label
