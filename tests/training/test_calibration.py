import numpy as np
import pytest

from chaintag import Sentence
from chaintag.data.tagset import TagSet
from chaintag.layers.decoding.notation import Notation, penalties
from chaintag.layers.decoding.posterior import ChainPosterior
from chaintag.runtime.backend import Backend
from chaintag.training.calibration import calibrate

TAGSET = TagSet(("O", "B-X", "I-X"), "BIO")
TRAINING = Notation(TAGSET).training


class DistortingBackend(Backend):
    """Gold tags are drawn from one chain; the backend reports a distortion of it."""

    scores_per_token = 5

    def __init__(self, distort):
        random = np.random.default_rng(0)
        rules = map(
            penalties, (TRAINING.legal_transitions, TRAINING.legal_starts, TRAINING.legal_ends)
        )
        scores = random.normal(scale=3, size=(2000, 4, 5)).astype(np.float32)
        truth = ChainPosterior(scores, *rules, np.ones((2000, 4), bool))
        gold = truth._kernel.sample(truth._forward[1], random.random((2000, 1, 4), np.float32))
        self.dev = [
            Sentence(("w",) * 4, tuple(TRAINING.tags[tag] for tag in path[0])) for path in gold
        ]
        self.posterior = distort(truth)

    def prepare(self, sentences, columns):
        return lambda threads: [(np.arange(2000), self.posterior)]


@pytest.mark.parametrize("sharpness", [0.5, 1, 3])
def test_the_temperature_undoes_a_models_overconfidence(sharpness):
    backend = DistortingBackend(lambda truth: truth.tempered(1 / sharpness))
    assert calibrate(backend, TAGSET, backend.dev, 1).temperature == pytest.approx(
        sharpness, rel=0.15
    )


def test_a_monotone_map_mends_what_a_temperature_cannot():
    eager = np.array([-4, 0, 0, 0, 0], np.float32)
    backend = DistortingBackend(lambda truth: truth.shifted(eager, None))
    fitted = calibrate(backend, TAGSET, backend.dev, 1)
    assert len(fitted.knots) > 5
    assert (np.diff(fitted.knots) >= 0).all() and (np.diff(fitted.values) >= 0).all()
