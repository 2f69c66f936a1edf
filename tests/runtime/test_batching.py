from threading import Barrier
from types import SimpleNamespace

from chaintag.runtime.batching import run_batches


def test_small_batches_run_side_by_side_and_a_large_one_alone_with_every_thread():
    together, running = Barrier(2), set()

    def batch(number, *, is_large=False):
        def run(threads):
            running.add(number)
            others = running - {number} if is_large else together.wait(60) and None
            running.remove(number)
            return number, threads, others or None

        return SimpleNamespace(run=run, is_large=is_large)

    batches = [batch(n, is_large=n == 2) for n in range(5)]
    expected = [(n, 2 if n == 2 else 1, None) for n in range(5)]
    assert list(run_batches(iter(batches), 2, True)) == expected
