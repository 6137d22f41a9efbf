"""What a generator with a verdict learns to say: the best statement for the right choice, and one against a rival."""

from collections.abc import Mapping
from typing import Any

from tellapart.data_builders.row_schema import right_choices
from tellapart.graphs.linking.negation import Denials
from tellapart.modeling.english import main_stems
from tellapart.modeling.statements import sentences_of

_MOST_WORDS = 22
# Main words besides the choice's. "Outside is not a place" has two, and a model would learn to say it of anything.
_LEAST_SAID = {True: 2, False: 4}
# Beyond this many words of the question, a statement only repeats it.
_ENOUGH_SHARED = 3


def statements_from_reference(row: Mapping[str, Any]) -> list[str]:
    """A sentence of the reference for each choice, or an empty text. It names that choice alone, and the question."""
    choices, right, asked = row["choices"], right_choices(row), main_stems(row["question"])
    best: dict[bool, tuple[tuple[int, ...], int, str]] = {}
    for text, named in sentences_of(row["reference_explanation"], choices):
        if len({choices[at] for at in named}) != 1 or len(text.split()) > _MOST_WORDS:
            continue
        fits = named[0] in right
        at = row["label"] if fits else named[0]
        said = main_stems(text) - main_stems(choices[at])
        if at in named and said & asked and len(said) >= _LEAST_SAID[fits] and (fits or Denials(text).exist):
            merit = min(len(said & asked), _ENOUGH_SHARED), min(len(said - asked), _ENOUGH_SHARED), -len(text)
            best[fits] = max(best.get(fits, ((), 0, "")), (merit, at, text))
    found = {at: text[0].upper() + text[1:] for _, at, text in best.values()}
    return [found.get(at, "") for at in range(len(choices))]
