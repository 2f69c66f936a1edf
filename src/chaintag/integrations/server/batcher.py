"""Tags the requests that are waiting in one call, which costs far less than a call for each."""

from concurrent.futures import Executor, Future
from itertools import chain, islice
from threading import Lock
from typing import NamedTuple

from chaintag.integrations.server.messages import TagRequest, serialise
from chaintag.runtime.tagger import Tagger

# About one of the tagger's chunks. More would save nothing, and delay the batch's first answer.
_BATCH_WEIGHT = 80_000


class _Job(NamedTuple):
    request: TagRequest
    weight: int
    answer: Future[bytes]


class Batcher:
    """Batches the requests that arrive while the workers are busy. None waits for others."""

    def __init__(self, tagger: Tagger, workers: Executor) -> None:
        self._tagger, self._workers = tagger, workers
        self._waiting: dict[Future[bytes], _Job] = {}
        self._lock = Lock()

    def submit(self, request: TagRequest, weight: int) -> Future[bytes]:
        """Queues a request, and returns its future response body. Cancelling that withdraws it.

        `weight` estimates the work: the request's bytes, times its `nbest` if it has one.
        """
        answer: Future[bytes] = Future()
        answer.add_done_callback(self._forget)
        with self._lock:
            self._waiting[answer] = _Job(request, weight, answer)
        self._workers.submit(self._work)
        return answer

    def _forget(self, answer: Future[bytes]) -> None:
        with self._lock:
            self._waiting.pop(answer, None)

    def _work(self) -> None:
        if batch := [job for job in self._take() if job.answer.set_running_or_notify_cancel()]:
            self._answer(batch)

    def _take(self) -> list[_Job]:
        """The oldest job, and the later ones that fit beside it."""
        batch: list[_Job] = []
        room = _BATCH_WEIGHT
        with self._lock:
            for job in self._waiting.values():
                if not batch or (
                    job.weight <= room and job.request.nbest == batch[0].request.nbest
                ):
                    batch.append(job)
                    room -= job.weight
            for job in batch:
                del self._waiting[job.answer]
        return batch

    def _answer(self, batch: list[_Job]) -> None:
        try:
            texts = chain.from_iterable(job.request.texts for job in batch)
            records = iter(self._tagger.tag(texts, nbest=batch[0].request.nbest))
            bodies = [serialise(list(islice(records, len(job.request.texts)))) for job in batch]
        except Exception as error:
            if len(batch) == 1:
                batch[0].answer.set_exception(error)
            else:  # One request's fault must not fail the others.
                for job in batch:
                    self._answer([job])
        else:
            for job, body in zip(batch, bodies, strict=True):
                job.answer.set_result(body)
