"""Rows of paths to the path model's inputs."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor

from .modeling_paths import MAX_STEPS
from .names import word_relation
from .row_processor import Row, RowProcessor
from .token_layout import PairLayout, keep_end, pad_ids

_COLUMNS = ("topics", "relations", "paths", "path_topics")
_RELATION_TOKENS = 16


class PathsProcessor(RowProcessor):
    """Makes one sequence for each topic of a question, in which that topic's name is hidden.

    A row has `question` and:
        topics: Where each topic's name starts and ends in the question.
        relations: The names of the relations that its paths use.
        paths: Lists of one to three steps. A step is twice a position in `relations`, plus 1 from tail to head.
        path_topics: For each path, the position in `topics` that it starts from.
        candidates: Lists of one position in `paths`, or of two for an intersection. By default, each path alone.
        right, denied: For training, the positions of the right candidates, and whether the question has "not".

    Args:
        relation_words: Further words for a relation, by its name.
        wordings: The user's own ways to say each relation.
        word_costs: What labelled questions have added to the costs by which an open question is read.
        least_probability: An open question is declined if its best reading is less likely.
    """

    def __init__(
        self,
        tokenizer: Any,
        max_length: int = 64,
        relation_words: Mapping[str, str] | None = None,
        wordings: Mapping[str, Sequence[str]] | None = None,
        word_costs: Mapping[str, float] | None = None,
        least_probability: float = 0.7,
    ) -> None:
        super().__init__(tokenizer, max_length)
        self.relation_words = dict(relation_words or {})
        self.wordings, self.word_costs = dict(wordings or {}), dict(word_costs or {})
        self.least_probability = least_probability
        self._layout = PairLayout(tokenizer)

    def to_tensors(self, rows: Sequence[Row]) -> dict[str, Any]:
        if missing := [column for column in _COLUMNS if any(column not in row for row in rows)]:
            raise ValueError(f"The rows have no `{missing[0]}`. The pipeline finds the paths for a typed question.")
        names = {name: at for at, name in enumerate(dict.fromkeys(it for row in rows for it in row["relations"]))}
        listed = [row.get("candidates") or [[at] for at in range(len(row["paths"]))] for row in rows]
        candidates = np.full((len(rows), max(map(len, listed)), 2), -1)
        topics: list[tuple[str, Sequence[int]]] = []
        path_topics: list[int] = []
        path_steps: list[list[int]] = []
        for number, (row, own) in enumerate(zip(rows, listed, strict=True)):
            first, steps = len(path_steps), [2 * names[name] + back for name in row["relations"] for back in (0, 1)]
            candidates[number, : len(own)] = [([first + at for at in it] + [-1])[:2] for it in own]
            path_steps += [[steps[it] for it in path] + [-1] * (MAX_STEPS - len(path)) for path in row["paths"]]
            path_topics += [len(topics) + topic for topic in row["path_topics"]]
            topics += [(row["question"], span) for span in row["topics"]]
        inputs = self.hide_topics(topics) | self.name_relations(list(names))
        inputs |= {"path_topics": torch.tensor(path_topics), "path_steps": torch.tensor(path_steps)}
        inputs["candidates"] = torch.from_numpy(candidates)
        if all("right" in row for row in rows):
            inputs["labels"] = torch.zeros(len(rows), 1 + candidates.shape[1], dtype=torch.long)
            for number, row in enumerate(rows):
                inputs["labels"][number, [1 + at for at in row["right"]] or [0]] = 1
            inputs["denied"] = torch.tensor([bool(row.get("denied")) for row in rows for _ in row["topics"]])
        return inputs

    def token_counts(self, rows: Sequence[Row]) -> list[int]:
        # Rows with several topics hold a name, so they go among the long ones.
        spans = [row["topics"][0] if len(row["topics"]) == 1 else (0, 0) for row in rows]
        return [len(self._hidden(row["question"], span)) for row, span in zip(rows, spans, strict=True)]

    def whole_lengths(self, rows: Sequence[Row]) -> list[int]:
        frame = len(self._layout.opening) + len(self._layout.closing) + 1
        return [frame + max(sum(map(len, self._around(row["question"], it))) for it in row["topics"]) for row in rows]

    def hide_topics(self, topics: Sequence[tuple[str, Sequence[int]]]) -> dict[str, Tensor]:
        """The model's text for each question and span."""
        return pad_ids([self._hidden(*topic) for topic in topics], self.tokenizer.pad_token_id)

    def name_relations(self, names: Sequence[str]) -> dict[str, Tensor]:
        texts = [f" {self._spelt_out(name)} {self.relation_words.get(name, '')}".rstrip() for name in names]
        tokens = [[*dict.fromkeys(it)][:_RELATION_TOKENS] or [self._mask] for it in self.tokenize(texts)]
        padded = pad_ids(tokens, self.tokenizer.pad_token_id)
        return {"relation_ids": padded["input_ids"], "relation_mask": padded["attention_mask"]}

    @property
    def _mask(self) -> int:
        return self.tokenizer.unk_token_id if self.tokenizer.mask_token_id is None else self.tokenizer.mask_token_id

    def _spelt_out(self, name: str) -> str:
        if self.input_version > 3:
            return word_relation(name)
        local = name if " " in name else re.split(r"[/#:]", name.strip("<>/"))[-1]
        return word_relation(local.replace(".", " "), with_prefix=True)

    def _around(self, question: str, span: Sequence[int]) -> list[list[int]]:
        return self.tokenize([question[: span[0]].rstrip(), question[span[1] :]])

    def _hidden(self, question: str, span: Sequence[int]) -> list[int]:
        before, after = self._around(question, span)
        room = self.max_length - len(self._layout.opening) - len(self._layout.closing) - 1
        self.truncated += len(before) + len(after) > room
        after = after[: max(room - len(before), room // 2)]
        return [*self._layout.opening, *keep_end(before, room - len(after)), self._mask, *after, *self._layout.closing]
