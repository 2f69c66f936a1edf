"""The recurrent network's weights with its head's, and their start."""

import math
from collections.abc import Mapping, Sequence

import numpy as np

from chaintag.kernels.optimiser import Pace
from chaintag.layers.layout import LINEAR_MAP, layouts_of
from chaintag.model import Layer
from chaintag.model.settings.recurrent import RecurrentSettings
from chaintag.runtime.recurrent.lexicon import Lexicon
from chaintag.runtime.recurrent.weights import (
    SUBWORD_TABLE,
    VECTOR_SCALE,
    Layout,
    linear_layouts,
    network_layouts,
    table_name,
)
from chaintag.runtime.spelling import Spellings
from chaintag.training.loop.trainer import Arrays


def layouts(
    settings: RecurrentSettings, lexicon: Lexicon, layers: Sequence[Layer]
) -> dict[str, Layout]:
    """Each weight that is learnt, in the order of PyTorch's parameters, which checkpoints use."""
    found, parts = network_layouts(settings, lexicon), layouts_of(layers)
    found |= {name: Layout(shape, 0) for part in parts for name, shape in part.shapes.items()}
    width = 2 * settings.hidden_size + settings.context_size
    return found | dict(zip(LINEAR_MAP, linear_layouts(parts[-1].rows.stop, width), strict=True))


def paces(settings: RecurrentSettings) -> dict[str, Pace]:
    """Pretrained rows learn slowly, and do not decay: the rare ones would be lost."""
    return {SUBWORD_TABLE: Pace(settings.subword_rate, decay=0)}


def count_weights(layouts: Mapping[str, Layout]) -> int:
    return sum(math.prod(layout.shape) for layout in layouts.values())


def starting_weights(
    layouts: Mapping[str, Layout], settings: RecurrentSettings, lexicon: Lexicon, seed: int
) -> Arrays:
    """Random weights, and the scale of the vectors."""
    random, weights = np.random.default_rng(seed), {VECTOR_SCALE: np.ones((), np.float32)}
    for name, (shape, spread, is_normal) in layouts.items():
        draws = random.normal(size=shape) if is_normal else random.uniform(-1, 1, shape)
        weights[name] = (draws * spread).astype(np.float32)
    if lexicon.vectors is None or lexicon.vector_index is None:
        return weights
    if settings.tune_vectors:
        has_vector = lexicon.vector_index.has(Spellings(lexicon.vocabularies["word"]))
        weights[table_name("word")][np.append(True, has_vector)] = 0
    else:
        weights[VECTOR_SCALE][...] = lexicon.vector_scale()
    return weights
