"""One thread runs the model. Questions that arrive while it is busy make up its next batch."""

import asyncio
import threading
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from dataclasses import dataclass, field
from typing import Any, TypeVar

from tellapart.data_builders.questions.records import Question
from tellapart.server import limits
from tellapart.server.served_model import Options

Result = TypeVar("Result")

_BATCH = 32
_BATCH_WITH_EVIDENCE = 4  # Evidence is worked out for one question at a time, and all of a batch wait for the last.


class Busy(Exception):
    """The queue is full."""


@dataclass(frozen=True)
class _Job:
    """A question with its options, or with none, a function to call."""

    work: Any
    options: Options | None
    future: Future[Any] = field(default_factory=Future)


class ModelQueue:
    def __init__(self, answer: Callable[[Sequence[Question], Options], Sequence[dict[str, Any]]]) -> None:
        self._answer, self._jobs, self._changed, self._closed = answer, deque[_Job](), threading.Condition(), False
        self._thread = threading.Thread(target=self._work, name="tellapart-model", daemon=True)
        self._thread.start()

    def __len__(self) -> int:
        return len(self._jobs)

    def ask(self, asked: Sequence[tuple[Question, Options]]) -> list[Future[dict[str, Any]]]:
        """Queue all of them, or none."""
        return self._admit([_Job(*pair) for pair in asked])

    async def call(self, function: Callable[[], Result]) -> Result:
        return await asyncio.wrap_future(self._admit([_Job(function, None)])[0])

    def close(self) -> None:
        with self._changed:
            self._closed = True
            while self._jobs:
                self._jobs.pop().future.cancel()
            self._changed.notify()
        self._thread.join()

    def _admit(self, jobs: list[_Job]) -> list[Future[Any]]:
        with self._changed:
            if self._closed or len(self._jobs) + len(jobs) > limits.QUESTIONS_WAITING:
                raise Busy(f"The server is busy: {len(self._jobs):,} questions are waiting. Try again in a moment.")
            self._jobs += jobs
            self._changed.notify()
        return [job.future for job in jobs]

    def _work(self) -> None:
        while batch := self._next_batch():
            if wanted := [job for job in batch if job.future.set_running_or_notify_cancel()]:
                self._run(wanted)

    def _next_batch(self) -> list[_Job]:
        """The job that has waited longest, and those that can go with it."""
        with self._changed:
            self._changed.wait_for(lambda: self._jobs or self._closed)
            if self._closed:
                return []
            options, batch, others = self._jobs[0].options, list[_Job](), list[_Job]()
            most = 1 if options is None else _BATCH_WITH_EVIDENCE if any(options) else _BATCH
            while self._jobs and len(batch) < most:
                job = self._jobs.popleft()
                (batch if job.options == options else others).append(job)
            self._jobs.extendleft(reversed(others))
            return batch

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
