"""How well confidences foretell which predictions are right."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from chaintag.data.tagset import Bools, Ints

Chances = NDArray[np.floating[Any]]

BINS = 10


class Bin(NamedTuple):
    """The predictions with a confidence from `low` up to `high`, and their two means."""

    low: float
    high: float
    size: int
    confidence: float
    accuracy: float


class Curve(NamedTuple):
    """The scores of the predictions that reach each threshold, from the highest down."""

    thresholds: Chances
    precision: Chances
    recall: Chances


def reliability_bins(chances: Chances, right: Bools) -> list[Bin]:
    """Those of ten bins of equal width that hold anything."""
    bins = _bins(chances)
    sums = (np.bincount(bins, weights).tolist() for weights in (None, chances, right))
    return [
        Bin(at / BINS, (at + 1) / BINS, size, total / size, hits / size)
        for at, (size, total, hits) in enumerate(zip(*sums, strict=True))
        if size
    ]


def calibration_error(chances: Chances, right: Bools) -> float:
    """The mean gap between confidence and accuracy, over ten bins of equal width."""
    return float(np.abs(np.bincount(_bins(chances), chances - right)).sum() / max(len(right), 1))


def precision_recall(chances: Chances, right: Bools, support: int) -> Curve:
    """`support` counts what there was to find. No threshold can part equal confidences."""
    thresholds, places = np.unique(chances, return_inverse=True)
    kept, hits = (np.bincount(places, weights)[::-1].cumsum() for weights in (None, right))
    return Curve(thresholds[::-1], hits / kept, hits / max(support, 1))


def _bins(chances: Chances) -> Ints:
    return np.minimum((chances * BINS).astype(np.intp), BINS - 1)
