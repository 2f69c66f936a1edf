"""The head of a model with layers. No setting names it: the training data calls for it."""

from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING

from chaintag.data.tagset import TagSet
from chaintag.model import Layer, Settings
from chaintag.runtime.head import Head
from chaintag.runtime.layers.head import LayersRuntime

if TYPE_CHECKING:
    from torch import nn


def build(layers: Sequence[Layer], settings: Settings, tagset: TagSet, width: int) -> "nn.Module":
    from chaintag.nn.layers import LayersHead

    return LayersHead(layers, width, bfloat16=settings.optimiser.bfloat16)


def entry_for(layers: Sequence[Layer]) -> Head:
    return Head(build=partial(build, layers), tag_axes={}, runtime=LayersRuntime)
