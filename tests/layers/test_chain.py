"""Nested decoding with each exact head, against the enumeration of all paths at each level."""

from dataclasses import replace

import numpy as np
import pytest

from chaintag.layers.chain import ChainLayer
from chaintag.model.settings.sections import HeadSettings
from chaintag.runtime.batch import annotate
from tests.layers.nested_paths import LAYER, LENGTHS, TRAINING, probabilities, random_model


def best_entities(weights, scores, level=0, parent=None, offset=0):
    if level == LAYER.levels or not len(scores):
        return
    paths = probabilities(weights, scores, level, parent)
    for span in TRAINING.spans(max(paths, key=paths.get)):
        start, end, kind = span
        chance = sum(p for path, p in paths.items() if span in TRAINING.spans(path))
        yield (offset + start, offset + end, kind), chance
        yield from best_entities(weights, scores[start:end], level + 1, kind, offset + start)


@pytest.mark.parametrize("head", ["crf", "pair-crf", "independent"])
@pytest.mark.parametrize("seed", range(4))
def test_each_level_is_the_best_path_inside_the_one_before(isa, head, seed):
    layer = replace(LAYER, head=HeadSettings(name=head))
    weights, scores = random_model(seed, layer)
    words = [("w",) * length for length in LENGTHS]
    answers = annotate(ChainLayer(layer, weights), scores, words, layer.calibrations, 1)
    assert any(answer.entities for answer in answers)
    for answer, own in zip(answers, np.split(scores, LENGTHS.cumsum()[:-1]), strict=True):
        expected = {}
        for span, chance in best_entities(weights, own):
            expected.setdefault(span, chance)
        found = {(e.start, e.end, e.type): e.confidence for e in answer.entities}
        assert len(found) == len(answer.entities) and tuple(found) == answer.spans
        assert found == pytest.approx(expected, rel=1e-4)
        assert list(found) == sorted(found, key=lambda span: (span[0], -span[1]))
