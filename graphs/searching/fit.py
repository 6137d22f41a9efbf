"""How well a name, a passage or a definition fits a question or a choice, by the graph's sentence encoder."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from tellapart.graphs.encoder import Encode, Vectors, remembering
from tellapart.graphs.text_vectors import StoredVectors


class Asked(NamedTuple):
    """The vectors of one question, `[size]`, and of its choices, `[choices, size]`."""

    question: Vectors
    choices: Vectors


class Meaning:
    """A graph's encoder, with the vectors of its names and relations."""

    def __init__(self, encode: Encode, names: StoredVectors, relation_words: Sequence[str]) -> None:
        self._encode = encode
        self.encode = remembering(encode)
        self.names = names
        self.relations = encode(relation_words)

    def of_questions(self, questions: Sequence[str], choices: Sequence[Sequence[str]]) -> list[Asked]:
        """A question and its choices are encoded apart, which costs a quarter of encoding each pair."""
        vectors, of_choices = self._encode(questions), self.encode([text for own in choices for text in own])
        return list(map(Asked, vectors, np.split(of_choices, np.cumsum([len(own) for own in choices[:-1]], dtype=int))))
