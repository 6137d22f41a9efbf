"""Reads an open question as queries, runs the likeliest, and says how sure it is."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from copy import copy
from dataclasses import dataclass, replace
from math import inf
from typing import Any, NamedTuple, Self

import numpy as np
from scipy.special import softmax

from tellapart.graphs.knowledge_graph import KnowledgeGraph
from tellapart.graphs.linking.links import LEAST_SCORE, Link
from tellapart.graphs.linking.topics import DOUBTFUL, with_parts
from tellapart.graphs.querying.query import Query
from tellapart.graphs.querying.running import Outcome, Runner, TooLarge
from tellapart.inference.understanding.asking import ask_of, roots
from tellapart.inference.understanding.building import built
from tellapart.inference.understanding.costs import Costs, Feature
from tellapart.inference.understanding.drafts import Draft
from tellapart.inference.understanding.english import Sentence
from tellapart.inference.understanding.hints import Hint, query_of, unsaid_relations
from tellapart.inference.understanding.named_senses import name_senses
from tellapart.inference.understanding.number_senses import NumberSenses
from tellapart.inference.understanding.places import Ways
from tellapart.inference.understanding.possessives import without_possessives
from tellapart.inference.understanding.rough_names import RoughNames
from tellapart.inference.understanding.schema_senses import SchemaSenses
from tellapart.inference.understanding.search import best_drafts
from tellapart.inference.understanding.senses import Sense
from tellapart.inference.understanding.sorts import Sorts
from tellapart.inference.understanding.tree import Tree
from tellapart.inference.understanding.vocabulary import Vocabulary
from tellapart.inference.understanding.word_senses import with_word_senses

SHARPNESS = 2.0  # From costs to logits.
_TOO_FAR = 3.3  # A word whose sense costs more was not understood.
_PLAIN = 1.0  # The path model is not asked about a question that costs less to read.
_LITERAL = ("empty", "name out of place")
_NAMES_COMPARED = 200
_BEYOND_A_PATH = frozenset(("count", "not", "or", "greatest", "least", "most", "fewest", "mean"))
_SUREST_HINT = 6.0
_FOR_EACH_STEP = 1.0  # A longer question has more words that the model may know only roughly.

Hints = Callable[[str, Sequence[Link]], Sequence[Hint]]


class Effort(NamedTuple):
    """How many drafts the search keeps and how far behind, and how many queries are run and how far behind."""

    width: int = 32
    margin: float = 6.0
    queries: int = 8
    behind: float = 2.5
    explores: bool = False  # Whether an unknown word may be any relation.


@dataclass
class Reading:
    """One way to read a question, with the `senses` that it uses and the words that are `left` unaccounted for."""

    query: Query
    cost: float
    features: tuple[Feature, ...]
    senses: tuple[Sense, ...]
    left: tuple[Sense, ...] = ()
    probability: float = 0.0


class Understanding(NamedTuple):
    """`readings` come best first. Only the best of those with the same answers has a probability.

    `giving_up` holds the features of the choice to take none of them, and `unknown` the words that the best
    draft had to pass over.
    """

    sentence: Sentence
    links: Sequence[Link]
    readings: Sequence[Reading]
    giving_up: tuple[Feature, ...]
    unknown: Sequence[Sense]


class QuestionReader:
    """`learnt` is added to the default costs. `hints` gives a path model's paths for a question and its links."""

    def __init__(
        self,
        graph: KnowledgeGraph,
        wordings: Mapping[str, Sequence[str]],
        learnt: Mapping[str, float],
        hints: Hints = lambda *_: (),
    ) -> None:
        self.graph, self.costs, self.runner, self._hints = graph, Costs(learnt), Runner(graph), hints
        self._sorts = Sorts(graph)
        self._ways = Ways(self._sorts)
        self._vocabulary = Vocabulary(graph, self._sorts, wordings)
        self._schema = SchemaSenses(graph, self._sorts, self._vocabulary)
        self._numbers, self._rough = NumberSenses(graph, self._sorts, self._schema), RoughNames(graph, self._sorts)

    def on(self, graph: KnowledgeGraph) -> Self:
        """For the same graph less some facts."""
        other = copy(self)
        other.graph, other.runner = graph, Runner(graph)
        return other

    def outcome(self, reading: Reading) -> Outcome:
        return self.runner.run(reading.query)

    def read(self, question: str, effort: Effort = Effort()) -> Understanding:  # noqa: B008
        sentence, links = Sentence(question), self._links(question)
        if (turned := without_possessives(sentence, links, self._vocabulary)) != question:
            sentence, links = Sentence(turned), self._links(turned)
        names = list(name_senses(self.graph, self._sorts, sentence, links + self._rough.links(sentence, links)))
        senses = self._numbers.added_to(
            sentence,
            with_word_senses(
                sentence, names + self._schema.of(sentence, names, None if effort.explores else self.costs.taught)
            ),
        )
        drafts = best_drafts(sentence, senses, self._ways, self.costs, effort.width, effort.margin)
        readings = self._run(sorted(self._built(sentence, drafts, effort), key=lambda it: it.cost), effort)
        if not readings or self.costs.of(it for it in readings[0].features if it[0] not in _LITERAL) > _PLAIN:
            readings = self._with_hints(sentence, senses, links, readings)
        giving_up: tuple[Feature, ...] = (
            ("not understood", 1.0),
            ("not understood for each mention", _mentions(readings)),
        )
        # What favours a long name over its parts says nothing of how well the rest was understood.
        giving_up += tuple(it for own in readings[:1] for it in own.features if it[0] == "further word of a name")
        # Any nonsense comes out as "no".
        giving_up += tuple(
            ("empty", -1) for it in readings[:1] if it.query.operation == "whether" and self.outcome(it).is_empty
        )
        best = {self._answers(it): it for it in readings[::-1]}.values()
        costs = np.array([self.costs.of(giving_up), *(it.cost for it in best)])
        for reading, probability in zip(best, softmax(-SHARPNESS * costs)[1:].tolist(), strict=True):
            reading.probability = probability
        return Understanding(
            sentence, links, readings, giving_up, [it for it in drafts[0].words if it.role == "unclaimed"]
        )

    def _links(self, question: str) -> list[Link]:
        """A whole name goes before the same words as a part of a longer one."""
        (links,) = self.graph.linker.find([question], DOUBTFUL, False)
        whole = [it for it in links if it.match == "as written" and it.score >= LEAST_SCORE]
        others = with_parts(self.graph, question, links)
        return whole + [it for it in others if not any((it.start, it.end) == (own.start, own.end) for own in whole)]

    def _built(self, sentence: Sentence, drafts: Sequence[Draft], effort: Effort) -> Iterator[Reading]:
        least, behind = inf, effort.behind + self.costs["empty"]
        for draft in drafts:
            if draft.mentions and draft.cost <= least + behind:
                ask, senses = ask_of(sentence, draft), tuple(it.sense for it in draft.mentions)
                far = tuple(it for it in senses if it.type != "name" and self.costs.of(it.features[:2]) > _TOO_FAR)
                far += tuple(
                    it for it in draft.words if it.role == "unclaimed" and self.costs.of(it.features) > _TOO_FAR
                )
                for root, asked in roots(sentence, draft, ask):
                    if draft.cost + self.costs.of(asked) > least + behind:
                        continue
                    for query, own, left in built(Tree(sentence, draft, self._sorts, root), ask):
                        cost = draft.cost + self.costs.of((*asked, *own))
                        yield Reading(query, cost, (*draft.features, *asked, *own), senses, left + far)
                        least = min(least, cost)

    def _run(self, candidates: Sequence[Reading], effort: Effort) -> list[Reading]:
        """People seldom ask what has no answer, and never ask for what they have just named."""
        readings: dict[Query, Reading] = {}
        for reading in candidates:
            least = min((it.cost for it in readings.values()), default=inf)
            if len(readings) >= effort.queries or reading.cost > least + effort.behind:
                break
            if reading.query not in readings:
                with suppress(TooLarge):
                    outcome, operation = self.outcome(reading), reading.query.operation
                    named = {node for it in reading.senses if it.type == "name" for node in it.nodes}
                    kinds = (self.graph.kinds.names[it.kind] for it in reading.senses if it.kind is not None)
                    texts = (*kinds, *(self.graph.names[it] for it in named))  # A row's name is one of its cells too.
                    named.update(node for it in texts for node in self.graph.called(it))
                    is_echo = 0 < len(outcome.found) <= len(named) and named.issuperset(outcome.found.tolist())
                    features = (("empty", outcome.is_empty), ("echo", is_echo)) * (operation != "whether")
                    readings[reading.query] = self._with(reading, features)
        return sorted(readings.values(), key=lambda it: it.cost)

    def _with_hints(
        self, sentence: Sentence, senses: Sequence[Sense], links: Sequence[Link], readings: list[Reading]
    ) -> list[Reading]:
        sure = {it[:2] for it in senses if it.role == "sure"}
        if len(sure) > 1 or any(
            it.role in _BEYOND_A_PATH and not any(s <= it.start < e for s, e in sure) for it in senses
        ):
            return readings
        hints = self._hints(sentence.text, links)
        unsaid = [unsaid_relations(it, sentence, senses, self._sorts) for it in hints]
        for hint, own in zip(hints, unsaid, strict=True):
            if own is None:
                continue
            guess = self.graph.names[hint.nodes[0]] * bool(hint.guessed_from)
            topic = Sense(*sentence.span(hint.start, hint.end), "name", (), nodes=hint.nodes, guess=guess)
            # The model's own order stands, so a path that leaves out an unknown word gains nothing by that.
            features = (
                ("hint", 1),
                ("vouched for", bool(own) or unsaid[0] != 0),
                ("lead of a hint", min(hints[0].lead + _FOR_EACH_STEP * (len(hints[0].steps) - 1), _SUREST_HINT)),
                ("behind the best hint", hints[0].lead - hint.lead),
                ("hint among stated kinds", any(self._sorts.sources(it) & self._sorts.stated for it in hint.steps)),
                *next((it.features for it in senses if it.nodes and it[:2] == topic[:2]), ()),
            )
            readings.append(self._with(Reading(query_of(hint, self._sorts), 0, (), (topic,)), features))
        return sorted(readings, key=lambda it: it.cost)

    def _with(self, reading: Reading, features: Sequence[Feature]) -> Reading:
        return replace(reading, cost=reading.cost + self.costs.of(features), features=(*reading.features, *features))

    def _answers(self, reading: Reading) -> Any:
        """The same for a row and for the cell that holds its name."""
        outcome = self.outcome(reading)
        if reading.query.operation != "list":
            return outcome.holds if reading.query.operation == "whether" else str(outcome.number)
        if len(outcome.found) > _NAMES_COMPARED:
            return outcome.found.tobytes()
        return frozenset(self.graph.names[it].partition(" (")[0] for it in outcome.found.tolist())


def _mentions(readings: Sequence[Reading]) -> int:
    return sum(it.type != "deed" for it in readings[0].senses) if readings else 0
