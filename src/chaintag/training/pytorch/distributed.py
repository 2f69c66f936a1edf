"""Shares a network's training among the processes of `torchrun`."""

import atexit
from contextlib import AbstractContextManager, nullcontext
from typing import TypeVar

import torch
from torch import distributed, nn
from torch.nn.parallel import DistributedDataParallel

from chaintag.errors import ChaintagError
from chaintag.training.job import ProcessGroup

T = TypeVar("T")


class Replica:
    """This process's copy of a network. With a single process, it is the network itself."""

    def __init__(
        self, model: nn.Module, processes: ProcessGroup, device: torch.device, task: object
    ) -> None:
        """`task` is whatever the processes must agree on."""
        self._processes, self.model = processes, model
        if processes.size > 1:
            if device.type == "cuda":
                torch.cuda.set_device(device)
            if not distributed.is_initialized():
                distributed.init_process_group("nccl" if device.type == "cuda" else "gloo")
                atexit.register(_leave)
            if any(other != task for other in self.gather(task)):
                raise ChaintagError(
                    "the processes differ in their data or settings. Give each the same command "
                    "and the same files; standard input cannot be shared."
                )
            self.model = DistributedDataParallel(model, forward_sync_buffers=False)

    def accumulating(self, *, is_last: bool) -> AbstractContextManager[None]:
        """Around a batch's two passes. A step's last batch averages the group's gradients."""
        if isinstance(self.model, DistributedDataParallel) and not is_last:
            return self.model.no_sync()
        return nullcontext()

    def gather(self, value: T) -> list[T]:
        """Each process's value, in the order of their ranks."""
        values = [value] * self._processes.size
        if self._processes.size > 1:
            distributed.all_gather_object(values, value)
        return values


def _leave() -> None:
    if distributed.is_initialized():
        distributed.destroy_process_group()
