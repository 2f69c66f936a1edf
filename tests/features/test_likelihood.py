import itertools

import numpy as np
import pytest

from chaintag.features.likelihood import Likelihood, Rules
from chaintag.features.weights import LinearWeights, TokenFeatures
from chaintag.kernels import chain_kernel
from chaintag.kernels.sparse import Sparse, corpus_loss


@pytest.mark.parametrize("paired", [False, True])
def test_the_loss_and_its_gradient_match_enumeration(isa, paired):
    random, lengths = np.random.default_rng(0), np.array([3, 0, 1, 2])
    gold, ids = random.integers(2, size=6), random.integers(-1, 4, size=(6, 2))
    vectors = random.normal(size=(2, 5)).astype(np.float32)
    picks, attributes = random.integers(-1, 4, size=(6, 2)), Sparse.of_rows(ids, 4)
    window = Sparse.of_rows(picks, 4)
    features = TokenFeatures(lengths, attributes, attributes if paired else None, window, vectors)
    rules = Rules(*(np.zeros(shape, np.float32) for shape in ((3, 3), 3, 3)))
    rules.transitions[0, 2] = rules.start[2] = -np.inf
    masks = random.random((4, 3)) < 0.8, np.full((4, 9), paired), np.ones((5, 6), bool)
    likelihood = Likelihood(features, gold, LinearWeights(rules.transitions == 0, *masks), rules, 1)

    def summed(table, rows):
        return (table[rows] * (rows >= 0)[..., None]).sum(1)

    def enumerated(x):
        transitions, states, pairs, dense = (t.astype(float) for t in likelihood.weights(x).tables)
        scores = summed(states, ids) + summed((vectors @ dense).reshape(4, 3), picks)
        moves = summed(pairs, ids).reshape(6, 3, 3) + transitions + rules.transitions

        def score(first, path):
            steps = sum(moves[first + t, path[t - 1], path[t]] for t in range(1, len(path)))
            return rules.start[path[0]] + steps + scores[first + np.arange(len(path)), path].sum()

        return sum(
            np.logaddexp.reduce([score(first, p) for p in itertools.product(range(3), repeat=n)])
            - score(first, gold[first : first + n])
            for first, n in ((0, 3), (3, 1), (4, 2))
        )

    x = (random.integers(-64, 64, likelihood.size) / 64).astype(np.float32)
    loss, gradient = likelihood(x)
    steps = np.eye(len(x), dtype=np.float32) / 1024
    assert loss == pytest.approx(enumerated(x), rel=1e-5)
    assert gradient == pytest.approx(
        [(enumerated(x + s) - enumerated(x - s)) * 512 for s in steps], abs=1e-4
    )


def test_the_rounding_of_the_transitions_does_not_add_up_over_a_corpus(isa):
    random, gold, errors = np.random.default_rng(0), np.zeros((400, 50), np.int64), []
    for _ in range(5):
        scores = (random.normal(size=(400, 50, 3)) + np.array([9, 0, 0])).astype(np.float32)
        edges = [random.normal(size=shape).astype(np.float32) for shape in ((3, 3), 3, 3)]
        exact, plain = (
            chain_kernel(*(x.astype(dtype) for x in (scores, *edges)), None, gold, 1)
            .forward(False)[0]
            .sum(dtype=float)
            for dtype in (np.float64, np.float32)
        )
        loss, _ = corpus_loss(scores.reshape(-1, 3), np.array([gold.shape]), gold.ravel(), edges, 1)
        errors.append((loss + exact, plain - exact))
    corrected, uncorrected = np.abs(errors).mean(axis=0)
    assert corrected < uncorrected / 3
