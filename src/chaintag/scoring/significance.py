"""How far a score can be trusted: a bootstrap interval, and a paired test of two systems.

The score is micro F1, or accuracy for plain tags. Either is 2 * correct / total, with both summed
over sentences, so sentences that have the same counts can be drawn together.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from chaintag.data.tagset import Ints
from chaintag.errors import ChaintagError
from chaintag.scoring.matching import Labelled, Matching, match

LEVEL = 0.95
MAX_SAMPLES = 1_000_000
_AT_ONCE = 500


@dataclass(frozen=True)
class Interval:
    low: float
    high: float
    level: float = LEVEL


class Intervals(NamedTuple):
    """None where there is nothing to divide by."""

    precision: Interval | None
    recall: Interval | None
    f1: Interval | None


@dataclass(frozen=True)
class Comparison:
    """`difference` is the first system's score less the second's. `p_value` is two-sided."""

    first: float
    second: float
    difference: float
    interval: Interval
    p_value: float


def confidence_interval(
    gold: Labelled,
    predicted: Labelled,
    *,
    rule: str = "conlleval",
    scheme: str | None = None,
    predicted_scheme: str | None = None,
    samples: int = 10_000,
    seed: int = 0,
) -> Interval:
    """The percentile bootstrap over sentences."""
    return interval_of(match(gold, predicted, rule, scheme, predicted_scheme), samples, seed)


def interval_of(matching: Matching, samples: int = 10_000, seed: int = 0) -> Interval:
    return _interval(_score(_resampled(_counts(matching), samples, np.random.default_rng(seed))))


def type_intervals(
    matching: Matching, name: str | None, samples: int = 2_000, seed: int = 0
) -> Intervals:
    """The same bootstrap for one type, or for all together if `name` is None.

    A draw that holds none of a rare type says nothing about it, and does not count as a score of 0.
    """
    gold, predicted = matching.gold, matching.predicted
    counted = [gold.select(matching.correct), predicted, gold]
    if name is not None:
        counted = [units.select(units.types == matching.types.index(name)) for units in counted]
    counts = _by_sentence(matching, *(units.starts for units in counted))
    correct, found, wanted = _resampled(counts, samples, np.random.default_rng(seed)).T
    ratios = (correct, found), (correct, wanted), (2 * correct, found + wanted)
    return Intervals(*(_interval(a[b > 0] / b[b > 0]) if b.any() else None for a, b in ratios))


def compare(
    gold: Labelled,
    first: Labelled,
    second: Labelled,
    *,
    rule: str = "conlleval",
    scheme: str | None = None,
    predicted_scheme: str | None = None,
    samples: int = 10_000,
    seed: int = 0,
) -> Comparison:
    """A paired randomisation test, and a paired bootstrap interval for the difference.

    If the systems are alike, swapping their answers on any sentences should often give as wide
    a gap as the one observed.
    """
    truth, random = list(gold), np.random.default_rng(seed)
    counts = np.hstack(
        [_counts(match(truth, side, rule, scheme, predicted_scheme)) for side in (first, second)]
    )
    totals = counts.sum(axis=0)
    observed = float(_gap(totals))

    rows, times = np.unique(counts, axis=0, return_counts=True)
    swap = np.roll(rows, 2, axis=1) - rows
    as_wide = 0
    for size in _batches(samples):
        swapped = totals + random.binomial(times, 0.5, (size, len(rows))) @ swap
        as_wide += int((np.abs(_gap(swapped)) >= abs(observed) - 1e-12).sum())
    return Comparison(
        first=float(_score(totals[:2])),
        second=float(_score(totals[2:])),
        difference=observed,
        interval=_interval(_gap(_resampled(counts, samples, random))),
        p_value=(as_wide + 1) / (samples + 1),
    )


def _counts(matching: Matching) -> Ints:
    """[sentences, 2]: what is correct, and what the gold and the predictions have in all."""
    total = np.concatenate([matching.gold.starts, matching.predicted.starts])
    return _by_sentence(matching, matching.gold.starts[matching.correct], total)


def _by_sentence(matching: Matching, *positions: Ints) -> Ints:
    """[sentences, len(positions)]: how many of each array of token positions a sentence holds."""
    sentences = len(matching.array.bounds) - 1
    if not sentences:
        raise ChaintagError("there are no sentences to score")
    places = map(matching.array.sentences_of, positions)
    return np.column_stack([np.bincount(place, minlength=sentences) for place in places])


def _resampled(counts: Ints, samples: int, random: np.random.Generator) -> Ints:
    rows, times = np.unique(counts, axis=0, return_counts=True)
    draws = (random.multinomial(len(counts), times / len(counts), n) for n in _batches(samples))
    return np.concatenate([draw @ rows for draw in draws])


def _batches(samples: int) -> Iterator[int]:
    if not 1 <= samples <= MAX_SAMPLES:
        raise ChaintagError(f"the number of samples must be from 1 to {MAX_SAMPLES:,}")
    return (min(_AT_ONCE, samples - done) for done in range(0, samples, _AT_ONCE))


def _score(totals: Ints) -> NDArray[np.float64]:
    return np.asarray(2 * totals[..., 0] / np.maximum(totals[..., 1], 1))


def _gap(totals: Ints) -> NDArray[np.float64]:
    return _score(totals[..., :2]) - _score(totals[..., 2:])


def _interval(values: NDArray[np.float64]) -> Interval:
    low, high = np.quantile(values, [(1 - LEVEL) / 2, (1 + LEVEL) / 2]).tolist()
    return Interval(low, high)
