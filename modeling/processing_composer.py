"""Dataset rows to the composer's input, and its scores to an explanation with one statement for each choice."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor

from .english import main_stems
from .restating import answered, asked_for
from .row_processor import Row, RowProcessor, question_text
from .statements import first_named, sentences_of
from .token_layout import PairLayout, keep_end, length_mask, pad_ids

_SURE, _PLAUSIBLE = 0.5, 0.15  # Probabilities.


class Cues(NamedTuple):
    """What a choice's facts show beside those of the others. A link is a fact without its choice."""

    has_fact: float
    concepts_reached: float
    share_with_same_link: float
    has_link_of_most: float
    share_of_words_in_question: float


class ComposerProcessor(RowProcessor):
    """Makes one sequence of each question, choice and fact. A text over `max_length` loses its start."""

    def __init__(self, tokenizer: Any, max_length: int = 128) -> None:
        super().__init__(tokenizer, max_length)
        self._layout = PairLayout(tokenizer)

    def to_tensors(self, rows: Sequence[Row]) -> dict[str, Any]:
        self.check_columns(rows, ["facts"])
        pairs = [texts for row in rows for texts in _texts(row)]
        numbers = {text: at for at, text in enumerate(dict.fromkeys(text for texts in pairs for text in texts))}
        opening, closing = self._layout.opening, self._layout.closing
        room, width = self.max_length - len(opening + closing), max(3, *map(len, pairs))
        self.truncated += sum(length > self.max_length for length in self.whole_lengths(rows))
        sequences = [opening + keep_end(tokens, room) + closing for tokens in self.tokenize(list(numbers))]
        return {
            "choice_mask": length_mask([len(row["choices"]) for row in rows]),
            **pad_ids(sequences, self.tokenizer.pad_token_id),
            "text_numbers": torch.tensor([[*map(numbers.get, it), *[-1] * (width - len(it))] for it in pairs]),
            "cues": torch.tensor([it for row in rows for it in _cues(row)], dtype=torch.float32),
        }

    def whole_lengths(self, rows: Sequence[Row]) -> list[int]:
        frame = len(self._layout.opening + self._layout.closing)
        return [frame + max(map(len, self.tokenize([it for own in _texts(row) for it in own]))) for row in rows]

    def explanations(self, rows: Sequence[Row], logits: Tensor) -> list[str]:
        """The likeliest choice comes first. It and a plausible runner-up get a whole sentence and their first fact."""
        pairs = zip(rows, logits.float().softmax(1).tolist(), strict=True)
        return [_explanation(self.with_triples(row), own) for row, own in pairs]


def _texts(row: Row) -> list[list[str]]:
    return [[question_text(row), choice, *_facts_of(row, at)] for at, choice in enumerate(row["choices"])]


def _facts_of(row: Row, choice: int) -> list[str]:
    return row["triples"][choice].splitlines()


def _cues(row: Row) -> list[Cues]:
    stems, asked = list(map(main_stems, row["choices"])), main_stems(row["question"])
    links = [{_link(fact, own) for fact in facts} for facts, own in zip(row["facts"], stems, strict=True)]
    counts, cues = Counter(link for own in links for link in own), []
    for own, words in zip(links, stems, strict=True):
        holders = max((counts[link] for link in own), default=1)
        cues.append(
            Cues(
                has_fact=bool(own),
                concepts_reached=len({concept for concept, *_ in own}),
                share_with_same_link=(holders - 1) / max(len(links) - 1, 1),
                has_link_of_most=holders > 1 and 2 * holders > len(links),
                share_of_words_in_question=len(words & asked) / max(len(words), 1),
            )
        )
    return cues


def _link(fact: Mapping[str, str], choice: set[str]) -> tuple[str, str, str]:
    """The end of the fact that is less like the choice, the relation, and which end that is."""

    def likeness(end: str) -> float:
        stems = main_stems(fact[end])
        return len(stems & choice) / max(len(stems | choice), 1)

    far = min("head", "tail", key=likeness)
    return fact[far], fact["relation"], far


def _explanation(row: Row, probabilities: Sequence[float]) -> str:
    choices = row["choices"]
    best, *others = sorted(range(len(choices)), key=lambda at: (-probabilities[at], choices[at]))
    verdict = ("" if probabilities[best] >= _SURE else "perhaps ") + choices[best].strip(" .")
    sentences = [answered(row["question"], verdict)]
    if (first := first_named(sentences_of(sentences[0], choices))) is None or choices[first] != choices[best]:
        sentences.insert(0, verdict)  # The question names another choice before the place of its answer.
    sentences += _facts_of(row, best)[:1]
    for place, at in enumerate(it for it in others if choices[it] != choices[best]):
        denial = f"{choices[at].strip(' .')} is not"
        is_rival = place == 0 and probabilities[at] >= _PLAUSIBLE
        sentences += [f"{denial} {asked_for(row['question'])}", *_facts_of(row, at)[:1]] if is_rival else [denial]
    return " ".join(f"{it[:1].upper()}{it[1:].rstrip(' .')}." for it in sentences)
