"""The routes for programs."""

import asyncio
import json
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from typing import Annotated, Any

from fastapi import FastAPI, Query, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import HTMLResponse
from pydantic import BaseModel, ConfigDict, Field, StringConstraints, TypeAdapter, ValidationError

from tellapart.data_builders.questions.reader import typed_question
from tellapart.data_builders.questions.records import Question
from tellapart.graphs.viewing.lookup import UnknownName, look_up
from tellapart.server import limits
from tellapart.server.queueing import Busy, ModelQueue
from tellapart.server.rendering import render
from tellapart.server.served_model import Options, ServedModel
from tellapart.storage.errors import InputError
from tellapart.storage.limits import MAX_CHOICES

_Text = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=limits.TEXT_CHARACTERS)]


class Asked(BaseModel):
    """One question."""

    model_config = ConfigDict(extra="forbid", strict=True, title="Question")

    question: _Text = Field(description="The question.")
    choices: list[_Text] | None = Field(
        None, max_length=MAX_CHOICES, description="Two or more. A model from `tellapart learn` can do without."
    )
    context: str = Field("", max_length=limits.CONTEXT_CHARACTERS, description="A passage that goes with it.")
    evidence: bool = Field(True, description="False leaves the evidence out, which is several times faster.")
    explain: bool = Field(False, description="True adds a reason for each choice.")


class BadField(InputError):
    def __init__(self, field: str, problem: str) -> None:
        super().__init__(f"{field}: {problem}")
        self.field, self.problem = field, problem


_ASKED_LIST = TypeAdapter(list[Asked])
_REFUSALS: dict[int | str, dict[str, Any]] = {
    422: {"description": "Bad input. `detail` says what is wrong, and `field` where."},
    503: {"description": f"{limits.QUESTIONS_WAITING:,} questions are waiting already. Try again."},
}


def read_body(body: bytes, served: ServedModel) -> tuple[list[tuple[Question, Options]], bool]:
    """The questions, and whether they came as a list."""
    is_list = (body := body.removeprefix(b"\xef\xbb\xbf")).lstrip().startswith(b"[")
    try:
        asked = _ASKED_LIST.validate_json(body) if is_list else [Asked.model_validate_json(body)]
    except ValidationError as error:
        raise _first_fault(error.errors()) from error
    pairs = []
    for at, it in enumerate(asked):
        place, typed = f"[{at}]." * is_list, it.model_dump(include={"question", "choices", "context"})
        try:
            pairs.append((served.check(typed_question(typed, "The question")), Options(it.evidence, it.explain)))
        except InputError as error:
            field = "question" if "the question is empty" in str(error) else "choices"
            raise BadField(place + field, str(error).removeprefix("The question: ")) from error
    return pairs, is_list


def add_api(app: FastAPI, served: ServedModel, queue: ModelQueue) -> None:
    schema, examples = Asked.model_json_schema(), [_as_sent(it.question) for it in served.examples]
    listed = {"type": "array", "items": schema, "maxItems": limits.QUESTIONS_IN_A_REQUEST}
    content = {"schema": {"oneOf": [schema, listed]}} | ({"example": examples[0]} if examples else {})
    too_large = f"The body is over {limits.BODY_BYTES:,} bytes, or has over {limits.QUESTIONS_IN_A_REQUEST} questions."

    # The body is read by hand: FastAPI would report a fault once for each side of "a question or a list".
    @app.post(
        "/v1/answer",
        openapi_extra={"requestBody": {"required": True, "content": {"application/json": content}}},
        response_description="What the pipeline returns: one result for a question, and a list for a list. Without "
        "choices, a result has `answers`, and its `reading` and `sparql` say how the question was understood. If it is "
        "`declined`, `not_understood` lists the words at fault, and `suggestions` has a `text` and a `question` for "
        "each thing that may have been meant.",
        responses={413: {"description": too_large}} | _REFUSALS,
    )
    async def answer(request: Request) -> Response:
        """Answer a question, or a list of them."""
        asked, is_list = read_body(await request.body(), served)
        if len(asked) > limits.QUESTIONS_IN_A_REQUEST:
            limit = (
                f"{len(asked):,} questions are over the limit of {limits.QUESTIONS_IN_A_REQUEST}. Send fewer at once."
            )
            return json_response({"detail": f"body: {limit}", "field": "body"}, 413)
        results = [await asyncio.wrap_future(future) for future in queue.ask(asked)]
        return json_response(results if is_list else results[0])

    @app.get(
        "/v1/facts",
        response_description="`facts` has a head, relation, tail and source for each fact. `nodes` describes the "
        "nodes that have this name.",
        responses={404: {"description": "No node has this name. `suggestions` has the nearest names."}} | _REFUSALS,
    )
    async def facts(name: Annotated[_Text, Query(description="A node's name or alias, in any case.")]) -> Response:
        """List what the graph says about a node."""
        entries = [asdict(it) for it in await queue.call(lambda: look_up(served.graph, name))]
        nodes = [{key: it[key] for key in ("name", "aliases", "definition")} for it in entries]
        return json_response({"nodes": nodes, "facts": [fact for it in entries for fact in it["facts"]]})

    @app.head("/health", include_in_schema=False)  # Monitors often ask this way.
    @app.get("/health", response_description="`status` is `ok`, and `waiting` counts the questions in the queue.")
    async def health() -> Response:
        """Say that the model is loaded. This needs no token."""
        return json_response({"status": "ok", "waiting": len(queue)})

    @app.get("/docs", include_in_schema=False)
    async def docs(request: Request) -> Response:
        """FastAPI's own page would load its scripts from another host."""
        body = json.dumps(examples[0] if examples else {"question": "...", "choices": ["...", "..."]})
        return HTMLResponse(render("docs.html", api=app.openapi(), url=str(request.base_url), body=body))

    for kind in (InputError, Busy, RequestValidationError):
        app.add_exception_handler(kind, _refusal)


def json_response(value: Any, status: int = 200, headers: Mapping[str, str] | None = None) -> Response:
    return Response(json.dumps(value), status, headers, "application/json")


async def _refusal(_: Request, error: Exception) -> Response:
    if isinstance(error, Busy):
        return json_response({"detail": str(error)}, 503, {"Retry-After": "1"})
    if isinstance(error, UnknownName):
        return json_response({"detail": f"name: {error}", "field": "name", "suggestions": error.suggestions}, 404)
    if isinstance(error, RequestValidationError):
        error = _first_fault([it | {"loc": it["loc"][1:]} for it in error.errors()])
    return json_response({"detail": str(error), "field": error.field if isinstance(error, BadField) else "body"}, 422)


def _first_fault(faults: Sequence[Mapping[str, Any]]) -> BadField:
    fault = min(faults, key=lambda it: it["type"] == "extra_forbidden")
    field = "".join(f"[{it}]" if isinstance(it, int) else f".{it}" for it in fault["loc"]).lstrip(".")
    if fault["type"] == "extra_forbidden":
        return BadField(field[:100], f"No such field. The fields are {', '.join(Asked.model_fields)}.")
    return BadField(field or "body", f"{fault['msg']}.")


def _as_sent(question: Question) -> dict[str, Any]:
    return {"question": question.question} | ({"choices": list(question.choices)} if question.choices else {})
