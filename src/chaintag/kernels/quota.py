"""The CPU quota that Linux's control groups set, as `docker run --cpus` and Kubernetes do."""

from contextlib import suppress
from functools import cache
from pathlib import Path

from chaintag.cgroups import THIS_PROCESS, group_folders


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
                quota, period = _limit(folder)
                if quota != "max" and int(quota) > 0 and int(period) > 0:
                    quotas.append(int(quota) / int(period))
    return min(quotas, default=None)


def _limit(folder: Path) -> list[str]:
    """A group's quota and period, in cgroup v2's file or else in v1's two."""
    if (folder / "cpu.max").exists():
        return (folder / "cpu.max").read_text().split()
    return [(folder / name).read_text() for name in ("cpu.cfs_quota_us", "cpu.cfs_period_us")]
