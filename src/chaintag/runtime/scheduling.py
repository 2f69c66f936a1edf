"""Runs a stream of chunks on threads, while the caller prepares more and takes the results."""

from collections import deque
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import chain, islice

from chaintag.runtime.chunk import Chunk
from chaintag.runtime.results import Results

# Python could not prepare chunks for more workers than this, and each one holds a chunk's memory.
_MOST_WORKERS = 8


def run_chunks(chunks: Iterator[Chunk], threads: int, side_by_side: bool) -> Iterator[Results]:
    """Each chunk's results, in order.

    With `side_by_side`, each thread takes a chunk of its own, so none waits for another. Otherwise
    one chunk at a time gets all the threads. A large chunk always runs alone, since the check of
    its memory counted no others.
    """
    first = list(islice(chunks, 1 if threads == 1 else 2))
    if len(first) < 2:
        for chunk in chain(first, chunks):
            yield chunk.run(threads)
        return
    workers = min(threads, _MOST_WORKERS) if side_by_side else 1
    with ThreadPoolExecutor(workers) as executor:
        pending: deque[Future[Results]] = deque()
        for chunk in chain(first, chunks):
            if chunk.is_large:
                while pending:
                    yield pending.popleft().result()
                yield chunk.run(threads)
                continue
            pending.append(executor.submit(chunk.run, 1 if side_by_side else threads))
            if len(pending) > workers + 1:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
