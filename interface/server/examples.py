"""The questions that the page offers. Each is written from a fact, and kept only if the model gets it right."""

import random
import re
from collections.abc import Iterable, Iterator
from itertools import chain, islice, product
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from tellapart.data_builders.questions.reader import OpenQuestion
from tellapart.data_builders.questions.records import Question
from tellapart.evaluation.open_scores import judge_open
from tellapart.graphs.knowledge_graph import KnowledgeGraph
from tellapart.graphs.linking.english import is_ordinary
from tellapart.graphs.literals import ValueType
from tellapart.graphs.querying.predicates import inflect, name_words, plural, stated_by
from tellapart.graphs.viewing.browsing import stated_kinds
from tellapart.inference.base_answerer import BaseAnswerer

_EXAMPLES, _CHOICES, _MOST_ANSWERS = 4, 4, 8
_FACTS_SAMPLED, _RELATIONS, _TURNS, _MOST_TRIED = 200_000, 30, 12, 20
_TYPICAL = 0.6  # The share of a relation's ends that have a kind, from which a question may name it.
_TYPED_NAME = re.compile(r"[^\W\d][\w .'&-]{0,27}")
_FULL_NAME = re.compile(r"[A-Z][^\W\d]+ [A-Z][^\W\d]+")
# "Invoice 35" tells a visitor little, and "What audits X?" may well need "who".
_STILTED = re.compile(r"\d|^What (?!is |does |did )")


class Example(NamedTuple):
    """`key` has the right choice, or all the answers of an open question. `about` is its relation or kind."""

    question: Question
    key: tuple[str, ...]
    about: str


def find_examples(answerer: BaseAnswerer) -> list[Example]:
    """Open questions come first, if the model takes them."""
    graph, found = answerer.graph, list[Example]()
    if answerer.takes_open:
        _add_right(answerer, _counting(graph), found, 1)
        _add_right(answerer, _from_facts(graph, True), found, _EXAMPLES - 1)
    _add_right(answerer, _from_facts(graph, False), found, _EXAMPLES)
    return found


def _add_right(answerer: BaseAnswerer, written: Iterable[Example], found: list[Example], until: int) -> None:
    """A relation comes twice only where the others have run out."""
    candidates = sorted(written, key=lambda it: bool(_STILTED.search(it.question.question + it.key[0])))
    fresh = (it for it in candidates if all(it.about != other.about for other in found))
    tried = {it.question.question for it in found}
    for example in chain(islice(fresh, _MOST_TRIED), candidates):
        if len(found) < until and len(tried) < _MOST_TRIED + _EXAMPLES * 2 and example.question.question not in tried:
            tried.add(example.question.question)
            found += [example] * _is_right(answerer, example)


def _is_right(answerer: BaseAnswerer, example: Example) -> bool:
    (result,) = answerer.answer([asked := example.question], evidence=False)
    if asked.choices:
        return result["answer"] in example.key and not result["doubts"]
    judged = judge_open(answerer.graph, OpenQuestion(asked.id, asked.question, example.key), result)
    return judged["verdict"] == "right" and not result["doubts"]


def _counting(graph: KnowledgeGraph) -> Iterator[Example]:
    kinds = [it for it in stated_kinds(graph, 12)[0] if it.members > 1 and it.name.replace(" ", "").isalpha()]
    for kind in sorted(kinds, key=lambda it: -len(it.relations))[:3]:
        yield Example(Question("", f"How many {plural(kind.name)} are there?", ()), (str(kind.members),), kind.name)


def _from_facts(graph: KnowledgeGraph, is_open: bool) -> Iterator[Example]:
    """The relations take turns, those between things first, since people seldom ask for a code or a postal address."""
    sample, chance, counts = graph.walker.sample(_FACTS_SAMPLED), random.Random(is_open), graph.walker.relation_counts
    relations = np.unique(sample.steps // 2).tolist()
    relations.sort(key=lambda it: (graph.values.type(it) != ValueType.THING, -counts[it]))
    for turn, relation in product(range(_TURNS), relations[:_RELATIONS]):
        own = sample.steps == (step := 2 * relation + (turn + relation) % 2)
        if own.any():
            # A higher number is better connected, and so better known. It would have too many answers to list, though.
            topic = int(max(chance.choices(sample.nodes[own], k=1 if is_open else 6)))
            if example := _example(graph, topic, step, np.unique(sample.neighbours[own]), is_open, chance):
                yield example


def _example(
    graph: KnowledgeGraph, topic: int, step: int, others: NDArray[Any], is_open: bool, chance: random.Random
) -> Example | None:
    """`others` are the nodes at the end of any such step."""
    name, relation, ends = graph.names[topic], graph.walker.relations[step // 2], graph.walker.neighbours(topic, step)
    # Nobody starts a question from a cell's value, nor types a code or a name with brackets.
    is_typed = _TYPED_NAME.fullmatch(name) and [it for it in graph.nodes(name) if not graph.values.types[it]] == [topic]
    if not is_typed or (is_open and len(ends) > _MOST_ANSWERS):
        return None
    key, choices = [graph.names[it] for it in ends.tolist()], list[str]()
    if not is_open:
        # What the topic has by another relation is the hardest to tell from the answer.
        near = np.intersect1d(others, graph.walker.neighbours(topic))[:_CHOICES].tolist()
        wrong = (graph.names[it] for it in [*near, *chance.choices(others.tolist(), k=_CHOICES * 3)])
        choices = [key[0], *dict.fromkeys(it for it in wrong if it not in {name, *key})][:_CHOICES]
        key, choices = key[:1], chance.sample(choices, len(choices))
    kinds = (it for it in graph.kinds.of(int(ends[0])) if graph.kinds.is_stated(it))
    kind = next((graph.kinds.names[it] for it in kinds if graph.kinds.holds(others, it).mean() > _TYPICAL), "")
    alike = [graph.names[it] for it in chance.choices(others.tolist(), k=12)]
    is_person = all(map(_FULL_NAME.fullmatch, alike)) and not all(map(is_ordinary, " ".join(alike).lower().split()))
    which = f"Which {kind}" if kind else "Who" if is_person else "Which of these" if choices else "What"
    which = "When" if graph.values.types[ends[0]] == ValueType.DATE else which
    text = _worded(relation, name, step % 2 == 0, which)
    return Example(Question("", text, tuple(choices)), tuple(key), relation) if text and len(choices) != 1 else None


def _worded(relation: str, topic: str, is_head: bool, which: str) -> str | None:
    """The plainest question in the relation's own words, or None where English has no plain one."""
    said = stated_by(relation)[0]
    asks_subject, (first, *rest) = is_head == said.inverse, said.words.split()
    what = "What" if which == "Which of these" else which
    if said.form == "noun":
        # Nobody asks "Which track has the album X?". An id or a name is in the question, and "bytes" has no singular.
        last = said.words.split()[-1]
        if asks_subject or last in ("id", "name") or last not in name_words(relation):
            return None
        return f"{'What' if said.words in what or what == 'When' else what} is the {said.words} of {topic}?"
    if which == "When":
        return f"When was {topic} {first}?" if said.form == "copula" and len(rest) == 1 else None
    if said.form == "copula":
        return f"{which} is {said.words} {topic}?" if asks_subject else f"{what} is {topic} {said.words}?"
    if asks_subject:
        return f"{which} {' '.join([inflect(first, 'VBD' if said.past else 'VBZ'), *rest])} {topic}?"
    return f"{what} {'did' if said.past else 'does'} {topic} {said.words}?"
