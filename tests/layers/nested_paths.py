"""A nested layer with random weights, and the probabilities of its paths by enumeration."""

import math
from itertools import product

import numpy as np

from chaintag.data.tagset import TagSet
from chaintag.layers.chain import ChainLayer, level_columns
from chaintag.model import Calibration, Layer

TAGSET = TagSet(("O", "B-A", "I-A", "B-B", "I-B"), "BIO")
TRAINING = TAGSET.for_training()
LAYER = Layer("entities", "nested", TAGSET, calibrations=(Calibration(),) * 3)
TAGS, LENGTHS = len(TRAINING.tags), np.array([4, 0, 1, 3])
LEGAL = {n: [p for p in product(TRAINING.tags, repeat=n) if TRAINING.is_legal(p)] for n in range(5)}


def random_model(seed, layer=LAYER):
    random = np.random.default_rng(seed)
    weights = {
        name: random.normal(size=tuple(map(len, axes))).astype(np.float32)
        for name, axes in ChainLayer.weight_axes(layer).items()
    }
    scores = 2 * random.normal(size=(LENGTHS.sum(), len(ChainLayer.outputs(layer))))
    # With O unlikely, most entities have others inside.
    scores[:, :: level_columns(layer, 0).stop] -= 3
    return weights, scores.astype(np.float32)


def probabilities(weights, scores, level, parent):
    """Of each legal path over these tokens, which lie in an entity of the type `parent`."""
    own = np.hsplit(scores.astype(float), LAYER.levels)[level]
    emissions, pairs = own[:, :TAGS], own[1:, TAGS:]
    if level:
        around = TRAINING.encode([(0, len(scores), parent)], len(scores))
        emissions += weights[f"{level}.parents"][[TRAINING.index[tag] for tag in around]]
    totals = {}
    for path in LEGAL[len(scores)]:
        ids = np.array([TRAINING.index[tag] for tag in path])
        total = emissions[range(len(ids)), ids].sum()
        if pairs.size:
            total += pairs[range(len(pairs)), ids[:-1] * TAGS + ids[1:]].sum()
        if f"{level}.transitions" in weights:
            total += weights[f"{level}.transitions"][ids[:-1], ids[1:]].sum()
            total += weights[f"{level}.start"][ids[0]] + weights[f"{level}.end"][ids[-1]]
        totals[path] = math.exp(total)
    return {path: total / sum(totals.values()) for path, total in totals.items()}
