"""How much memory and processor time this process may have.

On Linux that includes the limits of its control groups, which Docker, Kubernetes and Slurm set.
"""

import os
import re
import sys
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from itertools import product
from pathlib import Path, PurePosixPath

from chaintag.errors import ChaintagError

THIS_PROCESS = Path("/proc/self")
# A smaller job is let through without a look at the limits.
_ALWAYS_FITS = 2**25
# A control group's limit, in cgroup v2 and v1.
_GROUP_LIMITS = ("memory.max", "memory.limit_in_bytes")


def check_memory(needed: int, job: str, advice: str) -> None:
    """`needed` is an estimate of the job's peak, in bytes, beyond what the process has now."""
    if needed <= _ALWAYS_FITS:
        return
    limit, used = memory_limit(), memory_in_use()
    if needed + used > limit:
        raise ChaintagError(
            f"{job} needs about {needed / 1e9:,.1f} GB of memory, and this process can have "
            f"{limit / 1e9:,.1f} GB, of which it uses {used / 1e9:,.1f}. {advice}"
        )


def memory_in_use(process: Path = THIS_PROCESS) -> int:
    """What counts against `memory_limit` already, or 0 on a system that does not say."""
    try:
        mapped, resident = map(int, (process / "statm").read_text().split()[:2])
    except OSError:
        return 0
    import resource

    counts_addresses = resource.getrlimit(resource.RLIMIT_AS)[0] == memory_limit()
    return resource.getpagesize() * (mapped if counts_addresses else resident)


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


@cache
def cpu_quota(process: Path = THIS_PROCESS) -> float | None:
    """The cores' worth of time that the process may use, or None if there is no limit.

    It is the smallest quota of the process's group and the groups above it, and is read once.
    """
    quotas = []
    # Other systems have none of these files, and a sandbox may hide any of them.
    with suppress(OSError, ValueError):
        for folder in group_folders("cpu", process):
            with suppress(OSError, ValueError):
                quota, period = _quota_and_period(folder)
                if quota != "max" and int(quota) > 0 and int(period) > 0:
                    quotas.append(int(quota) / int(period))
    return min(quotas, default=None)


def _quota_and_period(folder: Path) -> list[str]:
    """A group's quota and period, in cgroup v2's file or else in v1's two."""
    if (folder / "cpu.max").exists():
        return (folder / "cpu.max").read_text().split()
    return [(folder / name).read_text() for name in ("cpu.cfs_quota_us", "cpu.cfs_period_us")]


def group_folders(controller: str, process: Path) -> Iterator[Path]:
    """The folders of a process's groups for `cpu` or `memory`, and of their ancestors."""
    groups = {}
    for line in _lines(process / "cgroup"):
        _, controllers, group = line.split(":", 2)
        if not controllers or controller in controllers.split(","):
            groups["cgroup" if controllers else "cgroup2"] = PurePosixPath(group)
    for line in _lines(process / "mountinfo"):
        fields = line.split(" ")
        kind, _, options = fields[-3:]
        if kind not in groups or (kind == "cgroup" and controller not in options.split(",")):
            continue
        # A container often has only its part of the hierarchy mounted, from `root` down.
        root, mount_point = map(_unescaped, fields[3:5])
        if groups[kind].is_relative_to(root):
            below = groups[kind].relative_to(root)
            if ".." not in below.parts:
                yield from (Path(mount_point, part) for part in (below, *below.parents))


def _lines(path: Path) -> list[str]:
    return [os.fsdecode(line) for line in path.read_bytes().splitlines()]


def _unescaped(field: str) -> str:
    """A path of `mountinfo`, which writes a space as \\040."""
    return re.sub(r"\\([0-7]{3})", lambda match: chr(int(match[1], 8)), field)
