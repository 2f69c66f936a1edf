"""Draws an epoch's batches."""

import numpy as np

from chaintag.bundle.settings.optimiser import OptimiserSettings
from chaintag.kernels.chain import Ints
from chaintag.runtime.batch import group_by_size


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
