"""The recurrent network's weights: their names and shapes, as PyTorch has them, and their start."""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from chaintag.model import Layer
from chaintag.model.settings.recurrent import RecurrentSettings
from chaintag.runtime.layers.layout import layouts_of
from chaintag.runtime.recurrent.lexicon import CHARACTERS, Lexicon, feature_sizes, input_width
from chaintag.runtime.spelling import Spellings
from chaintag.training.loop.trainer import Arrays

VECTOR_SCALE = "embedder.vector_scale"
CHARACTER_WEIGHTS = tuple(
    f"embedder.characters.{name}" for name in ("table.weight", "filters.weight", "filters.bias")
)
# For each direction: the input weights, the hidden weights, and two biases that are added.
CELL_WEIGHTS = tuple(
    [f"encoder.network.{name}_{side}" for name in ("weight_ih", "weight_hh", "bias_ih", "bias_hh")]
    for side in ("l0", "l0_reverse")
)
EDGE_WEIGHTS = ("head.transitions", "head.start", "head.end")


class Layout(NamedTuple):
    """A weight's shape, and how it starts: normal, or else uniform, with this spread about 0."""

    shape: tuple[int, ...]
    spread: float
    is_normal: bool = False


def table_name(feature: str) -> str:
    return f"embedder.features.{feature}.weight"


def layouts(
    settings: RecurrentSettings, lexicon: Lexicon, tags: int, layers: Sequence[Layer] = ()
) -> dict[str, Layout]:
    """Each weight that is learnt, in the order of PyTorch's parameters, which checkpoints use."""
    found = {
        table_name(name): Layout((lexicon.rows(name), size), 0.1, is_normal=True)
        for name, size in feature_sizes(settings, lexicon.vector_width).items()
    }
    if settings.characters == "cnn":
        size = settings.character_size
        found[CHARACTER_WEIGHTS[0]] = Layout((lexicon.rows(CHARACTERS), size), 1, is_normal=True)
        found |= _linear("embedder.characters.filters", settings.character_filters, 3 * size)
    hidden, context = settings.hidden_size, settings.context_size
    rows, inputs = settings.gates * hidden, input_width(settings, lexicon.vector_width)
    for names in CELL_WEIGHTS:
        shapes = zip(names, [(rows, inputs), (rows, hidden), (rows,), (rows,)], strict=True)
        found |= {name: Layout(shape, hidden**-0.5) for name, shape in shapes}
    if context:
        shape = (2 * context + 1, 2 * hidden)
        found["context.projection.weight"] = Layout(shape, (2 * hidden) ** -0.5)
        found |= _linear("context.document", context, context)
    own, outputs = dict(zip(EDGE_WEIGHTS, [(tags, tags), (tags,), (tags,)], strict=True)), tags
    if parts := layouts_of(layers):
        own = {name: shape for part in parts for name, shape in part.shapes.items()}
        outputs = parts[-1].rows.stop
    found |= {name: Layout(shape, 0) for name, shape in own.items()}
    return found | _linear("head.emissions", outputs, 2 * hidden + context)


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


def _linear(name: str, outputs: int, inputs: int) -> dict[str, Layout]:
    shapes = {f"{name}.weight": (outputs, inputs), f"{name}.bias": (outputs,)}
    return {key: Layout(shape, inputs**-0.5) for key, shape in shapes.items()}
