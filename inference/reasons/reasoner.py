"""From a question and its answer to one reason for each choice. No model is run, so no reason can change a score."""

from collections.abc import Sequence
from functools import cache
from typing import Any, NamedTuple, TypedDict

from tellapart.data_builders.questions.drafts import points_at_others
from tellapart.data_builders.questions.records import Question
from tellapart.data_builders.row_schema import right_choices
from tellapart.graphs.knowledge_graph import KnowledgeGraph
from tellapart.graphs.linking.links import nodes_of
from tellapart.graphs.linking.topics import Topic, find_topics, information, named_nodes
from tellapart.graphs.walking import CitedFact
from tellapart.inference.doubts import Doubt
from tellapart.inference.reasons.asking import Asking
from tellapart.inference.reasons.sentences import Case, Grounds, verdict
from tellapart.inference.reasons.ties import Route, TieFinder

_TELLING = 6.0  # Zipf units.
_IN_PASSAGE = 0.5


class Reason(TypedDict):
    """Why a choice is or is not the answer, and the facts of the graph that `text` cites."""

    choice: str
    text: str
    facts: list[CitedFact]


class Followed(NamedTuple):
    """How a path model read a question: its topics, the routes that it took, and whether it heard a "not"."""

    routes: Sequence[Route]
    denies: bool
    topics: Sequence[Topic]


class Reasoner:
    def __init__(self, graph: KnowledgeGraph) -> None:
        self._graph, self._walker = graph, graph.walker
        self._nodes = cache(self._nodes_named)  # Questions share many of their choices.

    def explain(self, question: Question, prediction: int, followed: Followed | None = None) -> dict[str, Any]:
        """What `--explain` adds to a result. The question's key, if it has one, is explained in place of the pick."""
        choices = question.choices
        key = right_choices({"choices": choices, "label": question.label, "also_right": question.also_right})
        picked = right_choices({"choices": choices, "label": prediction})
        right, case = key or picked, self._case(question, key or picked, followed)
        reasons = []
        for at, choice in enumerate(choices):
            said = verdict(
                choice, at in right, len({choices[it] for it in right}) > 1, at in picked and at not in right
            )
            words, edges = Grounds("; it speaks of the other choices") if points_at_others(choice) else case.grounds(at)
            facts = [self._walker.fact(edge) for edge in dict.fromkeys(edges)]
            reasons.append(Reason(choice=choice, text=f"{said}{words.removesuffix('.')}.", facts=facts))
        return {"reasons": reasons} | ({"key": choices[key[0]], "agrees_with_key": prediction in key} if key else {})

    def doubts(self, question: Question, prediction: int, followed: Followed | None = None) -> list[Doubt]:
        """What the graph's facts have to say against a model's pick.

        Every answer is checked, so links by meaning, which run an encoder, are tried only if names give none.
        """
        if points_at_others(question.choices[prediction]):
            text = "This answer speaks of the other choices, so it was not checked against the facts."
            return [Doubt(kind="unsupported", text=text)]
        picked = right_choices({"choices": question.choices, "label": prediction})
        return [doubt] if (doubt := self._case(question, picked, followed, meaning=False).doubt()) else []

    def _case(self, question: Question, right: Sequence[int], followed: Followed | None, meaning: bool = True) -> Case:
        asking, topics = Asking(question.question), self._topics(question, meaning, followed)
        routes = [it for it in followed.routes if it.topic in topics] if followed else []
        asking.denies |= bool(followed and followed.denies)
        texts = self._graph.linker.spelt_out(question.choices, f"{question.context}\n{question.question}")
        finder = TieFinder(self._walker, asking, topics, routes)
        return Case(self._graph, asking, topics, finder, [self._nodes(text) for text in texts], right)

    def _topics(self, question: Question, meaning: bool, followed: Followed | None) -> dict[int, Topic]:
        """Each node that the question names, scored by how sure the link is and how much its words say."""
        own, in_passage = self._graph.linker.find([question.question, question.context], meaning=meaning)
        found = [
            (link.number, Topic(link.start + offset, link.end + offset, (link.number,), score))
            for links, offset, weight in ((own, 0, 1.0), (in_passage, len(question.question), _IN_PASSAGE))
            for link in links
            if (score := weight * link.score * min(information(link.span) / _TELLING, 1.0))
        ]
        topics = followed.topics if followed else find_topics(self._graph, [question.question])[0]
        found += [(node, topic) for topic in topics for node in topic.nodes]
        return dict(sorted(found, key=lambda pair: pair[1].score))

    def _nodes_named(self, choice: str) -> Sequence[int]:
        if points_at_others(choice):
            return ()
        if named := named_nodes(self._graph, choice):
            return named
        (links,) = self._graph.linker.find([choice], meaning=False)
        denied = {it.number for it in links} - {it.number for it in links if not it.negated}
        return [node for node in nodes_of(self._graph.linker.link_choice(choice)) if node not in denied]
