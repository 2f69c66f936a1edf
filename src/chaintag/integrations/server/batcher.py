"""Tags the requests that are waiting in one call, which costs far less than a call for each."""

import asyncio
from concurrent.futures import Executor, Future
from itertools import chain, islice
from threading import Lock
from typing import NamedTuple, cast

from chaintag.integrations.server.messages import TagRequest, serialise
from chaintag.runtime.tagger import Options, Tagger

# A few of the tagger's chunks. More would save nothing, and delay the batch's first answer.
_BATCH_WEIGHT = 80_000
# The most that the event loop takes on: in one request, and in one turn, some milliseconds.
_SHORT_WEIGHT, _LOOP_WEIGHT = 1000, 12_000


class _Job(NamedTuple):
    request: TagRequest
    options: Options  # only jobs whose options are equal share a batch
    weight: int
    answer: Future[bytes] | asyncio.Future[bytes]


class Batcher:
    """Batches the requests that arrive while the workers are busy. None waits for others."""

    def __init__(self, tagger: Tagger, workers: Executor, patterns: str | None = None) -> None:
        self._tagger, self._workers, self._patterns = tagger, workers, patterns
        self._waiting: dict[Future[bytes], _Job] = {}
        self._lock = Lock()

    def submit(self, request: TagRequest, weight: int) -> Future[bytes]:
        """Queues a request, and returns its future response body. Cancelling that withdraws it.

        `weight` estimates the work: the request's bytes, times its `nbest` if it has one.
        """
        answer: Future[bytes] = Future()
        answer.add_done_callback(self._forget)
        given = {"nbest": request.nbest or None, "types": request.types, "patterns": self._patterns}
        options = cast(Options, {name: value for name, value in given.items() if value is not None})
        with self._lock:
            self._waiting[answer] = _Job(request, options, weight, answer)
        self._workers.submit(self._work)
        return answer

    def _forget(self, answer: Future[bytes]) -> None:
        with self._lock:
            self._waiting.pop(answer, None)

    def _work(self) -> None:
        taken = self._take()
        if batch := [job for answer, job in taken.items() if answer.set_running_or_notify_cancel()]:
            _answer(self._tagger, batch)

    def _take(self) -> dict[Future[bytes], _Job]:
        """The oldest job, and the later ones that fit beside it."""
        batch: dict[Future[bytes], _Job] = {}
        room, options = _BATCH_WEIGHT, Options()
        with self._lock:
            for answer, job in self._waiting.items():
                if not batch or (job.weight <= room and job.options == options):
                    batch[answer] = job
                    room, options = room - job.weight, job.options
            for answer in batch:
                del self._waiting[answer]
        return batch


class LoopBatcher:
    """Tags short requests on the event loop: those that arrive in one turn of it, together.

    Handing a sentence to a thread and back would cost more than tagging it.
    """

    def __init__(self, tagger: Tagger) -> None:
        self._tagger = tagger
        self._waiting: list[_Job] = []
        self._weight = 0

    def takes(self, request: TagRequest, weight: int) -> bool:
        """Whether this request is so little work that the loop can spare the time."""
        is_short = weight <= _SHORT_WEIGHT and not request.nbest and request.types is None
        return is_short and self._tagger.is_quick and self._weight < _LOOP_WEIGHT

    def submit(self, request: TagRequest, weight: int) -> asyncio.Future[bytes]:
        """Queues a request, and returns its future response body."""
        loop = asyncio.get_running_loop()
        if not self._waiting:
            loop.call_soon(self._work)
        answer: asyncio.Future[bytes] = loop.create_future()
        self._waiting.append(_Job(request, {}, weight, answer))
        self._weight += weight
        return answer

    def _work(self) -> None:
        batch, self._waiting, self._weight = self._waiting, [], 0
        if batch := [job for job in batch if not job.answer.cancelled()]:
            _answer(self._tagger, batch)


def _answer(tagger: Tagger, batch: list[_Job]) -> None:
    try:
        texts = chain.from_iterable(job.request.texts for job in batch)
        chunks = tagger.results(texts, None, batch[0].options)
        records = iter([record for results in chunks for record in results.json()])
        bodies = [serialise(islice(records, len(job.request.texts))) for job in batch]
    except Exception as error:
        if len(batch) == 1:
            batch[0].answer.set_exception(error)
        else:  # One request's fault must not fail the others.
            for job in batch:
                _answer(tagger, [job])
    else:
        for job, body in zip(batch, bodies, strict=True):
            job.answer.set_result(body)
