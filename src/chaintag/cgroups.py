"""Finds the control groups by which Linux limits this process, as Docker and Slurm do."""

import os
import re
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

THIS_PROCESS = Path("/proc/self")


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
