import numpy as np
import pytest

from chaintag.scoring.reliability import calibration_error, precision_recall, reliability_bins

CHANCES = np.array([1.0, 0.25, 0.9, 0.25, 0.55])
RIGHT = np.array([True, True, False, False, True])


def test_a_bin_has_the_means_of_its_predictions_and_the_last_holds_certainty():
    bins = [(0.2, 0.3, 2, 0.25, 0.5), (0.5, 0.6, 1, 0.55, 1), (0.9, 1, 2, 0.95, 0.5)]
    assert np.array(reliability_bins(CHANCES, RIGHT)) == pytest.approx(np.array(bins))


def test_the_calibration_error_weighs_each_bins_gap_by_its_size():
    assert calibration_error(CHANCES, RIGHT) == pytest.approx((2 * 0.25 + 0.45 + 2 * 0.45) / 5)
    assert calibration_error(CHANCES[:0], RIGHT[:0]) == 0


def test_equal_confidences_are_one_point_of_the_curve():
    curve = precision_recall(CHANCES, RIGHT, support=10)
    assert curve.thresholds.tolist() == [1, 0.9, 0.55, 0.25]
    assert curve.precision == pytest.approx([1, 1 / 2, 2 / 3, 3 / 5])
    assert curve.recall == pytest.approx([0.1, 0.1, 0.2, 0.3])
