"""Trains a network in PyTorch. A subclass for each family supplies the network and its batches."""

from abc import abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from typing import Any, Protocol

import numpy as np
import torch
from torch import Tensor, nn

from chaintag.bundle.settings.optimiser import OptimiserSettings
from chaintag.data import Sentence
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
            steps = self._steps(self.batches, self._random(0))
            self._check_memory([rows for step in steps for rows in step], dev_groups)
            network = self.new_network()
            if plan.source_model:
                weights = {name: x.numpy() for name, x in network.state_dict().items()}
                carry_over(plan.source_model, plan.tagset, self.head, weights)
            network.to(self.device)
            self.optimiser = Optimiser(
                network, plan.settings, len(steps) * plan.parts, self.pretrained(network)
            )
        self.replica = Replica(network, processes, self.device, plan.whole_identity)
        self._dev = [(rows.tolist(), dev.batch(rows)) for rows in dev_groups]

    @abstractmethod
    def prepare(self) -> tuple[TrainingBatches, Batches]:
        """Sets `vocabularies` and `files`. Returns the training set's batches and the dev set's."""

    @abstractmethod
    def batches_of(self, sentences: Sequence[Sentence]) -> TrainingBatches:
        """Further sentences to learn from, once `prepare` has run."""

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
        plan = self.plan
        if len(set(self.replica.gather(number))) > 1:
            raise ChaintagError("to resume, every process must see the checkpoint in --out")
        noise = np.random.default_rng([plan.seed, number, 1 + plan.job.processes.rank])
        seed_random_state(self.device, int(noise.integers(2**63)))
        self.replica.model.train()
        order = self._random(number)
        losses = [self._run_part(number, part, order, progress) for part in range(plan.parts)]
        return sum(losses) / len(losses)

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

    def _random(self, epoch: int) -> np.random.Generator:
        """The generator of an epoch's order, which is the same in every process."""
        return np.random.default_rng([self.plan.seed, epoch])

    def _run_part(
        self, epoch: int, part: int, order: np.random.Generator, progress: Progress
    ) -> float:
        """Trains on one part of the data, which is then let go. Returns its loss."""
        batches, targets = self._part(part)
        steps = self._steps(batches, order)
        for place, step in enumerate(steps):
            epochs = epoch + (part + (place + 0.5) / len(steps)) / self.plan.parts
            done = epochs / self.plan.settings.loop.epochs
            self._take_step(batches, targets, step, done)
            progress.advance(done)
        return targets.end_epoch(self.replica.gather)

    def _part(self, number: int) -> tuple[TrainingBatches, Targets]:
        if number == 0:
            return self.batches, self.targets
        part = self.plan.part(number)
        return self.batches_of(part.train), Targets(part, self.device)

    def _steps(self, batches: TrainingBatches, random: np.random.Generator) -> list[list[Ints]]:
        """For each step, the rows of the batches whose gradients it adds up."""
        settings = self.plan.settings.optimiser
        groups = batches.shuffled(settings, random)
        size = settings.accumulate * self.plan.job.processes.size
        return [groups[first : first + size] for first in range(0, len(groups), size)]

    def _take_step(
        self, batches: TrainingBatches, targets: Targets, step: list[Ints], done: float
    ) -> None:
        """Updates the weights once. `done` is the share of the training that is done."""
        settings, processes = self.plan.settings.optimiser, self.plan.job.processes
        # A constant, so that a token counts the same in a small batch as in a full one.
        sentences = settings.batch_sentences or settings.batch_tokens / _SENTENCE_TOKENS
        share = step[processes.rank :: processes.size]
        # A process with no batch of its own must still take part, and adds nothing.
        for count, rows in enumerate(share or step[:1], 1):
            with self.replica.accumulating(is_last=count >= len(share)):
                distribution = self.replica.model(batches.batch(rows))
                loss = targets.loss(distribution, rows, done, bool(share))
                (loss / (sentences * settings.accumulate)).backward()
        self.optimiser.step(done)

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
