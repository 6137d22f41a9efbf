"""The page's three tabs. Gradio lays out the inputs, and `rendering` writes all that holds users' text.

A question or a node is shown by going to its address, after the `#`. router.js sends that here as an event.
"""

import asyncio
import logging
from collections.abc import AsyncIterator, Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any
from urllib.parse import parse_qsl

import gradio as gr

from tellapart.server import limits
from tellapart.server.asking import Visit, read_form, show_answer
from tellapart.server.exploring import Explorer
from tellapart.server.question_files import Uploads, mark, read_upload, show_scores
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
_QUESTIONS_AT_A_TIME = 16  # Of a file. Other visitors get their turn in between, and so does Stop.
_UPLOADS_KEPT = 600  # seconds


def make_page(served: ServedModel, queue: ModelQueue) -> gr.Blocks:
    blocks = gr.Blocks(title="tellapart", analytics_enabled=False, delete_cache=(_UPLOADS_KEPT, _UPLOADS_KEPT))
    with blocks:
        router = _html(fragment("header.html", served=served, graph=served.graph.manifest), "header", "router.js")
        with gr.Tabs(overflow_behavior="wrap"):
            with gr.Tab("Ask", id="ask"):
                _ask_tab(served, queue, router)
            with gr.Tab("Explore", id="explore"):
                _explore_tab(served, queue, router)
            with gr.Tab("A file of questions", id="file"):
                _file_tab(served, queue)
        blocks.load(js="() => tellapart.follow()")
    return blocks.queue(max_size=limits.QUESTIONS_WAITING, default_concurrency_limit=8, api_open=False)


def _ask_tab(served: ServedModel, queue: ModelQueue, router: gr.HTML) -> None:
    examples, visit = [it.question for it in served.examples], gr.State()
    first = (examples[0].question, "\n".join(examples[0].choices)) if examples else ("", "")
    with gr.Row(equal_height=False):
        with gr.Column(scale=2, min_width=280):
            question = gr.Textbox(first[0], label="Question", max_lines=5, interactive=True, elem_id="question")
            hint = "One on each line." + " Leave it empty to let the graph find the answer." * served.takes_open
            choices = gr.Textbox(
                first[1],
                label="Choices",
                info=hint,
                lines=4 - 2 * served.takes_open,
                interactive=True,
                elem_id="choices",
            )
            button = gr.Button("Ask", variant="primary", elem_id="ask")
            status = _html("", "ask-status")
            _html(fragment("examples.html", examples=examples), "examples")
        with gr.Column(scale=3, min_width=280):
            answer = _html(welcome := fragment("welcome.html", has_examples=bool(examples)), "answer")

    async def ask(event: gr.EventData) -> AsyncIterator[Any]:
        if "question" not in (address := _address(event)):
            yield "", welcome, None
            return
        yield message("Linking the question to the graph, and weighing the facts…", is_work=True), gr.skip(), gr.skip()
        form = address["question"], address.get("choices", "")
        yield await _shown(queue, lambda: show_answer(served, Visit(read_form(served, *form))), "", None)

    async def untick(shown: Visit | None, event: gr.EventData) -> AsyncIterator[Any]:
        if shown is None:
            yield message("The server has forgotten this question. Ask it again."), gr.skip(), gr.skip()
            return
        yield message("Working the answer out again…", is_work=True), gr.skip(), gr.skip()
        yield await _shown(queue, lambda: show_answer(served, shown, event.unticked), gr.skip(), gr.skip())

    gr.on([button.click, question.submit, choices.submit], js="() => tellapart.ask()")
    router.submit(ask, None, [status, answer, visit], **_EVENT)
    answer.input(untick, visit, [status, answer, visit], **_EVENT)


def _explore_tab(served: ServedModel, queue: ModelQueue, router: gr.HTML) -> None:
    explorer = Explorer(served.graph)
    with gr.Row(equal_height=True):
        hint = "A name, or a part of it"
        name = gr.Textbox(
            label="Name of a node",
            placeholder=hint,
            max_lines=1,
            scale=5,
            container=False,
            interactive=True,
            elem_id="name",
        )
        button = gr.Button("Search", variant="primary", min_width=90)
    status, node = _html("", "explore-status"), _html(explorer.start, "node")

    async def explore(event: gr.EventData) -> AsyncIterator[Any]:
        yield message("Searching the graph…", is_work=True), gr.skip()
        yield await _shown(queue, lambda: [explorer.show(_address(event))], explorer.start)

    gr.on([button.click, name.submit], js="() => tellapart.search()")
    router.select(explore, None, [status, node], **_EVENT)


def _file_tab(served: ServedModel, queue: ModelQueue) -> None:
    _html(fragment("file_help.html", limits=limits, takes_open=served.takes_open))
    upload = gr.UploadButton("Choose a file of questions", variant="primary", elem_id="upload")
    progress, scores, own = _html("", "progress"), _html("", "scores"), gr.State(Uploads())

    async def answer_file(uploaded: str, uploads: Uploads) -> AsyncIterator[Any]:
        path = Path(uploaded)
        run = uploads.start(path.name)
        try:
            yield uploads.progress, gr.skip()
            run.questions, run.warnings = await asyncio.to_thread(read_upload, served, path)
            while (done := len(run.marked)) < len(run.questions) and not run.is_stopped:
                yield uploads.progress, gr.skip()
                run.marked += await queue.call(partial(mark, served, run.questions[done : done + _QUESTIONS_AT_A_TIME]))
            uploads.add_result(show_scores(run))
        except Exception as error:
            uploads.add_result(_fault(error))
        finally:
            uploads.running.remove(run)
        yield uploads.progress, uploads.results

    async def stop(uploads: Uploads, event: gr.EventData) -> None:
        for run in uploads.running:
            run.is_stopped |= run.number == event.run

    side_by_side: dict[str, Any] = {**_EVENT, "trigger_mode": "multiple"}
    upload.upload(answer_file, [upload, own], [progress, scores], **side_by_side)
    progress.select(stop, own, **_EVENT)


def _html(value: str, name: str | None = None, script: str = "page.js") -> gr.HTML:
    return gr.HTML(value, elem_id=name, elem_classes="shown", apply_default_css=False, js_on_load=render(script))


def _address(event: gr.EventData) -> dict[str, str]:
    return dict(parse_qsl(str(event.address), keep_blank_values=True))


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
