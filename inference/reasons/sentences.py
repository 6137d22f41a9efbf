"""Which facts each choice's sentence cites, and its words. The terminal, the reports and JSON all show this text.

A sentence states only what the graph says, or that it does not say something. It never calls a missing fact false.
"""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from tellapart.graphs.knowledge_graph import KnowledgeGraph
from tellapart.graphs.linking.topics import Topic
from tellapart.graphs.walking import Edge
from tellapart.inference.doubts import Doubt
from tellapart.inference.reasons.asking import HINTED, NAMED, Asking
from tellapart.inference.reasons.clauses import clause
from tellapart.inference.reasons.ties import Route, Tie, TieFinder

_LONGEST_QUOTED = 60  # characters of a choice
_FOLLOWED = 10.0  # The weight of a route that a path model took, which is more than words can give.
_SURELY_A_TOPIC = 0.8
_AGAINST = "The facts speak against this answer:"
_ASKS_WHAT_IS_NOT = "the question asks what is not so, and the graph says"
_NO_FACT_FITS = "No fact was found that fits the question's words and supports this answer."


class Grounds(NamedTuple):
    """What follows the verdict in a sentence, from its punctuation on, and the facts that it cites."""

    words: str
    edges: Sequence[Edge] = ()


class _Fitting(NamedTuple):
    """How much of the question a choice's ties take up, and those ties, the weightiest first."""

    weight: float
    ties: list[Tie]


def verdict(choice: str, is_right: bool, is_one_of_several: bool, is_overruled_pick: bool) -> str:
    name = " ".join(choice.split())
    subject = f'"{name}"' if len(name) <= _LONGEST_QUOTED else "This choice"
    if is_overruled_pick:
        return f"{subject}, which the model picked, is not the answer"
    return f"{subject} is {'not the' if not is_right else 'a right' if is_one_of_several else 'the'} answer"


@dataclass
class Case:
    """One question. `nodes` are those of each choice, and `right` the positions of the answers to explain."""

    graph: KnowledgeGraph
    asking: Asking
    topics: Mapping[int, Topic]
    finder: TieFinder
    nodes: Sequence[Sequence[int]]
    right: Collection[int]

    def grounds(self, choice: int) -> Grounds:
        is_right = choice in self.right
        joint = ", but" if is_right else ", and"
        if not self.nodes[choice]:
            return Grounds(f"{joint} it was not found in the graph")
        if not self.topics:
            return Grounds(f"{joint} nothing in the question was found in the graph")
        if self._denied:
            return self._under_denial(choice, self._denied)
        found = self._for(choice) if is_right else self._against(choice)
        return found or Grounds(f"{joint} the graph has no fact that links it to the question")

    def doubt(self) -> Doubt | None:
        """Whether the facts that fit the question speak for another choice than the one in `right`, or for none."""
        pick = min(self.right)
        fitting = [self._fitting(at) for at in range(len(self.nodes))]
        own, best = fitting[pick], max(fitting, key=lambda it: it.weight)
        contrary = [it for it in self._ties[pick] if it.contrary and len(it.edges) == 1]
        if self.asking.denies:
            if own.weight < best.weight or any(it.fit for it in contrary):
                return None
            against = next(iter(own.ties), None)
        elif own.weight and best.weight - own.weight < (HINTED / 2 if self.finder.has_few_topics else NAMED):
            return None
        elif contrary and self.finder.has_few_topics and not self.asking.contrasts:
            return Doubt(kind="contradicted", text=f"{_AGAINST} {self._said(contrary[0])}.")
        else:
            against = next((it for it in best.ties if not self._on(pick, it.route)), None)
        # If a graph knows most words of a question, some word hints at nearly any relation.
        is_sure = against and against.fit == NAMED and self.topics[against.route.topic].score >= _SURELY_A_TOPIC
        if against and (is_sure or self.finder.has_few_topics):
            said = _ASKS_WHAT_IS_NOT if self.asking.denies else "what fits the question is that"
            return Doubt(kind="contradicted", text=f"{_AGAINST} {said} {self._said(against)}.")
        only = f" The graph says {self._said(self._ties[pick][0])}." if self._ties[pick] else ""
        return Doubt(kind="unsupported", text=f"{_NO_FACT_FITS}{only}")

    def _fitting(self, choice: int) -> _Fitting:
        """Each concept of the question counts once, with its tie that takes up the most of the question's words."""
        usable = (it for it in self._ties[choice] if not it.loose and not (it.contrary and self.asking.denies))
        by_span: dict[tuple[int, int], Tie] = {}
        for tie in sorted(filter(self._weight, usable), key=self._weight, reverse=True):
            by_span.setdefault(self.topics[tie.route.topic][:2], tie)
        return _Fitting(sum(map(self._weight, by_span.values())), list(by_span.values()))

    def _weight(self, tie: Tie) -> float:
        numbers = {step // 2 for step in tie.route.steps}
        if tie.route in self.finder.followed:
            return _FOLLOWED
        if not tie.fit:  # A relation such as "is a" has no word by which a question could name it.
            is_bare = all(
                self.finder.relations[it].hierarchy or not self.finder.relations[it].wordings for it in numbers
            )
            return HINTED * (is_bare and len(tie.route.steps) == 1 and self._names_no_relation)
        # There and back along a relation fits less well than one step of it.
        return sum(self.finder.fits[it] for it in numbers) * len(numbers) / len(tie.route.steps)

    @cached_property
    def _names_no_relation(self) -> bool:
        return self.asking.says_nothing_but(it[:2] for it in self.topics.values())

    def _for(self, choice: int) -> Grounds | None:
        if not (cited := self._support(choice)):
            return None
        lead, said = cited[0], self._said(cited[0])
        if self._rival and not self._on(choice, self._rival.route):
            return Grounds(f", but the graph says {said}, and {self._unsaid(choice, self._rival)}", lead.edges)
        if lead.loose and not (lead.backward or lead.contrary):
            return Grounds(f", but the graph gives only a loose link: {said}", lead.edges)
        if lead.loose or (self.asking.denies and lead.fit == NAMED and not lead.contrary):
            return Grounds(f", although the graph says {said}", lead.edges)
        if self._wrong and all(self._on(at, tie.route) for at in self._wrong for tie in cited):
            return Grounds(f": the graph says {said}, as it does of the other choices", lead.edges)
        edges = [edge for tie in cited for edge in tie.edges]
        return Grounds(f": the graph says {', and '.join(map(self._said, cited))}", edges)

    def _against(self, choice: int) -> Grounds | None:
        if self._rival and (tie := self._on(choice, self._rival.route)):
            return Grounds(f", although the graph says {self._said(tie)}", tie.edges)
        support = [] if self._rival else self._answers_support
        direct = [it for it in self._ties[choice] if len(it.edges) == 1]
        if shared := next(filter(None, (self._on(choice, it.route) for it in support)), None):
            if lacking := next((it for it in support if not self._touches(choice, it.route.topic)), None):
                return Grounds(
                    f": the graph also says {self._said(shared)}, but {self._no_link(lacking)}", shared.edges
                )
            return Grounds(f", but the graph does not rule it out: it also says {self._said(shared)}", shared.edges)
        contrary = (it for it in direct if it.contrary and not any(self._on(at, it.route) for at in self.right))
        if not self.asking.contrasts and (tie := next(contrary, None)):
            return Grounds(f": the graph says {self._said(tie)}", tie.edges)
        if not support:
            joint = ":" if direct and direct[0].backward else ", although"
            return Grounds(f"{joint} the graph says {self._said(direct[0])}", direct[0].edges) if direct else None
        lead = support[0]
        if tie := next((it for it in direct if self._is_same(it.route.topic, lead.route.topic)), None):
            both = [*tie.edges, *lead.edges]
            return Grounds(f": the graph says {self._said(tie)}, whereas {self._said(lead)}", both)
        if lead.route.topic in self.nodes[choice]:
            return Grounds(f": the graph says {self._said(lead)}", lead.edges)
        if edge := direct[0].edges[0] if direct else self.finder.elsewhere(self.nodes[choice], lead):
            return Grounds(f": the graph says {self._clause(edge)}, but {self._no_link(lead)}", [edge])
        return Grounds(f", and the graph {self._no_link(lead)}")

    def _under_denial(self, choice: int, denied: Tie) -> Grounds:
        tie = self._on(choice, denied.route)
        if choice not in self.right:
            if tie:
                return Grounds(f": {_ASKS_WHAT_IS_NOT} {self._said(tie)}", tie.edges)
            return Grounds(f", although the graph {self._unsaid(choice, denied)}")
        if tie:
            return Grounds(f", although the graph says {self._said(tie)}", tie.edges)
        near = (it.edges[0] for it in self._ties[choice] if it.route.topic == denied.route.topic and not it.edges[1:])
        if edge := next(near, None) or self.finder.elsewhere(self.nodes[choice], denied):
            return Grounds(f": the graph says {self._clause(edge)}, and {self._unsaid(choice, denied)}", [edge])
        return Grounds(f": the graph {self._unsaid(choice, denied)}")

    @cached_property
    def _ties(self) -> list[list[Tie]]:
        return self.finder.ties(self.nodes)

    @cached_property
    def _wrong(self) -> list[int]:
        return [choice for choice in range(len(self.nodes)) if choice not in self.right]

    @cached_property
    def _answers_support(self) -> list[Tie]:
        """The ties that the other choices are held against."""
        found = [cited for choice in sorted(self.right) if (cited := self._support(choice)) and not cited[0].loose]
        return max(found, key=lambda cited: cited[0].strength, default=[])

    @cached_property
    def _denied(self) -> Tie | None:
        """In a "which is not" question, a tie of the kind that the answer should lack."""
        if not self.asking.denies or any(it.contrary and it.fit for at in self.right for it in self._ties[at]):
            return None

        def holders(tie: Tie) -> int:
            return sum(bool(self._on(choice, tie.route)) for choice in self._wrong)

        found = [it for own in self._ties for it in own if not it.contrary and not it.loose]
        found = [it for it in found if it.fit == NAMED or 2 * holders(it) > len(self._wrong)]
        return max(found, key=lambda it: (it.fit == NAMED, holders(it), it.strength), default=None)

    @cached_property
    def _rival(self) -> Tie | None:
        """A wrong choice's tie that is just what the question names, where the answer's is something else."""
        own = [it for choice in self.right for it in self._ties[choice]]
        named = (it for choice in self._wrong for it in self._ties[choice] if it.fit == NAMED)
        if not own or not self.finder.has_few_topics or any(it.fit for it in own):
            return None
        topic = max(own, key=lambda it: it.strength).route.topic
        return max((it for it in named if it.route.topic == topic), key=lambda it: it.strength, default=None)

    def _support(self, choice: int) -> list[Tie]:
        """The strongest tie and, if another concept of the question has one that tells choices apart, that too."""
        if not (ties := sorted(self._ties[choice], key=lambda it: it.loose)):
            return []
        first, *others = ties
        sharing = [at for at in self._wrong if self._on(at, first.route)]
        for tie in others if not first.loose else ():
            is_apart = not self.topics[tie.route.topic].overlaps(self.topics[first.route.topic])
            tells = (tie.fit == NAMED and not tie.loose) or not all(
                self._touches(at, tie.route.topic) for at in sharing
            )
            if is_apart and tells and len(tie.edges) == 1 and not (tie.contrary and tie.loose):
                return [first, tie]
        return [first]

    def _on(self, choice: int, route: Route) -> Tie | None:
        alike = (it for it in self._ties[choice] if it.route.steps == route.steps)
        return next((it for it in alike if self._is_same(it.route.topic, route.topic)), None)

    def _is_same(self, topic: int, other: int) -> bool:
        """Whether the same words of the question name both, as with the nodes "human" and "humans"."""
        return self.topics[topic][:2] == self.topics[other][:2]

    def _touches(self, choice: int, topic: int) -> bool:
        return topic in self.nodes[choice] or any(
            self._is_same(it.route.topic, topic) and not it.edges[1:] for it in self._ties[choice]
        )

    def _no_link(self, like: Tie) -> str:
        topic = self.graph.names[like.route.topic]
        if len(like.edges) == 1:
            return f'has no fact that links this choice to "{topic}"'
        return f'does not lead from "{topic}" to this choice as it does to the answer'

    def _unsaid(self, choice: int, like: Tie) -> str:
        topic, (step, *further) = self.graph.names[like.route.topic], like.route.steps
        if further:
            return f'does not lead from "{topic}" to this choice in the way that is asked'
        name = self.graph.names[self.nodes[choice][0]]
        head, tail = (name, topic) if step % 2 else (topic, name)
        return f"does not say that {clause(head, self.graph.walker.relations[step // 2], tail)}"

    def _said(self, tie: Tie) -> str:
        edges = tie.edges
        if len(edges) > 1 and edges[0].head == edges[1].tail:
            edges = edges[::-1]  # So that each clause goes on from the end of the last.
        if len(edges) > 2 and len(tie.route.steps) == 1:
            ends = Edge(edges[0].head, edges[0].relation, edges[-1].tail)
            return f"{self._clause(ends)}, by way of {', '.join(self.graph.names[it.tail] for it in edges[:-1])}"
        words = self._clause(edges[0])
        for edge in edges[1:]:
            following, head = self._clause(edge), self.graph.names[edge.head]
            goes_on = words.endswith(f" {head}") and following.startswith(f"{head} ")
            words += f", which{following.removeprefix(head)}" if goes_on else f", and {following}"
        return words

    def _clause(self, edge: Edge) -> str:
        names = self.graph.names[edge.head], self.graph.walker.relations[edge.relation], self.graph.names[edge.tail]
        own = self.graph.sentence(*names)
        return f'"{" ".join(own.split()).rstrip(".")}"' if own else clause(*names)
