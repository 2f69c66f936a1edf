"""Trains a network in PyTorch. A subclass for each family supplies the network and its batches."""

from abc import abstractmethod
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from typing import Any, Protocol

import numpy as np
import torch
from torch import Tensor, nn

from chaintag.bundle.settings.optimiser import OptimiserSettings
from chaintag.errors import ChaintagError
from chaintag.heads import HEADS
from chaintag.kernels.chain import Ints
from chaintag.memory import check_memory
from chaintag.training.fine_tuning import carry_over
from chaintag.training.loop.distributed import Replica
from chaintag.training.loop.progress import Progress
from chaintag.training.loop.trainer import Arrays, Trainer
from chaintag.training.plan import Plan
from chaintag.training.supervision.targets import Targets
from chaintag.training.trainers.device import choose_device, forked_random_state, seed_random_state
from chaintag.training.trainers.optimiser import Optimiser

# A batch that is counted in tokens is weighed as if its sentences were this long.
_SENTENCE_TOKENS = 15
# About the peak, in bytes. A parameter has a gradient, two moments, an average, the best epoch's
# copy and a checkpoint's copies of those. A head's score has a gradient, and temporary copies.
_PARAMETER_BYTES, _SCORE_BYTES = 64, 16


class Batches(Protocol):
    """Some sentences as a network's input. Rows are the sentences' numbers."""

    def batch(self, rows: Ints) -> Any:
        """The input for these sentences."""

    def in_order(self) -> list[Ints]:
        """The rows of each batch for scoring."""


class TrainingBatches(Batches, Protocol):
    """Sentences to learn from."""

    def shuffled(self, settings: OptimiserSettings, random: np.random.Generator) -> list[Ints]:
        """The rows of each of an epoch's batches."""


class NetworkTrainer(Trainer):
    """The epochs of a network, alone or as one of `torchrun`'s processes."""

    def __init__(self, plan: Plan) -> None:
        self.plan, self.head, processes = plan, HEADS[plan.settings.head.name], plan.job.processes
        self.device = choose_device(plan.settings.optimiser.device, processes)
        self.targets = Targets(plan, self.device)
        with self.running():
            seed_random_state(self.device, plan.seed)
            self.batches, dev = self.prepare()
            dev_groups = dev.in_order()[processes.rank :: processes.size] if plan.dev else []
            steps = self._steps(0)
            self._check_memory([rows for step in steps for rows in step], dev_groups)
            network = self.new_network()
            if plan.source_model:
                weights = {name: x.numpy() for name, x in network.state_dict().items()}
                carry_over(plan.source_model, plan.tagset, self.head, weights)
            network.to(self.device)
            self.optimiser = Optimiser(network, plan.settings, len(steps), self.pretrained(network))
        self.replica = Replica(network, processes, self.device, plan.whole_identity)
        self._dev = [(rows.tolist(), dev.batch(rows)) for rows in dev_groups]

    @abstractmethod
    def prepare(self) -> tuple[TrainingBatches, Batches]:
        """Sets `vocabularies` and `files`. Returns the training set's batches and the dev set's."""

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
        plan, targets = self.plan, self.targets
        settings, processes = plan.settings.optimiser, plan.job.processes
        if len(set(self.replica.gather(number))) > 1:
            raise ChaintagError("to resume, every process must see the checkpoint in --out")
        noise = np.random.default_rng([plan.seed, number, 1 + processes.rank])
        seed_random_state(self.device, int(noise.integers(2**63)))
        network, steps = self.replica.model.train(), self._steps(number)
        # A constant, so that a token counts the same in a small batch as in a full one.
        sentences = settings.batch_sentences or settings.batch_tokens / _SENTENCE_TOKENS
        for place, batches in enumerate(steps):
            done = (number + (place + 0.5) / len(steps)) / plan.settings.loop.epochs
            share = batches[processes.rank :: processes.size]
            # A process with no batch of its own must still take part, and adds nothing.
            for count, rows in enumerate(share or batches[:1], 1):
                with self.replica.accumulating(is_last=count >= len(share)):
                    loss = targets.loss(network(self.batches.batch(rows)), rows, done, bool(share))
                    (loss / (sentences * settings.accumulate)).backward()
            self.optimiser.step(done)
            progress.advance(done)
        return targets.end_epoch(self.replica.gather)

    @torch.no_grad()
    def dev_score(self) -> float:
        network = self.optimiser.averaged.eval()
        paths: dict[int, list[int]] = {}
        for rows, batch in self._dev:
            paths.update(zip(rows, network(batch).best()[0].tolist(), strict=True))
        parts = self.replica.gather(paths)
        return self.plan.score({row: path for part in parts for row, path in part.items()})

    def is_warming_up(self, number: int) -> bool:
        return self.targets.is_warming_up((number + 1) / self.plan.settings.loop.epochs - 1e-9)

    def weights(self) -> Arrays:
        return _arrays(self.optimiser.averaged.state_dict())

    def state(self) -> Arrays:
        return _arrays(self.optimiser.state()) | self.targets.state()

    def restore(self, state: Arrays) -> None:
        self.optimiser.restore({name: torch.tensor(array) for name, array in state.items()})
        self.targets.restore(state)

    def _steps(self, epoch: int) -> list[list[Ints]]:
        """For each of an epoch's steps, the batches whose gradients it adds up."""
        settings = self.plan.settings.optimiser
        batches = self.batches.shuffled(settings, np.random.default_rng([self.plan.seed, epoch]))
        size = settings.accumulate * self.plan.job.processes.size
        return [batches[first : first + size] for first in range(0, len(batches), size)]

    def _check_memory(self, train_groups: list[Ints], dev_groups: list[Ints]) -> None:
        plan, tags, parameters = (
            self.plan,
            len(self.plan.tagset.for_training().tags),
            self.parameter_count(),
        )
        padded_tokens = max(
            len(rows) * max(len(sentences[row].tokens) for row in rows)
            for sentences, groups in ((plan.train, train_groups), (plan.dev, dev_groups))
            for rows in groups
        )
        scores = padded_tokens * self.head.scores_per_token(tags)
        # On another device, this machine holds only the copies.
        on_cpu = self.device.type == "cpu"
        needed = (
            _PARAMETER_BYTES * parameters + _SCORE_BYTES * scores if on_cpu else 32 * parameters
        )
        head = plan.settings.head.name
        job = f"training the {head} head on {tags:,} tags, with {parameters:,} weights in all,"
        advice = "Pass --set head=crf" if self.head.scores_pairs else "Lower the model's sizes"
        check_memory(needed, job, f"{advice}, or use fewer tags or shorter sentences.")


def count_parameters(module: nn.Module) -> int:
    return sum(parameter.numel() for parameter in module.parameters())


def _arrays(tensors: Mapping[str, Tensor]) -> Arrays:
    return {name: tensor.numpy(force=True).copy() for name, tensor in tensors.items()}
