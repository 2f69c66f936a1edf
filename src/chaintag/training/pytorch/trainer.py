"""Trains a network in PyTorch. A subclass for each family supplies the network and its batches."""

from abc import abstractmethod
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from typing import TypeVar

import torch
from torch import Tensor, nn

from chaintag.errors import ChaintagError
from chaintag.kernels.chain import Ints
from chaintag.nn.device import choose_device
from chaintag.training.layers.dev import mean_dev_score
from chaintag.training.layers.pytorch_loss import surrogate_loss
from chaintag.training.layers.targets import LayerTargets
from chaintag.training.loop.progress import Progress
from chaintag.training.loop.stepping import (
    AnyTargets,
    Batches,
    SteppingTrainer,
    TrainingBatches,
)
from chaintag.training.loop.trainer import Arrays
from chaintag.training.plan import Plan
from chaintag.training.pytorch.distributed import Replica
from chaintag.training.pytorch.loss import Loss
from chaintag.training.pytorch.optimiser import Optimiser
from chaintag.training.pytorch.random_state import forked_random_state, seed_random_state

T = TypeVar("T")


class NetworkTrainer(SteppingTrainer):
    """The epochs of a network, alone or as one of `torchrun`'s processes."""

    unsuitable_devices: tuple[str, ...] = ()  # the types that cannot run the network

    def __init__(self, plan: Plan) -> None:
        super().__init__(plan)
        processes = plan.job.processes
        self.device = choose_device(plan.job.device, self.unsuitable_devices)
        self.loss = Loss(plan.settings, plan.tagset, plan.job.cost, self.device)
        with self.running():
            seed_random_state(self.device, plan.seed)
            self.batches, dev = self.prepare()
            dev_groups = dev.in_order()[processes.rank :: processes.size] if plan.dev else []
            on_cpu = self.device.type == "cpu"
            schedule = self.checked_schedule(self.parameter_count(), dev_groups, on_cpu=on_cpu)
            network = self.new_network()
            if plan.source_model:
                self.start_from_source(
                    {name: x.numpy() for name, x in network.state_dict().items()}
                )
            network.to(self.device)
            self.optimiser = Optimiser(network, plan.settings, schedule, self.pretrained(network))
        self.replica = Replica(network, processes, self.device, plan.whole_identity)
        self._dev = [(rows.tolist(), dev.batch(rows)) for rows in dev_groups]

    @abstractmethod
    def prepare(self) -> tuple[TrainingBatches, Batches]:
        """Sets `vocabularies` and `files`. Returns the training and dev batches."""

    @abstractmethod
    def parameter_count(self) -> int:
        """The size of the network, found without making it."""

    @abstractmethod
    def new_network(self) -> nn.Module:
        """The network with its starting weights. It maps a batch to the head's distribution."""

    @abstractmethod
    def threads(self) -> AbstractContextManager[None]:
        """A context in which the plan's threads go to PyTorch, or to the native core."""

    def pretrained(self, network: nn.Module) -> list[nn.Parameter]:
        """The parameters that are tuned at `encoder_learning_rate`."""
        return []

    @contextmanager
    def running(self) -> Iterator[None]:
        """Leaves the caller's random state, gradient mode and thread count as they were."""
        with self.threads(), forked_random_state(self.device), torch.enable_grad():
            yield

    def run_epoch(self, number: int, progress: Progress) -> float:
        if len(set(self.gather(number))) > 1:
            raise ChaintagError("to resume, every process must see the checkpoint in --out")
        seed_random_state(self.device, int(self.noise(number).integers(2**63)))
        self.replica.model.train()
        return super().run_epoch(number, progress)

    @torch.no_grad()
    def dev_score(self) -> float:
        if self.plan.layers:
            return mean_dev_score(self.plan, self.plan.bundle(self, self.weights()))
        network = self.optimiser.averaged.eval()
        paths: dict[int, list[int]] = {}
        for rows, batch in self._dev:
            paths.update(zip(rows, network(batch).best()[0].tolist(), strict=True))
        parts = self.replica.gather(paths)
        return self.plan.score({row: path for part in parts for row, path in part.items()})

    def is_warming_up(self, number: int) -> bool:
        return self.loss.is_warming_up((number + 1) / self.plan.settings.loop.epochs - 1e-9)

    def weights(self) -> Arrays:
        return _arrays(self.optimiser.averaged.state_dict())

    def state(self) -> Arrays:
        return _arrays(self.optimiser.state()) | self.targets.state()

    def restore(self, state: Arrays) -> None:
        self.optimiser.restore({name: torch.tensor(array) for name, array in state.items()})
        self.targets.restore(state)

    def gather(self, value: T) -> list[T]:
        return self.replica.gather(value)

    def take_step(
        self, batches: TrainingBatches, targets: AnyTargets, step: list[Ints], done: float
    ) -> None:
        processes = self.plan.job.processes
        share = step[processes.rank :: processes.size]
        # A process with no batch of its own must still take part, and adds nothing.
        for count, rows in enumerate(share or step[:1], 1):
            with self.replica.accumulating(is_last=count >= len(share)):
                distribution = self.replica.model(batches.batch(rows))
                if isinstance(targets, LayerTargets):
                    loss = surrogate_loss(distribution, targets, rows, bool(share))
                else:
                    loss = self.loss.of_batch(distribution, targets, rows, done, bool(share))
                (loss / self.loss_divisor).backward()
        self.optimiser.step(done)


def count_parameters(module: nn.Module) -> int:
    return sum(parameter.numel() for parameter in module.parameters())


def _arrays(tensors: Mapping[str, Tensor]) -> Arrays:
    return {name: tensor.numpy(force=True).copy() for name, tensor in tensors.items()}
