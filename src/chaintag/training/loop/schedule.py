"""The course of a training: the order of its batches, and its learning rate at each step."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import assert_never

import numpy as np

from chaintag.kernels.chain import Ints
from chaintag.layers.ragged import group_by_size
from chaintag.model.settings.sections import OptimiserSettings


def shuffled(
    lengths: Ints,
    settings: OptimiserSettings,
    random: np.random.Generator,
    counts: Ints | None = None,
) -> list[Ints]:
    """An epoch's batches: items of like length, grouped and ordered anew each time.

    `counts` has each item's sentences, where that is not one.
    """
    order = np.argsort(lengths * random.uniform(0.95, 1.05, len(lengths)))
    if size := settings.batch_sentences:
        before = np.arange(len(order)) if counts is None else counts[order].cumsum() - counts[order]
        batches = np.split(order, np.flatnonzero(np.diff(before // size)) + 1)
    else:
        batches = group_by_size(order, lengths, settings.batch_tokens)
    return [batches[i] for i in random.permutation(len(batches))]


def shuffled_passages(
    passages: Sequence[Ints],
    lengths: Ints,
    settings: OptimiserSettings,
    random: np.random.Generator,
) -> list[Ints]:
    """An epoch's batches, each with some passages in which the sentences keep their order.

    A passage that does not fit in what is left of a batch goes on in the next.
    """
    rows = np.concatenate([passages[number] for number in random.permutation(len(passages))])
    sizes = np.ones(len(rows), np.int64) if settings.batch_sentences else lengths[rows]
    before = (sizes.cumsum() - sizes) // (settings.batch_sentences or settings.batch_tokens)
    batches = np.split(rows, np.flatnonzero(np.diff(before)) + 1)
    return [batches[i] for i in random.permutation(len(batches))]


@dataclass(frozen=True)
class Schedule:
    """The schedule of one training. `progress` is the share of it that is done."""

    settings: OptimiserSettings
    epochs: int
    steps_per_epoch: int

    def rate(self, progress: float) -> float:
        """The learning rate as a share of its peak."""
        match self.settings.schedule:
            case "linear":
                return min(progress / max(self.settings.warmup, 1e-9), 1 - progress)
            case "inverse":
                return 1 / (1 + 0.05 * int(progress * self.epochs))
            case other:
                assert_never(other)

    def averaging(self, progress: float) -> float:
        """The new weights' share of the running average."""
        # The average spans that share of all steps, or less while training is young.
        span = self.steps_per_epoch * self.epochs * min(self.settings.average, progress / 4)
        return 1 / max(span, 1)
