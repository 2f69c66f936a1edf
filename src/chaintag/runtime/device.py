"""Which device is asked for. `nn/device.py`, which needs PyTorch, finds it."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import NamedTuple


class DeviceRequest(NamedTuple):
    """A device's name or "auto", and under `torchrun` this process's place on its machine."""

    name: str = "auto"
    local_rank: int | None = None
    local_size: int = 1


_tagging_request: ContextVar[DeviceRequest] = ContextVar("tagging_request")


def requested_for_tagging() -> DeviceRequest:
    """The device of the training that is under way, or else that of `CHAINTAG_DEVICE`."""
    request = _tagging_request.get(DeviceRequest())
    if request.name == "auto":
        return request._replace(name=os.environ.get("CHAINTAG_DEVICE") or "auto")
    return request


@contextmanager
def tagging_on(request: DeviceRequest) -> Iterator[None]:
    """A block in which the models that are opened, such as a teacher, run on this device."""
    token = _tagging_request.set(request)
    try:
        yield
    finally:
        _tagging_request.reset(token)
