"""Nested decoding and its loss, against the enumeration of all paths at each level."""

import math
from itertools import product

import numpy as np
import pytest

from chaintag import Sentence
from chaintag.data.annotation import levels_of
from chaintag.data.tagset import TagSet
from chaintag.model import Calibration, Layer, Settings
from chaintag.runtime.layers.chain import ChainDecoder
from chaintag.runtime.layers.decoder import Request
from chaintag.runtime.tokenized_input import TokenizedInput
from chaintag.training.corpora import TrainingData
from chaintag.training.layers.chain import ChainLearner
from chaintag.training.layers.learner import Step

TAGSET = TagSet(("O", "B-A", "I-A", "B-B", "I-B"), "BIO")
TRAINING = TAGSET.for_training()
LAYER = Layer("entities", "nested", TAGSET, calibrations=(Calibration(),) * 3)
TAGS, LENGTHS = len(TRAINING.tags), np.array([4, 0, 1, 3])
LEGAL = {n: [p for p in product(TRAINING.tags, repeat=n) if TRAINING.is_legal(p)] for n in range(5)}


def random_model(seed):
    random = np.random.default_rng(seed)
    weights = {
        name: random.normal(size=tuple(map(len, axes))).astype(np.float32)
        for name, axes in ChainDecoder.weight_axes(LAYER).items()
    }
    scores = 2 * random.normal(size=(LENGTHS.sum(), 3 * TAGS)).astype(np.float32)
    scores[:, ::TAGS] -= 3  # With O unlikely, most entities have others inside.
    return weights, scores


def probabilities(weights, scores, level, parent):
    """Of each legal path over these tokens, which lie in an entity of the type `parent`."""
    emissions = scores[:, level * TAGS : (level + 1) * TAGS].astype(float)
    if level:
        around = TRAINING.encode([(0, len(scores), parent)], len(scores))
        emissions += weights[f"parents{level}"][[TRAINING.index[tag] for tag in around]]
    totals = {}
    for path in LEGAL[len(scores)]:
        ids = [TRAINING.index[tag] for tag in path]
        total = (
            emissions[range(len(ids)), ids].sum()
            + weights[f"transitions{level}"][ids[:-1], ids[1:]].sum()
        )
        totals[path] = math.exp(
            total + weights[f"start{level}"][ids[0]] + weights[f"end{level}"][ids[-1]]
        )
    return {path: total / sum(totals.values()) for path, total in totals.items()}


def best_entities(weights, scores, level=0, parent=None, offset=0):
    if level == LAYER.levels or not len(scores):
        return
    paths = probabilities(weights, scores, level, parent)
    for span in TRAINING.spans(max(paths, key=paths.get)):
        start, end, kind = span
        chance = sum(p for path, p in paths.items() if span in TRAINING.spans(path))
        yield (offset + start, offset + end, kind), chance
        yield from best_entities(weights, scores[start:end], level + 1, kind, offset + start)


@pytest.mark.parametrize("seed", range(8))
def test_each_level_is_the_best_path_inside_the_one_before(isa, seed):
    weights, scores = random_model(seed)
    words = [("w",) * length for length in LENGTHS]
    inputs = [TokenizedInput(tokens, ((0, len(tokens)),)) for tokens in words]
    request = Request(inputs, words, LENGTHS, LAYER.calibrations, 1)
    answers = ChainDecoder(LAYER, weights).decode(scores, request)()
    assert any(answer.entities for answer in answers)
    for answer, own in zip(answers, np.split(scores, LENGTHS.cumsum()[:-1]), strict=True):
        expected = {}
        for span, chance in best_entities(weights, own):
            expected.setdefault(span, chance)
        found = {(e.start, e.end, e.type): e.confidence for e in answer.entities}
        assert len(found) == len(answer.entities)
        assert found == pytest.approx(expected, rel=1e-4)
        assert list(found) == sorted(found, key=lambda span: (span[0], -span[1]))


def test_the_loss_is_the_gold_paths_and_its_gradient_is_its_slope(isa):
    golds = [((0, 3, "A"), (1, 3, "B"), (1, 2, "A"), (3, 4, "B")), ((0, 1, "A"), (0, 1, "B")), ()]
    lengths, (weights, scores) = LENGTHS[LENGTHS > 0].tolist(), random_model(0)
    sentences = [
        Sentence(
            ("w",) * n, tuple(TAGSET.encode([*levels_of(gold), []][0], n)), scheme="BIO", spans=gold
        )
        for gold, n in zip(golds, lengths, strict=True)
    ]

    def expected():
        total = 0
        for gold, own in zip(golds, np.split(scores, np.cumsum(lengths)[:-1]), strict=True):
            levels = [[(0, len(own), None)], *levels_of(gold), [], [], []]
            for level in range(LAYER.levels):
                tags = tuple(TRAINING.encode(levels[level + 1], len(own)))
                for start, end, kind in levels[level]:
                    total -= math.log(
                        probabilities(weights, own[start:end], level, kind)[tags[start:end]]
                    )
        return total

    learner = ChainLearner(
        LAYER, TrainingData(TAGSET, sentences, [frozenset()] * 3), Settings().supervision
    )
    gradients = {name: np.zeros_like(array) for name, array in weights.items()}
    loss, of_scores = learner.loss(scores, np.arange(3), Step(weights, gradients, 1, None))
    assert loss == pytest.approx(expected(), rel=1e-5)
    for array, gradient in [(scores, of_scores), *((weights[n], gradients[n]) for n in weights)]:
        kept, norm, losses = array.copy(), np.linalg.norm(gradient), []
        for step in (0.01, -0.01):
            array[...] = kept + step * gradient / norm
            losses.append(expected())
        array[...] = kept
        assert (losses[0] - losses[1]) / 0.02 == pytest.approx(norm, rel=0.01)
