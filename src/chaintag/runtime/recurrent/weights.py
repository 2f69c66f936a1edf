"""The recurrent network's weights, but for its head's: their names, their shapes and their start.

The names are those that `nn.recurrent` gives them in PyTorch.
"""

from collections.abc import Mapping
from typing import NamedTuple

from chaintag.kernels.network import Float32Array
from chaintag.model.settings.recurrent import RecurrentSettings
from chaintag.runtime.recurrent.lexicon import (
    CHARACTERS,
    SUBWORDS,
    Lexicon,
    feature_sizes,
    input_width,
)

VECTOR_SCALE = "embedder.vector_scale"  # the one weight that is not learnt
SUBWORD_TABLE = "embedder.subwords.weight"
CHARACTER_WEIGHTS = tuple(
    f"embedder.characters.{name}" for name in ("table.weight", "filters.weight", "filters.bias")
)
CONTEXT_WEIGHTS = tuple(
    f"context.{name}" for name in ("projection.weight", "document.weight", "document.bias")
)


class Layout(NamedTuple):
    """A weight's shape, and how it starts: normal, or else uniform, with this spread about 0."""

    shape: tuple[int, ...]
    spread: float
    is_normal: bool = False


def table_name(feature: str) -> str:
    return f"embedder.features.{feature}.weight"


def cell_names(layer: int) -> list[list[str]]:
    """For each direction: the input weights, the hidden weights, and two biases that are added."""
    module = f"encoder.residuals.{layer - 1}" if layer else "encoder.network"
    return [
        [f"{module}.{name}_{side}" for name in ("weight_ih", "weight_hh", "bias_ih", "bias_hh")]
        for side in ("l0", "l0_reverse")
    ]


def cells_of(weights: Mapping[str, Float32Array], layer: int) -> list[Float32Array]:
    """A layer's weights as the kernels take them."""
    cells = []
    for names in cell_names(layer):
        of_inputs, of_states, bias, other_bias = (weights[name] for name in names)
        cells += [of_inputs, of_states, bias + other_bias]
    return cells


def linear_layouts(outputs: int, inputs: int) -> list[Layout]:
    """A linear map's weight and bias."""
    return [Layout(shape, inputs**-0.5) for shape in ((outputs, inputs), (outputs,))]


def network_layouts(settings: RecurrentSettings, lexicon: Lexicon) -> dict[str, Layout]:
    """Each weight that is learnt, in the order of PyTorch's parameters, which checkpoints use."""
    found = {}
    if settings.subwords:
        found[SUBWORD_TABLE] = Layout((lexicon.rows(SUBWORDS), settings.subword_size), 0)
    for name, size in feature_sizes(settings, lexicon.vector_width).items():
        found[table_name(name)] = Layout((lexicon.rows(name), size), 0.1, is_normal=True)
    if settings.characters == "cnn":
        table = Layout((lexicon.rows(CHARACTERS), settings.character_size), 1, is_normal=True)
        filters = linear_layouts(settings.character_filters, 3 * settings.character_size)
        found.update(zip(CHARACTER_WEIGHTS, [table, *filters], strict=True))
    hidden, rows = settings.hidden_size, settings.gates * settings.hidden_size
    for layer in range(settings.depth):
        inputs = 2 * hidden if layer else input_width(settings, lexicon.vector_width)
        for names in cell_names(layer):
            shapes = zip(names, [(rows, inputs), (rows, hidden), (rows,), (rows,)], strict=True)
            found |= {name: Layout(shape, hidden**-0.5) for name, shape in shapes}
    if size := settings.context_size:
        projection, _ = linear_layouts(2 * size + 1, 2 * hidden)
        found.update(zip(CONTEXT_WEIGHTS, [projection, *linear_layouts(size, size)], strict=True))
    return found
