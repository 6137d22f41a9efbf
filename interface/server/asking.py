"""The Ask tab's answer."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from typing import NamedTuple

from tellapart.data_builders.questions.open_questions import typed_question
from tellapart.data_builders.questions.records import Question
from tellapart.graphs.knowledge_graph import KnowledgeGraph
from tellapart.graphs.linking.topics import find_topics
from tellapart.inference.evidence import Triple
from tellapart.inference.omitting import answer_without
from tellapart.report.captions import other_notes
from tellapart.report.fact_map import facts_behind, map_answer
from tellapart.server import limits
from tellapart.server.rendering import fragment
from tellapart.server.served_model import ServedModel
from tellapart.storage.errors import InputError


@dataclass(frozen=True)
class Visit:
    """What one visitor has been shown. Facts stay in the list, in their order, while others are unticked."""

    question: Question
    facts: tuple[Triple, ...] = ()
    first: tuple[str | None, float] | None = None  # The answer and its probability, with every fact.


class _Piece(NamedTuple):
    text: str
    node: str = ""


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
    graph, question = served.graph, visit.question
    removed = [fact for at, fact in enumerate(visit.facts) if at in unticked]
    answered = answer_without(served.answerer, graph, question, removed)
    evidence, roles = answered.get("evidence", {}), facts_behind(answered)
    if question.choices:
        ranked = list(zip(question.choices, answered["probabilities"], strict=True))
        best, topics = answered["prediction"], evidence["concepts"]["question"]
    else:
        ranked, best, topics = [(it["name"], it["probability"]) for it in answered["answers"]], 0, answered["topics"]
    probability = ranked[best][1] if ranked else 0.0
    visit = Visit(
        question, tuple(dict.fromkeys([*visit.facts, *roles])), visit.first or (answered["answer"], probability)
    )
    weighed = [*evidence.get("facts", ()), *evidence.get("facts_against", ())]
    worths = {(it["head"], it["relation"], it["tail"]): it["worth"] for it in weighed}
    facts = [
        {"text": graph.word(*it), "source": graph.source(*it), "worth": worths.get(it), "removed": it in removed}
        for it in visit.facts
    ]
    html = fragment(
        "answer.html",
        answered=answered,
        pieces=_marked(graph, question.question, topics, served.takes_open),
        is_open=not question.choices,
        ranked=ranked,
        best=best,
        probability=probability,
        note=other_notes(answered),
        explanation=evidence.get("explanation"),
        facts=facts,
        removed=len(removed),
        first=visit.first,
        fact_map=map_answer(answered, visit.facts, removed),
    )
    return html, visit


def _marked(graph: KnowledgeGraph, text: str, nodes: Collection[str], by_topics: bool) -> list[_Piece]:
    """The question, cut at the words that link to `nodes`. Of links that overlap, the longest is marked."""
    spans: Iterable[tuple[int, int, str]]
    if by_topics:
        spans = ((it.start, it.end, graph.names[it.nodes[0]]) for it in find_topics(graph, [text])[0])
    else:
        spans = ((it.start, it.end, it.node) for it in graph.linker.find([text])[0])
    pieces, done = [], 0
    for start, end, node in sorted(spans, key=lambda it: (it[0], -it[1])):
        if start >= done and node in nodes:
            pieces += [_Piece(text[done:start]), _Piece(text[start:end], node)]
            done = end
    return [*pieces, _Piece(text[done:])]
