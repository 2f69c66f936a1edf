"""The heads, which turn an encoder's states into a distribution over tag sequences."""

from collections.abc import Sequence
from importlib import import_module

from chaintag.model import Layer, Settings
from chaintag.runtime.head import Head
from chaintag.variants import Variants

HEADS = Variants[Head](
    "head",
    {
        "crf": "chaintag.heads.crf",
        "pair-crf": "chaintag.heads.pair_crf",
        "independent": "chaintag.heads.independent",
        "history": "chaintag.heads.history",
    },
)


def head_of(settings: Settings, layers: Sequence[Layer]) -> Head:
    """The head of a model with these layers, or of a flat one with these settings."""
    if not layers:
        return HEADS[settings.head.name]
    # Imported as the table's modules are, since its `build` needs PyTorch.
    head: Head = import_module("chaintag.heads.layers").entry_for(layers)
    return head
