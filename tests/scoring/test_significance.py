from itertools import product

import numpy as np
import pytest
from scipy.stats import binomtest

from chaintag.scoring import compare, confidence_interval, score
from chaintag.scoring.matching import match
from chaintag.scoring.significance import Interval, type_intervals


@pytest.mark.parametrize(("right", "total"), [(320, 400), (8, 8), (0, 8), (1, 1), (2, 5)])
def test_the_interval_of_an_accuracy_is_the_exact_binomial_one(right, total):
    predicted = [["X"]] * right + [["Y"]] * (total - right)
    interval = confidence_interval([["X"]] * total, predicted, samples=100_000)
    exact = binomtest(right, total).proportion_ci()
    assert (interval.low, interval.high) == pytest.approx(exact, abs=0.004)


@pytest.mark.parametrize("sentences", [1, 3, 10, 60])
@pytest.mark.parametrize("accuracy", [0.6, 0.97])
def test_intervals_cover_the_truth_though_errors_come_by_the_sentence(sentences, accuracy):
    random, covered, trials = np.random.default_rng(0), np.zeros(2), 100
    for _ in range(trials):
        gold = [["X"] * length for length in random.integers(1, 9, sentences)]
        first, second = (
            [tags if random.random() < share else ["Y"] * len(tags) for tags in gold]
            for share in (accuracy, accuracy - 0.05)
        )
        alone = confidence_interval(gold, first, samples=400)
        paired = compare(gold, first, second, samples=400).interval
        covered += alone.low <= accuracy <= alone.high, paired.low <= 0.05 <= paired.high
    assert min(covered) >= 0.93 * trials


def test_with_no_entities_or_too_few_samples_an_interval_covers_everything():
    nothing, some = [["O"]] * 5, [["B-A"], ["O"]] * 50
    assert confidence_interval(nothing, nothing, scheme="BIO") == Interval(0, 1)
    assert compare(nothing, nothing, nothing, scheme="BIO").interval == Interval(-1, 1)
    assert confidence_interval(some, some[::-1], samples=1) == Interval(0, 1)


def test_a_seed_repeats_an_interval():
    sides = [["B-A", "B-A"]] * 30, [["B-A", "O"], ["O", "O"], ["B-A", "B-A"]] * 10
    first, again, other = (confidence_interval(*sides, samples=50, seed=s) for s in (1, 1, 2))
    assert first == again != other
    assert first.low < score(*sides).f1 < first.high


def test_the_p_value_is_that_of_trying_every_swap():
    both, one, none, wrong = ["B-A", "B-A"], ["B-A", "O"], ["O", "O"], ["B-A", "I-A"]
    gold = [both] * 7
    pairs = [
        (both, one),
        (both, one),
        (both, none),
        (one, wrong),
        (one, both),
        (one, one),
        (both, wrong),
    ]

    def gap(swaps):
        sides = zip(
            *(pair[::-1] if s else pair for pair, s in zip(pairs, swaps, strict=True)), strict=True
        )
        first, second = (score(gold, side).f1 for side in sides)
        return first - second

    gaps = [gap(swaps) for swaps in product((False, True), repeat=7)]
    exact = sum(abs(other) >= gaps[0] - 1e-12 for other in gaps) / len(gaps)
    result = compare(gold, *zip(*pairs, strict=True))
    assert result.difference == pytest.approx(gaps[0])
    assert result.p_value == pytest.approx(exact, abs=0.015)
    assert result.interval.low < result.difference < result.interval.high


def test_a_system_does_not_differ_from_itself():
    predicted = [["B-A"], ["O"]]
    result = compare([["B-A"]] * 2, predicted, predicted)
    assert (result.difference, result.p_value) == (0, 1)
    assert result.interval.low < -0.5 and result.interval.high > 0.5  # two sentences prove little


def test_a_types_intervals_count_that_type_alone():
    gold = [["B-A", "B-B"]] * 400
    matching = match(gold, [["B-A", "O"]] * 320 + [["O", "O"]] * 80, "conlleval")
    found, never = type_intervals(matching, "A"), type_intervals(matching, "B")
    margin = 1.96 * (0.8 * 0.2 / 400) ** 0.5
    bounds = found.recall.low, found.recall.high
    assert bounds == pytest.approx((0.8 - margin, 0.8 + margin), abs=0.006)
    assert 0.98 < found.precision.low < found.precision.high == 1
    assert never.precision is None
    assert 0 == never.recall.low < never.recall.high < 0.02


def test_sentences_without_a_rare_type_say_nothing_about_it():
    tags = [["B-A"]] * 8 + [["O"]] * 500
    interval = type_intervals(match(tags, tags, "conlleval"), "A").recall
    assert (interval.low, interval.high) == pytest.approx((0.025 ** (1 / 8), 1), abs=0.02)
