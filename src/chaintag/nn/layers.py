"""The head of a model with layers, for a network that trains in PyTorch."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor, nn

from chaintag.model import Layer
from chaintag.nn.linear import Linear
from chaintag.runtime.layers.layout import layouts_of


class LayerOutputs(NamedTuple):
    """All that the layers' losses depend on."""

    scores: Tensor  # [tokens, outputs], for the sentences end to end
    weights: dict[str, Tensor]  # the layers' own, by the names that the model has for them


class LayersHead(nn.Module):
    """The weights that `runtime.layers.layout` describes."""

    def __init__(self, layers: Sequence[Layer], width: int, *, bfloat16: bool) -> None:
        super().__init__()
        layouts = layouts_of(layers)
        self.layers = nn.ModuleList(nn.Module() for _ in layouts)
        for module, layout in zip(self.layers, layouts, strict=True):
            for name, shape in layout.own(layout.shapes).items():
                module.register_parameter(name, nn.Parameter(torch.zeros(shape)))
        self.emissions = Linear(width, layouts[-1].rows.stop, bfloat16=bfloat16)

    def forward(self, states: Tensor, mask: Tensor) -> LayerOutputs:
        """states: [batch, time, width]. mask: [batch, time]."""
        weights = dict(self.layers.named_parameters("head.layers"))
        return LayerOutputs(self.emissions(states[mask]), {**weights})
