"""A query is a tree. Its root is what is asked for, its leaves are what the question names, and its edges are paths.

Each part stands for a set of nodes, so two parts may be the same node unless `Things.excluded` says otherwise.
"""

from math import inf
from typing import Literal, NamedTuple

Operation = Literal["list", "count", "sum", "mean", "whether"]


class Hop(NamedTuple):
    """A step, coded as in `walking`, to some of these things."""

    step: int
    to: "Things"


Path = tuple[Hop, ...]


class Measure(NamedTuple):
    """A node's number or date, from the ends of a path that starts at it. With no path, it is the node's own value.

    With "value" a node has one measure for each end that has a value. "count" counts the distinct ends, and may be 0.
    "sum" and "mean" take each distinct last edge whose end is a number once, and give no measure if there is none.
    """

    path: Path = ()
    how: Literal["value", "count", "sum", "mean"] = "value"


class Range(NamedTuple):
    """Dates are seconds since 1970, as in `graph.values`.

    A query as a bound should give one number or date. If it gives several, each is a bound. If none, nothing is inside.
    """

    low: "float | Query" = -inf
    high: "float | Query" = inf
    has_low: bool = True
    has_high: bool = True


class Condition(NamedTuple):
    """The path leads somewhere or, with `ranges`, some measure lies in one of them. `denied` is the exact opposite."""

    measure: Measure
    ranges: tuple[Range, ...] = ()
    denied: bool = False


class Extreme(NamedTuple):
    """Of the nodes that meet all else and have a measure, those with the `keep` best measures, and any that tie.

    A node with several measures has its best. With no `keep` it drops nothing, and only sorts a list of answers.
    """

    measure: Measure
    greatest: bool
    keep: int | None = 1


class Things(NamedTuple):
    """The nodes that meet every field. Each group of `conditions` needs one of its alternatives to hold.

    Attributes:
        kind: A position in `graph.kinds.names`.
        nodes: If there are any, only these.
        excluded: Never these, as the topic is left out of what shares something with it.
    """

    kind: int | None = None
    nodes: tuple[int, ...] = ()
    excluded: tuple[int, ...] = ()
    conditions: tuple[tuple[Condition, ...], ...] = ()
    extreme: Extreme | None = None


class Query(NamedTuple):
    """The answers are the `things`, or with `step` the nodes that it leads to from them.

    "count" counts distinct answers. "sum" and "mean" need a `step`, and take each of its edges to a number once.
    """

    things: Things
    operation: Operation = "list"
    step: int | None = None
