"""Runs a stream of jobs on threads or in worker processes, and gives their results in order."""

import gc
import os
import signal
import sys
import threading
import warnings
from collections import deque
from collections.abc import Callable, Collection, Generator, Iterable, Iterator
from concurrent.futures import BrokenExecutor, Future, as_completed
from contextlib import contextmanager, suppress
from itertools import chain, islice
from typing import Any, Protocol, TypeVar

from chaintag.errors import ChaintagError

# Fewer shares than this are over before processes would have paid for their start.
_LEAST_SHARES = 4
# Forked workers share the model's memory. Where forking is unsafe, each gets a copy.
_START_METHOD = "fork" if sys.platform == "linux" else "spawn"
_MOST_PROCESSES = 61  # Windows allows no more, and one parent could not feed them
_NO_THREAD = "a thread could not be started, as happens when memory runs out. Use fewer threads."


class Schedulable(Protocol):
    @property
    def is_large(self) -> bool:
        """Whether it must run alone, since the check of its memory counts no others."""


ItemT = TypeVar("ItemT")
JobT = TypeVar("JobT", bound=Schedulable)
ResultT = TypeVar("ResultT")


def in_shares(
    runs: Iterable[Collection[ItemT]], size: Callable[[ItemT], int], *, full: int, large: int
) -> Iterator[tuple[list[ItemT], bool]]:
    """Whole runs of items, in shares that end once they are `full`, and whether each is large.

    A run that is over `large` has a share to itself.
    """
    share: list[ItemT] = []
    filled = 0
    for run in runs:
        own = sum(map(size, run))
        if own > large and share:
            yield share, False
            share = []
        share += run
        if (filled := filled + own) >= full or own > large:
            yield share, own > large
            share, filled = [], 0
    if share:
        yield share, False


def in_order(
    jobs: Iterable[JobT],
    start: Callable[[JobT], Future[Any]],
    run_alone: Callable[[JobT], Any],
    *,
    ahead: int,
    wait: Callable[[Future[Any]], Any] = Future.result,
) -> Iterator[Any]:
    """Each job's result. At most `ahead` jobs have started after the one that is awaited."""
    pending: deque[Future[Any]] = deque()
    for job in jobs:
        if job.is_large:
            while pending:
                yield wait(pending.popleft())
            yield run_alone(job)
            continue
        try:
            pending.append(start(job))
        except RuntimeError as error:
            if _is_lack_of_threads(error):
                raise ChaintagError(_NO_THREAD) from error
            raise
        if len(pending) > ahead:
            yield wait(pending.popleft())
    while pending:
        yield wait(pending.popleft())


def in_processes(
    work: Callable[[JobT, int], ResultT], shares: Iterable[JobT], *, processes: int, threads: int
) -> Generator[ResultT, None, None]:
    """`work(share, threads)` for each share, in worker processes of one thread if there are many.

    Threads cannot share out the work that is in Python. `work`, the shares and the results must
    survive pickling. A worker's warnings and errors are raised here, in their share's turn.
    """
    shares = iter(shares)
    first = list(islice(shares, max(processes, _LEAST_SHARES) if processes > 1 else 0))
    if len(first) < _LEAST_SHARES:
        yield from (work(share, threads) for share in chain(first, shares))
        return
    import multiprocessing
    from concurrent.futures import ProcessPoolExecutor

    context = multiprocessing.get_context(_START_METHOD)
    gc.freeze()  # or a collection would touch, and so copy, the memory that forked workers share
    count = min(processes, len(first), _MOST_PROCESSES)
    pool = ProcessPoolExecutor(count, context, _become_worker, (work,))
    others = set(multiprocessing.active_children())

    def start(share: JobT) -> Future[Any]:
        with _holding_interrupts():
            return pool.submit(_do_share, share)

    try:
        with _watching_threads() as wait:
            for result, caught in in_order(
                chain(first, shares),
                start,
                lambda share: (work(share, threads), []),
                ahead=2 * count,
                wait=wait,
            ):
                for warning in caught:
                    warnings.warn(warning, stacklevel=1)
                yield result
    except BrokenExecutor:
        raise ChaintagError(
            "a worker process was killed, as happens when memory runs out. Pass fewer --threads."
        ) from None
    finally:
        with suppress(RuntimeError):  # from joining a thread that never started
            pool.shutdown(cancel_futures=True)
        # A pool that could not start all its workers never ends the first ones.
        for worker in set(multiprocessing.active_children()) - others:
            worker.kill()
            worker.join()
        gc.unfreeze()


def _is_lack_of_threads(error: BaseException | None) -> bool:
    """Python has no class for this error."""
    return isinstance(error, RuntimeError) and "start new thread" in str(error)


@contextmanager
def _watching_threads() -> Iterator[Callable[[Future[Any]], Any]]:
    """Gives the function that waits for a result, or raises if a pool's thread has died.

    In Python 3.11 that thread dies if it cannot start another, and its jobs then wait for ever.
    """
    fault: Future[Any] = Future()
    usual = threading.excepthook

    def note(death: threading.ExceptHookArgs) -> None:
        if _is_lack_of_threads(death.exc_value):
            fault.set_exception(ChaintagError(_NO_THREAD))
        else:
            usual(death)

    threading.excepthook = note
    try:
        yield lambda job: next(as_completed([job, fault])).result()
    finally:
        threading.excepthook = usual


@contextmanager
def _holding_interrupts() -> Iterator[None]:
    """Delays Ctrl-C, which neither a pool nor a forked worker can answer while it starts."""
    if threading.current_thread() is not threading.main_thread():
        yield  # Only the main thread is interrupted.
        return
    held: list[int] = []
    usual = signal.signal(signal.SIGINT, lambda number, _: held.append(number))
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, usual)
        if held:
            signal.raise_signal(signal.SIGINT)


_work: Callable[[Any, int], Any]


def _become_worker(work: Callable[[Any, int], Any]) -> None:
    global _work
    _work = work
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The parent answers Ctrl-C for all.
    threading.Thread(target=_end_with_parent, daemon=True).start()


def _end_with_parent() -> None:
    from multiprocessing import parent_process

    if parent := parent_process():
        parent.join()
        os._exit(1)


def _do_share(share: Schedulable) -> tuple[Any, list[Warning | str]]:
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", UserWarning)
        return _work(share, 1), [each.message for each in caught]
