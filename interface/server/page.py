"""The page's three tabs. Gradio lays out the inputs, and `rendering` writes all that holds users' text."""

import asyncio
import logging
from collections.abc import AsyncIterator, Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import gradio as gr

from tellapart.server import limits
from tellapart.server.asking import Visit, read_form, show_answer, show_node
from tellapart.server.question_files import Marked, mark, read_upload, show_scores
from tellapart.server.queueing import Busy, ModelQueue
from tellapart.server.rendering import fragment, message, render
from tellapart.server.served_model import ServedModel
from tellapart.storage.errors import InputError

logger = logging.getLogger(__name__)

# Gradio's themes name web fonts unless they are given others.
THEME = gr.themes.Default(
    primary_hue="blue", font=["system-ui", "sans-serif"], font_mono=["ui-monospace", "monospace"]
).set(
    block_info_text_color="*block_title_text_color",
    button_primary_background_fill="*primary_600",
    button_primary_background_fill_hover="*primary_700",
)
_EVENT: dict[str, Any] = {"show_progress": "hidden", "api_visibility": "private", "trigger_mode": "always_last"}
_QUESTIONS_AT_A_TIME = 32  # Of a file. Other visitors get their turn in between.
_UPLOADS_KEPT = 600  # seconds


def make_page(served: ServedModel, queue: ModelQueue) -> gr.Blocks:
    blocks = gr.Blocks(title="tellapart", analytics_enabled=False, delete_cache=(_UPLOADS_KEPT, _UPLOADS_KEPT))
    with blocks:
        _html(fragment("header.html", served=served, graph=served.graph.manifest))
        with gr.Tabs() as tabs:
            with gr.Tab("Ask", id="ask"):
                answer = _ask_tab(served, queue)
            with gr.Tab("Explore", id="explore"):
                _explore_tab(served, queue, answer, tabs)
            with gr.Tab("A file of questions", id="file"):
                _file_tab(served, queue)
    return blocks.queue(max_size=limits.QUESTIONS_WAITING, default_concurrency_limit=8, api_open=False)


def _ask_tab(served: ServedModel, queue: ModelQueue) -> gr.HTML:
    def typed(number: int) -> tuple[str, str]:
        example = served.examples[number]
        return example.question, "\n".join(example.choices)

    first, visit = typed(0) if served.examples else ("", ""), gr.State()
    with gr.Row(equal_height=False):
        with gr.Column(scale=2, min_width=280):
            question = gr.Textbox(first[0], label="Question", max_lines=5)
            hint = "One on each line." + " Leave it empty to let the graph find the answer." * served.takes_open
            choices = gr.Textbox(first[1], label="Choices", info=hint, lines=4)
            button = gr.Button("Ask", variant="primary", elem_id="ask")
            examples = _html(fragment("examples.html", examples=served.examples), "examples")
        with gr.Column(scale=3, min_width=280):
            status = _html("", "ask-status")
            answer = _html(fragment("welcome.html"), "answer")

    async def ask(text: str, lines: str) -> AsyncIterator[Any]:
        yield message("Linking the question to the graph, and weighing the facts…", is_work=True), gr.skip(), gr.skip()
        yield await _shown(
            queue, lambda: show_answer(served, Visit(read_form(served, text or "", lines or ""))), "", None
        )

    async def untick(shown: Visit | None, event: gr.EventData) -> AsyncIterator[Any]:
        if shown is None:
            yield message("The server has forgotten this question. Ask it again."), gr.skip(), gr.skip()
            return
        yield message("Working the answer out again…", is_work=True), gr.skip(), gr.skip()
        yield await _shown(queue, lambda: show_answer(served, shown, event.unticked), gr.skip(), gr.skip())

    def pick(event: gr.EventData) -> tuple[str, str]:
        return typed(int(event.example))

    form, outputs = [question, choices], [status, answer, visit]
    gr.on([button.click, question.submit, choices.submit], ask, form, outputs, **_EVENT)
    examples.select(pick, None, form, **_EVENT).then(ask, form, outputs, **_EVENT)
    answer.input(untick, visit, outputs, **_EVENT)
    return answer


def _explore_tab(served: ServedModel, queue: ModelQueue, answer: gr.HTML, tabs: gr.Tabs) -> None:
    with gr.Row(equal_height=True):
        name = gr.Textbox(
            label="Name of a node", placeholder="A node's name, or a part of it", max_lines=1, scale=5, container=False
        )
        button = gr.Button("Search", variant="primary", min_width=90)
    status, node = _html("", "explore-status"), _html(show_node(served.graph, ""), "node")

    async def search(text: str) -> AsyncIterator[Any]:
        yield message("Searching the graph…", is_work=True), gr.skip()
        yield await _shown(queue, lambda: [show_node(served.graph, text or "")], gr.skip())

    def go_on(event: gr.EventData) -> tuple[str, gr.Tabs]:
        return str(event.node), gr.Tabs(selected="explore")

    gr.on([button.click, name.submit], search, name, [status, node], **_EVENT)
    gr.on([node.select, answer.select], go_on, None, [name, tabs], **_EVENT).then(
        search, name, [status, node], **_EVENT
    )


def _file_tab(served: ServedModel, queue: ModelQueue) -> None:
    _html(fragment("file_help.html", limits=limits))
    is_open = gr.Checkbox(label="The questions have no choices", container=False, visible=served.takes_open)
    upload = gr.UploadButton("Choose a file of questions", variant="primary", elem_id="upload")
    scores = _html("", "scores")

    async def answer_file(uploaded: str, ticked: bool) -> AsyncIterator[str]:
        path, marked = Path(uploaded), list[Marked]()
        yield message(f"Reading {path.name}…", is_work=True)
        try:
            questions, warnings = await asyncio.to_thread(read_upload, served, path, ticked and served.takes_open)
            for start in range(0, len(questions), _QUESTIONS_AT_A_TIME):
                yield fragment("progress.html", name=path.name, done=start, count=len(questions))
                marked += await queue.call(partial(mark, served, questions[start : start + _QUESTIONS_AT_A_TIME]))
            yield show_scores(path.name, marked, warnings)
        except Exception as error:
            yield _fault(error)

    upload.upload(answer_file, [upload, is_open], scores, **_EVENT)


def _html(value: str, name: str | None = None) -> gr.HTML:
    return gr.HTML(value, elem_id=name, elem_classes="shown", apply_default_css=False, js_on_load=render("page.js"))


async def _shown(queue: ModelQueue, function: Callable[[], Sequence[Any]], *on_fault: Any) -> tuple[Any, ...]:
    """The status, and then the outputs of `function`."""
    try:
        return "", *await queue.call(function)
    except Exception as error:
        return _fault(error), *on_fault


def _fault(error: Exception) -> str:
    """Gradio's own messages of error are read as HTML, so ours go into the page."""
    if isinstance(error, InputError | Busy):
        return message(str(error))
    logger.error(f"The page met an unexpected {type(error).__name__}: {error}", exc_info=error)
    return message("Something went wrong on the server. Its log says what.")
