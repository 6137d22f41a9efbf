"""The cost of each feature of a reading. The reading whose features cost least is taken."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from functools import cache, cached_property
from importlib.resources import files

Feature = tuple[str, float]  # Its name and its amount.


def data_lines(name: str, separator: str) -> list[tuple[str, str]]:
    lines = files(__package__).joinpath(name).read_text("utf-8").splitlines()
    return [(key, rest) for key, _, rest in (it.partition(separator) for it in lines if it and it[0] != "#")]


@cache
def default_costs() -> dict[str, float]:
    return {name: float(cost) for name, cost in data_lines("costs.txt", " = ")}


@cache
def joining(how: str, before: str, gap: str, own: str) -> str:
    """The feature for a mention that joins the tree in this way."""
    case = f"{how} {before} {gap} {own}"
    return next(it for it in default_costs() if re.fullmatch(it.replace("*", r"\w+"), case))


def word_feature(word: str, meaning: str) -> str:
    """It costs nothing until labelled questions show that the word has that meaning, or has not."""
    return f"{word}: {meaning}"


class Costs(dict[str, float]):
    """The default costs plus those that were learnt."""

    def __init__(self, learnt: Mapping[str, float]) -> None:
        defaults = default_costs()
        super().__init__({name: defaults.get(name, 0) + learnt.get(name, 0) for name in (*defaults, *learnt)})

    def __missing__(self, name: str) -> float:
        return 0.0

    @cached_property
    def taught(self) -> dict[str, set[str]]:
        """What labelled questions have shown each word to mean."""
        found = defaultdict(set)
        for name, cost in self.items():
            word, _, meaning = name.partition(": ")
            if meaning and cost < 0:
                found[word].add(meaning)
        return dict(found)

    def of(self, features: Iterable[Feature]) -> float:
        return sum([self[name] * amount for name, amount in features])
