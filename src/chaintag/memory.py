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
    if needed > _ALWAYS_FITS and (limit := memory_limit()) is not None and needed > limit:
        raise ChaintagError(
            f"{job} needs about {needed / 1e9:,.1f} GB of memory, and this process can have "
            f"{limit / 1e9:,.1f} GB. {advice}"
        )


def memory_limit(process: Path = THIS_PROCESS) -> int | None:
    """The least of the machine's memory, the container's and `ulimit -v`. Unknown on Windows."""
    if sys.platform == "win32":
        return None
    import resource

    limits = [os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")]
    if (address_space := resource.getrlimit(resource.RLIMIT_AS)[0]) != resource.RLIM_INFINITY:
        limits.append(address_space)
    with suppress(OSError, ValueError):  # other systems have no control groups
        for folder, name in product(group_folders("memory", process), _GROUP_LIMITS):
            with suppress(OSError, ValueError):  # the file is absent, or says "max"
                limits.append(int((folder / name).read_text()))
    return min(limits)
