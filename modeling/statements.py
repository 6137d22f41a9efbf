"""What an explanation says of each choice. It is one text for the whole question, and a reader scores one choice."""

import re
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

from .english import main_stems, plain_words, split_sentences, stem


class Sentence(NamedTuple):
    """`named` holds the positions of the choices that it names, the earliest first."""

    text: str
    named: list[int]


def sentences_of(explanation: str, choices: Sequence[str]) -> list[Sentence]:
    """A sentence names a choice if it has all of that choice's main words, in any order and with any ending.

    Where those words do not tell two choices apart, as with "39" and "-39", the one that is written out is meant.
    """
    wanted, spellings = list(map(main_stems, choices)), [_spelling(it) for it in choices]
    longest_first = sorted(filter(None, spellings), key=len, reverse=True)
    written_out = re.compile(rf"(?<!\w)(?:{'|'.join(map(re.escape, longest_first))})(?!\w)", re.IGNORECASE)
    sentences = []
    for text in split_sentences(explanation, unbroken=written_out):
        stems, written = list(map(stem, plain_words(text))), {it.lower() for it in written_out.findall(text) if it}
        exact = [at for at, it in enumerate(spellings) if it in written]
        found = [at for at, own in enumerate(wanted) if own and own.issubset(stems)]
        named = [at for at in found if not any(_is_only_inside(wanted[at], wanted[it], stems) for it in found)]
        named = [at for at in named if at in exact or not any(wanted[at] <= wanted[it] for it in exact)]
        named.sort(key=lambda at: (max(map(stems.index, wanted[at])), choices[at]))
        sentences.append(Sentence(text, named or [at for at in exact if not wanted[at]]))
    return sentences


def first_named(sentences: Sequence[Sentence]) -> int | None:
    return next((it.named[0] for it in sentences if it.named), None)


def naming_first(explanation: str, choices: Sequence[str]) -> str:
    """The explanation from the first sentence that names a choice, and then what came before that."""
    sentences = sentences_of(explanation, choices)
    start = next((at for at, it in enumerate(sentences) if it.named), 0)
    return " ".join(it.text for it in sentences[start:] + sentences[:start])


@lru_cache(64)
def statements_of(explanation: str, choices: tuple[str, ...]) -> list[str]:
    """For each choice, the sentences that name it and then those that go with them.

    A sentence that names no choice goes with the one before it. Any at the very start go to the choice that is named
    first and to those that are never named. The text's order would be lost, so each statement opens with its place.
    """
    sentences = sentences_of(explanation, choices)
    first, statements = first_named(sentences), []
    for at, choice in enumerate(choices):
        naming, others = [it.text for it in sentences if at in it.named], []
        is_first = first is not None and choices[first] == choice
        is_subject = is_first or not naming
        for sentence in sentences:
            is_subject = at in sentence.named if sentence.named else is_subject
            others += [sentence.text] * (is_subject and not sentence.named)
        place = "First:" if is_first else "Later:" if naming else "Unnamed:"
        statements.append(" ".join([place, *naming, *others]) if sentences else "")
    return statements


def _spelling(choice: str) -> str:
    return " ".join(choice.lower().split()).strip(" .")


def _is_only_inside(inner: set[str], outer: set[str], stems: list[str]) -> bool:
    """As "room" is in a sentence on a "dining room"."""
    return inner < outer and any(stems.count(stem) == 1 for stem in inner)
