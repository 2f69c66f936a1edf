"""Confidence intervals of scores, and a paired significance test of two systems.

Every score is a ratio of two counts that are summed over sentences: F1 is twice the correct units
over the gold and the predicted ones together. For plain tags that is the accuracy.

The intervals come from a Bayesian bootstrap, which gives the sentences random Dirichlet weights.
A bootstrap knows only the outcomes that it has seen, so one sentence, or eight right answers of
eight, would give an interval of no width. One imaginary sentence is therefore added: all wrong for
the lower bound, and all right for the upper. With one unit in each sentence, the result is the
exact binomial (Clopper-Pearson) interval.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from chaintag.data.tagset import Ints
from chaintag.errors import ChaintagError
from chaintag.scoring.layer_matching import match_layers
from chaintag.scoring.matching import Labelled, Matching

LEVEL = 0.95
MAX_SAMPLES = 1_000_000
_AT_ONCE = 500

Floats = NDArray[np.float64]


@dataclass(frozen=True)
class Interval:
    """A confidence interval. Where nothing can be said, it covers every possible value."""

    low: float
    high: float
    level: float = LEVEL


class Intervals(NamedTuple):
    """The intervals of one row of scores. None where there is nothing to divide by."""

    precision: Interval | None
    recall: Interval | None
    f1: Interval | None


@dataclass(frozen=True)
class Comparison:
    """Two systems' scores. `difference` is `first` less `second`, and `p_value` is two-sided."""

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
    layer: str | None = None,
) -> Interval:
    """The 95% bootstrap interval of micro F1, or of accuracy for plain tags.

    `layer` names one of several layers, in place of the first.
    """
    _, matching = next(match_layers(gold, predicted, rule, scheme, predicted_scheme, only=layer))
    return interval_of(matching, samples, seed)


def interval_of(matching: Matching, samples: int = 10_000, seed: int = 0) -> Interval:
    return _interval(*_bootstrap(_counts(matching), samples, np.random.default_rng(seed)))


def type_intervals(
    matching: Matching, name: str | None, samples: int = 2_000, seed: int = 0
) -> Intervals:
    """The intervals of one type, or of all types together if `name` is None."""
    gold, predicted = matching.gold, matching.predicted
    counted = [gold.select(matching.correct), predicted, gold]
    if name is not None:
        counted = [units.select(units.types == matching.types.index(name)) for units in counted]
    correct, found, wanted = _by_sentence(matching, *(units.starts for units in counted)).T
    counts = np.column_stack([correct, found, correct, wanted, 2 * correct, found + wanted])
    lower, upper = _bootstrap(counts, samples, np.random.default_rng(seed))
    columns = zip(lower.T, upper.T, counts[:, 1::2].sum(axis=0), strict=True)
    return Intervals(*(_interval(low, high) if total else None for low, high, total in columns))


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
    layer: str | None = None,
) -> Comparison:
    """A paired randomisation test, and a paired bootstrap interval for the difference.

    If the systems are alike, swapping their answers on any sentences should often give as wide
    a gap as the one observed. `layer` names one of several layers, in place of the first.
    """
    truth = list(gold)
    (_, ours), (_, theirs) = (
        next(match_layers(truth, side, rule, scheme, predicted_scheme, only=layer))
        for side in (first, second)
    )
    return comparison_of(ours, theirs, samples, seed)


def comparison_of(
    first: Matching, second: Matching, samples: int = 10_000, seed: int = 0
) -> Comparison:
    counts, random = np.hstack([_counts(first), _counts(second)]), np.random.default_rng(seed)
    totals = counts.sum(axis=0)
    observed = float(_gap(totals))

    rows, times = np.unique(counts, axis=0, return_counts=True)
    swap = np.roll(rows, 2, axis=1) - rows
    as_wide = 0
    for size in _batches(samples):
        swapped = totals + random.binomial(times, 0.5, (size, len(rows))) @ swap
        as_wide += int((np.abs(_gap(swapped)) >= abs(observed) - 1e-12).sum())
    lower, upper = _bootstrap(counts, samples, random)
    return Comparison(
        first=float(_ratios(totals)[0]),
        second=float(_ratios(totals)[1]),
        difference=observed,
        interval=_interval(lower[:, 0] - upper[:, 1], upper[:, 0] - lower[:, 1], least=-1),
        p_value=(as_wide + 1) / (samples + 1),
    )


def _counts(matching: Matching) -> Ints:
    """[sentences, 2]: the numerator and the denominator of F1."""
    total = np.concatenate([matching.gold.starts, matching.predicted.starts])
    return _by_sentence(matching, matching.gold.starts[matching.correct].repeat(2), total)


def _by_sentence(matching: Matching, *positions: Ints) -> Ints:
    """[sentences, len(positions)]: how many of each array of token positions a sentence holds."""
    sentences = len(matching.array.bounds) - 1
    if not sentences:
        raise ChaintagError("there are no sentences to score")
    places = map(matching.array.sentences_of, positions)
    return np.column_stack([np.bincount(place, minlength=sentences) for place in places])


def _bootstrap(counts: Ints, samples: int, random: np.random.Generator) -> tuple[Floats, Floats]:
    """Draws of each ratio for its lower bound and for its upper bound, both [samples, ratios].

    `counts` is [sentences, 2 * ratios], with each numerator before its denominator.
    """
    # Sentences with the same counts share one draw: a sum of n unit gammas is gamma(n).
    rows, times = np.unique(counts, axis=0, return_counts=True)
    sums = np.concatenate(
        [random.standard_gamma(times, (size, len(rows))) @ rows for size in _batches(samples)]
    )
    # The imaginary sentence has as many units as the sentence that an average unit is in.
    sizes = counts[:, 1::2]
    typical = np.maximum((sizes**2).sum(axis=0), 1) / np.maximum(sizes.sum(axis=0), 1)
    imaginary = random.standard_exponential((samples, 1)) * typical
    right, total = sums[:, ::2], sums[:, 1::2] + imaginary
    return right / total, (right + imaginary) / total


def _batches(samples: int) -> Iterator[int]:
    if not 1 <= samples <= MAX_SAMPLES:
        raise ChaintagError(f"the number of samples must be from 1 to {MAX_SAMPLES:,}")
    return (min(_AT_ONCE, samples - done) for done in range(0, samples, _AT_ONCE))


def _ratios(totals: Ints) -> Floats:
    return np.asarray(totals[..., ::2] / np.maximum(totals[..., 1::2], 1))


def _gap(totals: Ints) -> Floats:
    scores = _ratios(totals)
    return np.asarray(scores[..., 0] - scores[..., 1])


def _interval(lower: Floats, upper: Floats, least: float = 0) -> Interval:
    """Cuts a tail off each set of draws. Under 39 draws, none is in a tail, and nothing is cut."""
    tail = int((lower.size + 1) * (1 - LEVEL) / 2)
    if not tail:
        return Interval(float(least), 1.0)
    return Interval(float(np.sort(lower, None)[tail - 1]), float(np.sort(upper, None)[-tail]))
