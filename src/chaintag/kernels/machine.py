"""Picks the build of the kernels, and the number of threads, that suit this machine."""

import math
import os
from importlib import import_module
from importlib.util import find_spec
from types import ModuleType

from chaintag.errors import ChaintagError
from chaintag.limits import cpu_quota

# This build runs everywhere, and it alone has the kernels that work on strings.
baseline = import_module("chaintag.kernels._baseline")
# The builds that this processor runs, from the slowest to the fastest. An old compiler makes fewer.
SUPPORTED: list[str] = [
    isa for isa in baseline.supported() if find_spec(f"chaintag.kernels._{isa}")
]


def load_build(isa: str) -> ModuleType:
    if isa not in SUPPORTED:
        raise ChaintagError(
            f"CHAINTAG_ISA is {isa!r}, but of the installed builds this processor runs only: "
            + ", ".join(SUPPORTED)
        )
    return import_module(f"chaintag.kernels._{isa}")


native = load_build(os.environ.get("CHAINTAG_ISA", "").lower() or SUPPORTED[-1])


def default_threads() -> int:
    """The cores that this process may run on, or its container's CPU quota if that is less."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min(cores or 1, math.ceil(cpu_quota() or cores or 1))
