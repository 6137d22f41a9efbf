"""What the Ask and Explore tabs show."""

from collections import defaultdict
from collections.abc import Collection
from typing import NamedTuple

from tellapart.data_builders.questions.reader import typed_question
from tellapart.data_builders.questions.records import Question
from tellapart.graphs.knowledge_graph import KnowledgeGraph
from tellapart.graphs.viewing.lookup import NodeEntry, UnknownName, look_up
from tellapart.inference.evidence import Triple
from tellapart.inference.results import Option
from tellapart.report.page import answer_context
from tellapart.server import limits
from tellapart.server.rendering import fragment
from tellapart.server.served_model import ServedModel
from tellapart.storage.errors import InputError

_STARTING_POINTS = 12


class Visit(NamedTuple):
    """What one visitor has been shown. Facts stay in the list, in their order, while others are unticked."""

    question: Question
    facts: tuple[Triple, ...] = ()
    first: Option | None = None  # The answer with every fact.


def read_form(served: ServedModel, question: str, choices: str) -> Question:
    listed = [line.strip() for line in choices.splitlines() if line.strip()]
    if not question.strip():
        raise InputError("Type a question, or pick one of the examples.")
    if max(map(len, [question, *listed])) > limits.TEXT_CHARACTERS:
        raise InputError(f"A question or a choice may have at most {limits.TEXT_CHARACTERS:,} characters. Shorten it.")
    if len(listed) == 1 or not (listed or served.takes_open):
        raise InputError(f"Give two or more choices, one on each line{', or none at all' * served.takes_open}.")
    return typed_question({"question": question, "choices": listed}, "The question")


def show_answer(served: ServedModel, visit: Visit, unticked: Collection[int] = ()) -> tuple[str, Visit]:
    removed = [fact for at, fact in enumerate(visit.facts) if at in unticked]
    result = served.answerer.answer_without(visit.question, removed)
    context = answer_context(served.graph, result, visit.facts, removed)
    visit = Visit(visit.question, tuple(context["facts"]), visit.first if removed else result.best)
    return fragment("answer.html", is_live=True, first=visit.first, **context), visit


def show_node(graph: KnowledgeGraph, name: str) -> str:
    """Without a name, the best connected nodes, which have the highest numbers."""
    if not name.strip():
        numbers = range(len(graph.names))[::-1][:_STARTING_POINTS]
        names = list(dict.fromkeys(graph.names[it] for it in numbers))
        return fragment("names.html", missing="", lead="Or start at one of the best connected nodes:", names=names)
    try:
        entries = look_up(graph, name[: limits.TEXT_CHARACTERS])
    except UnknownName as error:
        lead = "The nearest names are:" if error.suggestions else "No name is close to it."
        return fragment("names.html", missing=name, lead=lead, names=error.suggestions)
    return fragment("node.html", nodes=[(entry, _by_relation(entry)) for entry in entries])


def _by_relation(entry: NodeEntry) -> dict[tuple[str, bool], list[dict[str, str]]]:
    """The keys are a relation, and whether the node is its head."""
    groups = defaultdict(list)
    for fact, sentence in zip(entry.facts, entry.sentences, strict=True):
        is_head = fact["head"] == entry.name
        neighbour = fact["tail"] if is_head else fact["head"]
        groups[fact["relation"], is_head].append({"name": neighbour, "source": fact["source"], "sentence": sentence})
    return groups
