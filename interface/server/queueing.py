"""One thread runs the model. Questions that arrive while it is busy make up its next batch."""

import asyncio
import threading
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import islice
from typing import Any, NamedTuple, TypeVar

from tellapart.data_builders.questions.records import Question
from tellapart.server import limits
from tellapart.server.served_model import Options

Result = TypeVar("Result")

_BATCH = 32
_BATCH_WITH_EVIDENCE = 4  # Evidence is worked out for one question at a time, and all of a batch wait for the last.


class Busy(Exception):
    """The queue is full."""


class _Job(NamedTuple):
    """A question with its options, or with none, a function to call."""

    work: Any
    options: Options | None
    future: Future[Any]


class ModelQueue:
    def __init__(self, answer: Callable[[Sequence[Question], Options], Sequence[dict[str, Any]]]) -> None:
        self._answer, self._jobs, self._lock = answer, deque[_Job](), threading.Lock()
        self._worker = ThreadPoolExecutor(1, "tellapart-model")

    def __len__(self) -> int:
        return len(self._jobs)

    def ask(self, asked: Sequence[tuple[Question, Options]]) -> list[Future[dict[str, Any]]]:
        """Queue all of them, or none."""
        return self._admit([_Job(*pair, Future()) for pair in asked])

    async def call(self, function: Callable[[], Result]) -> Result:
        return await asyncio.wrap_future(self._admit([_Job(function, None, Future())])[0])

    def close(self) -> None:
        self._worker.shutdown(cancel_futures=True)
        while self._jobs:
            self._jobs.pop().future.cancel()

    def _admit(self, jobs: list[_Job]) -> list[Future[Any]]:
        with self._lock:
            if len(self._jobs) + len(jobs) > limits.QUESTIONS_WAITING:
                raise Busy(f"The server is busy: {len(self._jobs):,} questions are waiting. Try again in a moment.")
            self._jobs += jobs
        for _ in jobs:  # A turn for each, in case none can share a batch.
            self._worker.submit(self._take_turn)
        return [job.future for job in jobs]

    def _take_turn(self) -> None:
        """Run the job that has waited longest, and those that can go with it."""
        with self._lock:
            options = self._jobs[0].options if self._jobs else None
            most = 1 if options is None else _BATCH_WITH_EVIDENCE if any(options) else _BATCH
            batch = list(islice((job for job in self._jobs if job.options == options), most))
            for job in batch:
                self._jobs.remove(job)
        if wanted := [job for job in batch if job.future.set_running_or_notify_cancel()]:
            self._run(wanted)

    def _run(self, batch: list[_Job]) -> None:
        options = batch[0].options
        try:
            results = [batch[0].work()] if options is None else self._answer([job.work for job in batch], options)
        except Exception as error:
            if len(batch) == 1:
                batch[0].future.set_exception(error)
            else:  # One bad question must not fail those that happened to arrive with it.
                for job in batch:
                    self._run([job])
        else:
            for job, result in zip(batch, results, strict=True):
                job.future.set_result(result)
