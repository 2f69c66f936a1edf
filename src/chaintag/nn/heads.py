"""The heads as they are trained. `layers.heads` has their table.

A head's module turns scores [batch, time, outputs] and a mask into a distribution over the tags.
"""

from collections.abc import Sequence
from pkgutil import resolve_name

import torch
from torch import Tensor, nn

from chaintag.crf import Chain
from chaintag.crf.objectives import TagDistribution
from chaintag.data.tagset import TagSet
from chaintag.layers.decoding.notation import Rules
from chaintag.layers.heads import HEADS
from chaintag.layers.layout import LayerLayout, kind_of, layouts_of
from chaintag.model import Layer
from chaintag.model.settings.sections import HeadSettings
from chaintag.nn.linear import Linear


class Constraints(nn.Module):
    """0 for each legal start, transition and end, and -inf for the rest."""

    transitions: Tensor
    start: Tensor
    end: Tensor

    def __init__(self, tagset: TagSet) -> None:
        super().__init__()
        for name, scores in Rules.of(tagset)._asdict().items():
            self.register_buffer(name, torch.tensor(scores), persistent=False)

    def chain(self, emissions: Tensor, mask: Tensor) -> Chain:
        """The chain with these emissions and no scores of its own but the constraints."""
        return Chain(emissions, self.transitions, self.start, self.end, mask=mask)


class IndependentModule(nn.Module):
    """A softmax for each token: a chain with no transitions. Only decoding is constrained."""

    def __init__(self, settings: HeadSettings, tagset: TagSet) -> None:
        super().__init__()
        self.constraints, self.constrain = Constraints(tagset), settings.constrain

    def forward(self, scores: Tensor, mask: Tensor) -> Chain:
        if self.constrain and not self.training:
            return self.constraints.chain(scores, mask)
        return Chain(scores, torch.zeros_like(self.constraints.transitions), mask=mask)


class CRFModule(nn.Module):
    """A linear-chain CRF: tag j after i scores U[j]·h + b[i, j], where h is the token's state."""

    def __init__(self, settings: HeadSettings, tagset: TagSet) -> None:
        super().__init__()
        tags = len(tagset.tags)
        self.transitions = nn.Parameter(torch.zeros(tags, tags))
        self.start = nn.Parameter(torch.zeros(tags))
        self.end = nn.Parameter(torch.zeros(tags))
        self.constraints = Constraints(tagset)

    def forward(self, scores: Tensor, mask: Tensor) -> Chain:
        return Chain(
            scores[..., : len(self.start)],
            self._transitions(scores),
            self.start + self.constraints.start,
            self.end + self.constraints.end,
            mask=mask,
        )

    def _transitions(self, scores: Tensor) -> Tensor:
        return self.transitions + self.constraints.transitions


class PairCRFModule(CRFModule):
    """A CRF in which tag j after i scores W[i, j]·h + U[j]·h + b[i, j], with h at j's token."""

    def _transitions(self, scores: Tensor) -> Tensor:
        pairs: Tensor = scores[:, 1:, len(self.start) :].unflatten(-1, self.transitions.shape)
        return pairs + super()._transitions(scores)


class LayersHead(nn.Module):
    """All of a network above its encoder, with the weights that `layers.layout` describes."""

    def __init__(self, layers: Sequence[Layer], width: int, *, bfloat16: bool) -> None:
        super().__init__()
        self.layouts = layouts_of(layers)
        self.layers = nn.ModuleList(map(_own_weights, self.layouts))
        self.emissions = Linear(width, self.layouts[-1].rows.stop, bfloat16=bfloat16)

    def forward(self, states: Tensor) -> Tensor:
        """The layers' scores [batch, time, outputs], from states [batch, time, width]."""
        scores: Tensor = self.emissions(states)
        return scores

    def distribution(
        self, layer: int, level: int, scores: Tensor, mask: Tensor, parents: Tensor | None = None
    ) -> TagDistribution:
        """One level of a chain, from that level's scores [batch, time, outputs].

        An inner level needs `parents` [batch, time], the tags of the entities that it lies in.
        """
        module = self.layers[layer].get_submodule(str(level))
        if parents is not None:
            gains = module.get_parameter("parents")[parents]
            scores = scores + nn.functional.pad(gains, (0, scores.shape[2] - gains.shape[2]))
        distribution: TagDistribution = module(scores, mask)
        return distribution

    @torch.no_grad()
    def zero_pairs(self) -> None:
        """Makes each chain that scores pairs of tags start as a plain CRF."""
        for layout in self.layouts:
            layer = layout.layer
            if kind_of(layer).is_chain and HEADS[layer.head.name].scores_pairs:
                tags = len(layer.tagset.for_training().tags)
                for weight in self.emissions.parameters():
                    weight[layout.rows].unflatten(0, (layer.levels, -1))[:, tags:] = 0


def _own_weights(layout: LayerLayout) -> nn.Module:
    """A module with a layer's own weights. That of a chain holds its head for each level."""
    layer, module = layout.layer, nn.Module()
    if kind_of(layer).is_chain:
        build, tagset = resolve_name(HEADS[layer.head.name].module), layer.tagset.for_training()
        module = nn.ModuleList(build(layer.head, tagset) for _ in range(layer.levels))
    built = dict(module.named_parameters())
    for name, shape in layout.own(layout.shapes).items():
        if name not in built:
            owner, _, last = name.rpartition(".")
            module.get_submodule(owner).register_parameter(last, nn.Parameter(torch.zeros(shape)))
    return module
