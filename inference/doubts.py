"""The one way in which a result says that its answer is not to be relied on, whatever its probability."""

from collections.abc import Iterable, Sequence
from typing import Any, Literal, TypedDict

from tellapart.inference.scoring import Scores, predictions_of

_NAMES_SHOWN = 5


class Doubt(TypedDict):
    """The facts speak against the answer, none of them fits the question, or the model could only guess."""

    kind: Literal["contradicted", "unsupported", "guess"]
    text: str


def guess(text: str) -> Doubt:
    return Doubt(kind="guess", text=text)


def choice_result(choices: Sequence[str], probabilities: Scores, doubts: Iterable[Doubt]) -> dict[str, Any]:
    """The doubts stand before the probabilities, here as in every display."""
    (prediction,) = predictions_of([probabilities])
    return {
        "prediction": prediction,
        "answer": choices[prediction],
        "doubts": list({it["text"]: it for it in doubts}.values()),
        "probabilities": probabilities.tolist(),
    }


def left_out(what: str, names: Iterable[str]) -> list[Doubt]:
    """`what` says what the model could not read of `names`, if there are any."""
    if not (listed := [f'"{name}"' for name in sorted(set(names))]):
        return []
    more = f" and {len(listed) - _NAMES_SHOWN:,} more" * (len(listed) > _NAMES_SHOWN)
    return [guess(f"The answer is a guess, because {what}: {', '.join(listed[:_NAMES_SHOWN])}{more}.")]
