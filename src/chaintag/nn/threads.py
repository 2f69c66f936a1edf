"""Sets the threads of PyTorch and of the native core for a while.

PyTorch's OpenMP threads spin as they wait for each other. Where other processes want the cores,
each small operation then waits for a time slice. The native core's pool never waits for a thread
that has not come. So the recurrent network, whose large products are native, gives its threads to
that pool.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

import torch

_native_threads: ContextVar[int | None] = ContextVar("native_threads", default=None)


def native_threads() -> int:
    """The threads for a native kernel: those of `using_threads`, or else as many as PyTorch's."""
    return _native_threads.get() or torch.get_num_threads()


@contextmanager
def using_threads(*, pytorch: int, native: int | None = None) -> Iterator[None]:
    """Runs a block with these thread counts, and then restores the caller's."""
    before, token = torch.get_num_threads(), _native_threads.set(native)
    torch.set_num_threads(pytorch)
    try:
        yield
    finally:
        torch.set_num_threads(before)
        _native_threads.reset(token)
