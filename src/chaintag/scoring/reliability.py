"""Calibration, and precision against recall: how well confidences predict correctness."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from chaintag.data.tagset import Bools, Ints

Confidences = NDArray[np.floating[Any]]

BINS = 10


class Bin(NamedTuple):
    """The predictions with a confidence from `low` up to `high`, and how often they are right."""

    low: float
    high: float
    size: int
    confidence: float
    accuracy: float


class Curve(NamedTuple):
    """The scores of the predictions that reach each threshold, from the highest down."""

    thresholds: Confidences
    precision: Confidences
    recall: Confidences


def reliability_bins(confidences: Confidences, right: Bools) -> list[Bin]:
    """Sorts predictions into ten equal bins of confidence, and leaves out the empty bins."""
    bins = _bins(confidences)
    sums = (np.bincount(bins, weights).tolist() for weights in (None, confidences, right))
    return [
        Bin(at / BINS, (at + 1) / BINS, size, total / size, hits / size)
        for at, (size, total, hits) in enumerate(zip(*sums, strict=True))
        if size
    ]


def calibration_error(confidences: Confidences, right: Bools) -> float:
    """The expected calibration error: the mean gap between confidence and accuracy in ten bins."""
    return float(
        np.abs(np.bincount(_bins(confidences), confidences - right)).sum() / max(len(right), 1)
    )


def precision_recall(confidences: Confidences, right: Bools, support: int) -> Curve:
    """The curve, with a point for each distinct confidence. `support` counts the gold units."""
    thresholds, places = np.unique(confidences, return_inverse=True)
    kept, hits = (np.bincount(places, weights)[::-1].cumsum() for weights in (None, right))
    return Curve(thresholds[::-1], hits / kept, hits / max(support, 1))


def _bins(confidences: Confidences) -> Ints:
    return np.minimum((confidences * BINS).astype(np.intp), BINS - 1)
