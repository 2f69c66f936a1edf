"""The `independent` head: a softmax for each token."""

from typing import TYPE_CHECKING

import numpy as np

from chaintag.data.tagset import TagSet
from chaintag.layers.decoding.notation import Rules
from chaintag.model import Model, Settings
from chaintag.model.weights import Weights
from chaintag.runtime.head import EMISSION_AXES, Head, HeadRuntime

if TYPE_CHECKING:
    from torch import nn


def build(settings: Settings, tagset: TagSet, width: int) -> "nn.Module":
    from chaintag.nn.heads import IndependentHead

    bfloat16, constrain = settings.optimiser.bfloat16, settings.head.constrain
    return IndependentHead(tagset, width, bfloat16=bfloat16, constrain=constrain)


class IndependentRuntime(HeadRuntime):
    """Keeps the scheme's rules, unless the model decodes freely."""

    def __init__(self, bundle: Model, weights: Weights, width: int | None) -> None:
        super().__init__(bundle, weights, width)
        if not bundle.settings.head.constrain:
            self.edges = Rules(*map(np.zeros_like, self.edges))


ENTRY = Head(
    build=build, tag_axes=EMISSION_AXES, runtime=IndependentRuntime, can_decode_freely=True
)
