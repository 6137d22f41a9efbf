"""What the Ask tab shows."""

from collections.abc import Collection
from typing import NamedTuple

from tellapart.data_builders.questions.reader import typed_question
from tellapart.data_builders.questions.records import Question
from tellapart.inference.evidence import Triple
from tellapart.inference.results import Option
from tellapart.report.page import answer_context
from tellapart.server import limits
from tellapart.server.rendering import fragment
from tellapart.server.served_model import ServedModel
from tellapart.storage.errors import InputError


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
