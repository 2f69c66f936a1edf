"""Trains a network in PyTorch. A subclass for each family supplies the network and its batches."""

from abc import abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from typing import TypeVar, cast

import numpy as np
import torch
from torch import Tensor, nn

from chaintag.errors import ChaintagError
from chaintag.kernels.chain import Ints
from chaintag.layers.layout import LayerScores, kind_of
from chaintag.layers.ragged import mask_of
from chaintag.model import Layer, Settings
from chaintag.nn.device import choose_device
from chaintag.nn.heads import LayersHead
from chaintag.training.job import Job
from chaintag.training.loop.progress import Progress
from chaintag.training.loop.stepping import (
    Batches,
    SteppingTrainer,
    TrainingBatches,
)
from chaintag.training.loop.trainer import Arrays, DevOutputs
from chaintag.training.plan import Plan
from chaintag.training.pytorch.distributed import Replica
from chaintag.training.pytorch.loss import NetworkLoss, check_objective
from chaintag.training.pytorch.optimiser import Optimiser
from chaintag.training.supervision.training_data import Sentences
from chaintag.training.targets import Targets

T = TypeVar("T")


class NetworkTrainer(SteppingTrainer):
    """The epochs of a network, alone or as one of `torchrun`'s processes."""

    unsuitable_devices: tuple[str, ...] = ()  # the types that cannot run the network

    def __init__(self, plan: Plan) -> None:
        super().__init__(plan)
        processes = plan.job.processes
        self.device = choose_device(plan.job.device, self.unsuitable_devices)
        self.loss = NetworkLoss(plan, self.device)
        with self.running():
            _seed_random_state(self.device, plan.seed)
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
        self._dev = [([plan.dev[row] for row in rows], dev.batch(rows)) for rows in dev_groups]

    @staticmethod
    def check(job: Job, settings: Settings, layers: Sequence[Layer]) -> None:
        check_objective(settings, layers, job.cost)

    @abstractmethod
    def prepare(self) -> tuple[TrainingBatches, Batches]:
        """Sets `vocabularies` and `files`. Returns the training and dev batches."""

    @abstractmethod
    def parameter_count(self) -> int:
        """The size of the network, found without making it."""

    @abstractmethod
    def new_network(self) -> nn.Module:
        """The network with its starting weights. It maps a batch to the scores of its `head`."""

    @abstractmethod
    def threads(self) -> AbstractContextManager[None]:
        """A context in which the plan's threads go to PyTorch, or to the native core."""

    def pretrained(self, network: nn.Module) -> list[nn.Parameter]:
        """The parameters that are tuned at `encoder_learning_rate`."""
        return []

    @contextmanager
    def running(self) -> Iterator[None]:
        """Leaves the caller's random state, gradient mode and thread count as they were."""
        with self.threads(), _forked_random_state(self.device), torch.enable_grad():
            yield

    def run_epoch(self, number: int, progress: Progress) -> float:
        if len(set(self.gather(number))) > 1:
            raise ChaintagError("to resume, every process must see the checkpoint in --out")
        _seed_random_state(self.device, int(self.noise(number).integers(2**63)))
        self.replica.model.train()
        return super().run_epoch(number, progress)

    def dev_outputs(self) -> DevOutputs:
        """The network runs where it trains, so that its weights need not be copied."""
        network, layouts = self.optimiser.averaged.eval(), self.targets.layouts
        own = _arrays(dict(network.get_submodule("head.layers").named_parameters("head.layers")))

        @torch.no_grad()
        def outputs(sentences: Sentences, batch: object) -> tuple[Sentences, LayerScores]:
            lengths = np.array([len(sentence.tokens) for sentence in sentences])
            scores = network(batch).numpy(force=True)[mask_of(lengths)]
            return sentences, LayerScores([scores[:, each.rows] for each in layouts], lengths)

        kinds = [kind_of(each.layer)(each.layer, each.own(own)) for each in layouts]
        return kinds, (outputs(*each) for each in self._dev)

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
        self, batches: TrainingBatches, targets: Targets, step: list[Ints], done: float
    ) -> None:
        processes = self.plan.job.processes
        share = step[processes.rank :: processes.size]
        head = cast(LayersHead, self.optimiser.model.head)
        # A process with no batch of its own must still take part, and adds nothing.
        for count, rows in enumerate(share or step[:1], 1):
            with self.replica.accumulating(is_last=count >= len(share)):
                scores = self.replica.model(batches.batch(rows))
                loss = self.loss.of_batch(head, scores, targets, rows, done, bool(share))
                (loss / self.loss_divisor).backward()
        self.optimiser.step(done)


def count_parameters(module: nn.Module) -> int:
    return sum(parameter.numel() for parameter in module.parameters())


def _arrays(tensors: Mapping[str, Tensor]) -> Arrays:
    return {name: tensor.numpy(force=True).copy() for name, tensor in tensors.items()}


def _forked_random_state(device: torch.device) -> AbstractContextManager[None]:
    """A context that restores the random state of the CPU and of this device."""
    if device.type == "cpu":
        return torch.random.fork_rng(devices=[])
    return torch.random.fork_rng(devices=[device], device_type=device.type)


def _seed_random_state(device: torch.device, seed: int) -> None:
    """Seeds the CPU and this device, where `torch.manual_seed` would seed every GPU."""
    torch.default_generator.manual_seed(seed)
    if device.type == "cuda":
        torch.cuda.default_generators[device.index].manual_seed(seed)
    elif device.type != "cpu":
        torch.get_device_module(device).manual_seed(seed)
