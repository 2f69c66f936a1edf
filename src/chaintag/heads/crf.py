"""The `crf` head: a linear-chain CRF with one table of transitions."""

from typing import TYPE_CHECKING

from chaintag.data.tagset import TagSet
from chaintag.layers.decoding.notation import Rules
from chaintag.model import Model, Settings
from chaintag.model.weights import Weights
from chaintag.runtime.head import EMISSION_AXES, Head, HeadRuntime, TagAxis

if TYPE_CHECKING:
    from torch import nn


def build(settings: Settings, tagset: TagSet, width: int) -> "nn.Module":
    from chaintag.nn.heads import CRFHead

    return CRFHead(tagset, width, bfloat16=settings.optimiser.bfloat16)


class CRFRuntime(HeadRuntime):
    """Adds the learnt scores of the transitions, the start and the end to the scheme's rules."""

    def __init__(self, bundle: Model, weights: Weights, width: int | None) -> None:
        super().__init__(bundle, weights, width)
        rules = self.edges._asdict().items()
        self.edges = Rules(
            *(rule + weights.take(f"head.{name}", rule.shape) for name, rule in rules)
        )


CRF_AXES = EMISSION_AXES | {
    "transitions": (TagAxis.TAGS, TagAxis.TAGS),
    "start": (TagAxis.TAGS,),
    "end": (TagAxis.TAGS,),
}
ENTRY = Head(build=build, tag_axes=CRF_AXES, runtime=CRFRuntime)
