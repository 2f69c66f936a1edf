"""Refuses a job that cannot fit in this machine's memory, before it starts."""

import os
import sys
from contextlib import suppress
from itertools import product
from pathlib import Path

from chaintag.cgroups import THIS_PROCESS, group_folders
from chaintag.errors import ChaintagError

# A smaller job is let through without a look at the limits.
_ALWAYS_FITS = 2**28
# A control group's limit, in cgroup v2 and v1.
_GROUP_LIMITS = ("memory.max", "memory.limit_in_bytes")


def check_memory(needed: int, job: str, advice: str) -> None:
    """`needed` is an estimate of the job's peak, in bytes."""
    if needed > _ALWAYS_FITS and needed > (limit := memory_limit()):
        raise ChaintagError(
            f"{job} needs about {needed / 1e9:,.1f} GB of memory, and this process can have "
            f"{limit / 1e9:,.1f} GB. {advice}"
        )


def memory_limit(process: Path = THIS_PROCESS) -> int:
    """The least of the machine's memory, the container's and `ulimit -v`."""
    if sys.platform == "win32":
        import ctypes

        # A MEMORYSTATUSEX, which starts with its own size and then has the physical memory.
        status = (ctypes.c_uint64 * 8)(64)
        ctypes.windll.kernel32.GlobalMemoryStatusEx(status)
        return int(status[1])
    import resource

    limits = [os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")]
    if (address_space := resource.getrlimit(resource.RLIMIT_AS)[0]) != resource.RLIM_INFINITY:
        limits.append(address_space)
    with suppress(OSError, ValueError):  # other systems have no control groups
        for folder, name in product(group_folders("memory", process), _GROUP_LIMITS):
            with suppress(OSError, ValueError):  # the file is absent, or says "max"
                limits.append(int((folder / name).read_text()))
    return min(limits)
