from itertools import product

import pytest

from chaintag.scoring import compare, confidence_interval, score
from chaintag.scoring.matching import match
from chaintag.scoring.significance import Interval, type_intervals


def test_the_interval_of_an_accuracy_is_the_binomial_one():
    interval = confidence_interval([["X"]] * 400, [["X"]] * 320 + [["Y"]] * 80)
    margin = 1.96 * (0.8 * 0.2 / 400) ** 0.5
    assert (interval.low, interval.high) == pytest.approx((0.8 - margin, 0.8 + margin), abs=0.004)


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
    assert (result.difference, result.p_value, result.interval.high) == (0, 1, 0)


def test_a_types_intervals_count_that_type_alone():
    gold = [["B-A", "B-B"]] * 400
    matching = match(gold, [["B-A", "O"]] * 320 + [["O", "O"]] * 80, "conlleval")
    found, never = type_intervals(matching, "A"), type_intervals(matching, "B")
    margin = 1.96 * (0.8 * 0.2 / 400) ** 0.5
    bounds = found.recall.low, found.recall.high
    assert bounds == pytest.approx((0.8 - margin, 0.8 + margin), abs=0.006)
    assert found.precision == Interval(1, 1)
    assert never == (None, Interval(0, 0), Interval(0, 0))


def test_a_draw_without_a_rare_type_is_not_a_score_of_zero():
    tags = [["B-A"]] + [["O"]] * 50
    assert type_intervals(match(tags, tags, "conlleval"), "A").f1 == Interval(1, 1)
