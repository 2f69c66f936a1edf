"""The `pair-crf` head: a CRF whose transitions also depend on each token's state."""

from typing import TYPE_CHECKING

import numpy as np

from chaintag.data.tagset import TagSet
from chaintag.heads.crf import CRF_AXES, CRFRuntime
from chaintag.model import Model, Settings
from chaintag.model.weights import Weights
from chaintag.runtime.head import Head, TagAxis

if TYPE_CHECKING:
    from torch import nn


def build(settings: Settings, tagset: TagSet, width: int) -> "nn.Module":
    from chaintag.nn.heads import PairCRFHead

    return PairCRFHead(tagset, width, bfloat16=settings.optimiser.bfloat16)


class PairCRFRuntime(CRFRuntime):
    """Gives each token a score for every pair of tags, after its emissions."""

    def __init__(self, bundle: Model, weights: Weights, width: int | None) -> None:
        super().__init__(bundle, weights, width)
        pairs = weights.take("head.pairs.weight", (self.tags**2, self.weight.shape[1]))
        self.weight = np.concatenate([self.weight, pairs])


ENTRY = Head(
    build=build,
    tag_axes=CRF_AXES | {"pairs.weight": (TagAxis.TAG_PAIRS,)},
    runtime=PairCRFRuntime,
    scores_pairs=True,
    starts_at_zero=("pairs.weight",),
)
