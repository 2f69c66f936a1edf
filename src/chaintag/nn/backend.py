"""What the backends that run a head in PyTorch share."""

from collections.abc import Callable
from typing import Any, TypeVar

import torch
from torch import nn

from chaintag.crf.chain import potentials_of
from chaintag.layers.decoding.posterior import ChainPosterior, Posterior
from chaintag.model.weights import Weights
from chaintag.runtime.head import Head

Module = TypeVar("Module", bound=nn.Module)


def load_module(build: Callable[[], Module], weights: Weights, prefix: str = "") -> Module:
    """A module for tagging, with the stored weights whose names have this prefix."""
    with torch.random.fork_rng(devices=[]):
        module = build()
    shapes = {name: tensor.shape for name, tensor in module.state_dict().items()}
    module.load_state_dict(
        {name: torch.tensor(weights.take(prefix + name, shape)) for name, shape in shapes.items()}
    )
    return module.eval().requires_grad_(False)


def posterior_of(distribution: Any, head: Head) -> Posterior:
    """A head's distribution in the form that the decoders take."""
    if head.inexact_posterior:
        return head.inexact_posterior(distribution)
    chain = potentials_of(distribution)
    tensors = chain.emissions, chain.transitions, chain.start, chain.end, chain.live()
    return ChainPosterior(*(tensor.numpy() for tensor in tensors))
