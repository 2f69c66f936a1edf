"""The CPU quota that Linux's control groups set, as `docker run --cpus` and Kubernetes do."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path, PurePosixPath


@cache
def cpu_quota(process: Path = Path("/proc/self")) -> float | None:
    """The cores' worth of time that the process may use, or None if there is no limit.

    It is the smallest quota of the process's group and the groups above it, and is read once.
    """
    quotas = []
    # Other systems have none of these files, and a sandbox may hide any of them.
    with suppress(OSError, ValueError):
        for folder in _groups(process):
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


def _groups(process: Path) -> Iterator[Path]:
    """The folders of the process's CPU groups and their ancestors, where those are mounted."""
    groups = {}
    for line in _lines(process / "cgroup"):
        _, controllers, group = line.split(":", 2)
        if not controllers or "cpu" in controllers.split(","):
            groups["cgroup" if controllers else "cgroup2"] = PurePosixPath(group)
    for line in _lines(process / "mountinfo"):
        fields = line.split(" ")
        kind, _, options = fields[-3:]
        if kind not in groups or (kind == "cgroup" and "cpu" not in options.split(",")):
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
