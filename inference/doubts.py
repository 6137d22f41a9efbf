"""The one way in which a result says that its answer is not to be relied on, whatever its probability."""

from collections.abc import Iterable
from typing import Literal, TypedDict

_NAMES_SHOWN = 5


class Doubt(TypedDict):
    """The facts speak against the answer, none of them fits the question, or the model could only guess."""

    kind: Literal["contradicted", "unsupported", "guess"]
    text: str


def guess(text: str) -> Doubt:
    return Doubt(kind="guess", text=text)


def left_out(what: str, names: Iterable[str]) -> list[Doubt]:
    """`what` says what the model could not read of `names`, if there are any."""
    if not (listed := [f'"{name}"' for name in sorted(set(names))]):
        return []
    more = f" and {len(listed) - _NAMES_SHOWN:,} more" * (len(listed) > _NAMES_SHOWN)
    return [guess(f"The answer is a guess, because {what}: {', '.join(listed[:_NAMES_SHOWN])}{more}.")]


def cut_short(length: int, limit: int) -> list[Doubt]:
    return [guess(f"The model read only {limit:,} of this question's {length:,} tokens.")] if length > limit else []
