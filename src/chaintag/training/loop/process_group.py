"""This process's place among those that `torchrun` has started."""

import os
from typing import NamedTuple


class ProcessGroup(NamedTuple):
    """A process's rank and the group's size: over all machines, and on this one."""

    rank: int = 0
    size: int = 1
    local_rank: int = 0
    local_size: int = 1

    @classmethod
    def of_environment(cls) -> "ProcessGroup":
        names = {"RANK": "", "WORLD_SIZE": "", "LOCAL_RANK": "0", "LOCAL_WORLD_SIZE": "1"}
        values = [os.environ.get(name, default) for name, default in names.items()]
        return cls(*map(int, values)) if all(map(str.isdecimal, values)) else cls()

    @property
    def is_first(self) -> bool:
        """Only the first process writes and reports."""
        return self.rank == 0
