"""The epochs of a network as steps over batches, whatever takes those steps."""

from abc import abstractmethod
from collections.abc import Sequence
from typing import Any, Protocol

import numpy as np

from chaintag.data.sentence import Sentence
from chaintag.kernels.chain import Ints
from chaintag.layers.heads import HEADS
from chaintag.limits import check_memory
from chaintag.model.settings.sections import OptimiserSettings
from chaintag.training.fine_tuning import carry_over
from chaintag.training.loop.progress import Progress
from chaintag.training.loop.schedule import Schedule
from chaintag.training.loop.trainer import Arrays, FamilyTrainer
from chaintag.training.plan import Plan
from chaintag.training.targets import Targets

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


class SteppingTrainer(FamilyTrainer):
    """Goes through the parts of the data, and through each in steps."""

    batches: TrainingBatches  # the training set, which a subclass prepares

    def __init__(self, plan: Plan) -> None:
        super().__init__(plan)
        self.targets, settings = Targets(plan), plan.settings.optimiser
        # A constant, so that a token counts the same in a small batch as in a full one.
        sentences = settings.batch_sentences or settings.batch_tokens / _SENTENCE_TOKENS
        self.loss_divisor = sentences * settings.accumulate

    @abstractmethod
    def batches_of(self, sentences: Sequence[Sentence]) -> TrainingBatches:
        """Further sentences to learn from."""

    @abstractmethod
    def take_step(
        self, batches: TrainingBatches, targets: Targets, step: list[Ints], done: float
    ) -> None:
        """Updates the weights once. `done` is the share of the training that is done."""

    def start_from_source(self, weights: Arrays) -> None:
        """Writes any source model's weights into these."""
        if source := self.plan.source_model:
            carry_over(source, self.plan.data, weights)

    def noise(self, epoch: int) -> np.random.Generator:
        """The generator of an epoch's dropout, which differs between processes."""
        return np.random.default_rng([self.plan.seed, epoch, 1 + self.plan.job.processes.rank])

    def run_epoch(self, number: int, progress: Progress) -> float:
        order = self._order(number)
        losses = [self._run_part(number, part, order, progress) for part in range(self.plan.parts)]
        return sum(losses) / len(losses)

    def checked_schedule(
        self, parameters: int, dev_groups: list[Ints], *, on_cpu: bool
    ) -> Schedule:
        """The training's schedule, if a network of this size and its batches fit in memory."""
        plan, steps = self.plan, self._steps(self.batches, self._order(0))
        train_groups = [rows for step in steps for rows in step]
        padded_tokens = max(
            len(rows) * max(len(sentences[row].tokens) for row in rows)
            for sentences, groups in ((plan.train, train_groups), (plan.dev, dev_groups))
            for rows in groups
        )
        head = plan.settings.head.name
        tags = max(len(layer.tagset.for_training().tags) for layer in plan.layers)
        scores = padded_tokens * self.targets.layouts[-1].rows.stop
        # On another device, this machine holds only the copies.
        needed = (
            _PARAMETER_BYTES * parameters + _SCORE_BYTES * scores if on_cpu else 32 * parameters
        )
        job = f"training the {head} head on {tags:,} tags, with {parameters:,} weights in all,"
        advice = "Pass --set head=crf" if HEADS[head].scores_pairs else "Lower the model's sizes"
        check_memory(needed, job, f"{advice}, or use fewer tags or shorter sentences.")
        return Schedule(plan.settings.optimiser, plan.settings.loop.epochs, len(steps) * plan.parts)

    def _order(self, epoch: int) -> np.random.Generator:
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
            self.take_step(batches, targets, step, done)
            progress.advance(done)
        return targets.end_epoch(self.gather)

    def _part(self, number: int) -> tuple[TrainingBatches, Targets]:
        if number == 0:
            return self.batches, self.targets
        part = self.plan.part(number)
        return self.batches_of(part.train), Targets(part)

    def _steps(self, batches: TrainingBatches, random: np.random.Generator) -> list[list[Ints]]:
        """For each step, the rows of the batches whose gradients it adds up."""
        settings = self.plan.settings.optimiser
        groups = batches.shuffled(settings, random)
        size = settings.accumulate * self.plan.job.processes.size
        return [groups[first : first + size] for first in range(0, len(groups), size)]
