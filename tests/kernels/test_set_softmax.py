"""The softmax over sets of parts, against the same sums in NumPy."""

import numpy as np
import pytest

from chaintag.kernels.set_softmax import TagSets, best_sets, set_loss

pytestmark = pytest.mark.native


@pytest.mark.parametrize("tokens", [0, 1, 7, 16, 37, 133])
def test_the_best_tag_the_loss_and_its_gradients_are_the_dense_softmaxs(isa, tokens):
    random = np.random.default_rng(tokens)
    has_part = random.random((23, 6)) < 0.4
    has_part[3] = False
    sets = TagSets(np.append(0, has_part.sum(1).cumsum()), np.nonzero(has_part)[1].copy())
    scores, bias = (3 * random.normal(size=s).astype(np.float32) for s in [(tokens, 6), 23])
    dense, gold = scores.astype(float) @ has_part.T + bias, random.integers(23, size=tokens)

    def softmax(scale):
        return np.exp(scale * dense) / np.exp(scale * dense).sum(1, keepdims=True)

    tags, probabilities = best_sets(scores, sets, bias, 0.5)
    assert tags.tolist() == dense.argmax(1).tolist()
    np.testing.assert_allclose(probabilities, softmax(0.5).max(1), rtol=1e-4)

    of_bias, slopes = np.ones(23, np.float32), 0.25 * (softmax(1) - np.eye(23)[gold])
    loss, of_scores = set_loss(scores, sets, bias, gold, 0.25, of_bias)
    assert loss == pytest.approx(-np.log(softmax(1)[np.arange(tokens), gold]).sum(), rel=1e-5)
    np.testing.assert_allclose(of_scores, slopes @ has_part, atol=1e-5)
    np.testing.assert_allclose(of_bias, 1 + slopes.sum(0), atol=1e-5)


def test_a_part_or_a_gold_tag_out_of_range_is_refused(isa):
    scores, bias = np.zeros((1, 2), np.float32), np.zeros(1, np.float32)
    with pytest.raises(ValueError, match="a part"):
        best_sets(scores, TagSets(np.array([0, 1]), np.array([2])), bias, 1)
    with pytest.raises(ValueError, match="a gold tag"):
        set_loss(scores, TagSets(np.array([0, 1]), np.array([1])), bias, np.array([1]), 1, bias)
