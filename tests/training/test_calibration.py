import numpy as np
import pytest

from chaintag import Sentence
from chaintag.data.annotation import levels_of
from chaintag.data.tagset import TagSet
from chaintag.layers.chain import ChainLayer
from chaintag.layers.decoding.notation import Notation
from chaintag.layers.decoding.posterior import ChainPosterior
from chaintag.runtime.batch import annotate
from chaintag.training.calibration import calibrate
from chaintag.training.supervision.teachers import chain_layer
from tests.layers.nested_paths import LAYER, random_model

TAGSET = TagSet(("O", "B-X", "I-X"), "BIO")
TRAINING = Notation(TAGSET).training


def calibration_of(distort):
    """Gold tags are drawn from one chain, and the model's scores are a distortion of it."""
    random = np.random.default_rng(0)
    scores = random.normal(scale=3, size=(2000, 4, 5)).astype(np.float32)
    truth = ChainPosterior(scores, *Notation(TAGSET).rules, np.ones((2000, 4), bool))
    gold = truth._kernel.sample(truth._forward[1], random.random((2000, 1, 4), np.float32))
    dev = [Sentence(("w",) * 4, tuple(TRAINING.tags[tag] for tag in path[0])) for path in gold]
    (fitted,) = calibrate(chain_layer(TAGSET), distort(scores.reshape(-1, 5)), dev, 1)
    return fitted


@pytest.mark.parametrize("sharpness", [0.5, 1, 3])
def test_the_temperature_undoes_a_models_overconfidence(sharpness):
    fitted = calibration_of(lambda scores: scores * np.float32(sharpness))
    assert fitted.temperature == pytest.approx(sharpness, rel=0.15)


def test_each_level_of_a_nested_layer_is_judged_by_its_own_entities():
    """Gold has just the model's own entities, so each level may be surer than it is."""
    weights, scores = random_model(0)
    layer, scores = ChainLayer(LAYER, weights), np.tile(scores, (50, 1))
    words = [("w",) * 8] * 50
    answers = annotate(layer, scores, words, LAYER.calibrations, 1)
    dev = [Sentence(words[0], annotations={"": answer}) for answer in answers]
    assert len(levels_of(dev[0].spans)) > 1
    assert all(level.temperature < 0.5 for level in calibrate(layer, scores, dev, 1)[:2])
    flat = [Sentence(s.tokens, s.tags) for s in dev]
    outer, inner, _ = calibrate(layer, scores, flat, 1)
    assert outer.temperature < 0.5 and inner.temperature > 2


def test_a_monotone_map_mends_what_a_temperature_cannot():
    eager = np.array([-4, 0, 0, 0, 0], np.float32)
    fitted = calibration_of(lambda scores: scores + eager)
    assert len(fitted.knots) > 5
    assert (np.diff(fitted.knots) >= 0).all() and (np.diff(fitted.values) >= 0).all()
