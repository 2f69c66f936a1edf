"""The layers' loss for a network in PyTorch. The gradients are those of the native training."""

import numpy as np
import torch
from torch import Tensor

from chaintag.kernels.chain import Ints
from chaintag.nn.layers import LayerOutputs
from chaintag.training.layers.learner import Step
from chaintag.training.layers.targets import LayerTargets


def surrogate_loss(
    outputs: LayerOutputs, targets: LayerTargets, rows: Ints, weight: float
) -> Tensor:
    """A scalar with the gradient of these sentences' loss, times `weight`, but not its value."""
    weights = {name: tensor.numpy(force=True) for name, tensor in outputs.weights.items()}
    gradients = {name: np.zeros_like(array) for name, array in weights.items()}
    # From PyTorch's generator, which each epoch seeds.
    random = np.random.default_rng(int(torch.randint(2**62, (), device="cpu")))
    scores = outputs.scores.float()
    of_scores = targets.gradient(
        scores.numpy(force=True), rows, Step(weights, gradients, weight, random)
    )
    pairs = [(scores, of_scores), *zip(outputs.weights.values(), gradients.values(), strict=True)]
    return torch.stack(
        [(x * torch.from_numpy(slope).to(x.device)).sum() for x, slope in pairs]
    ).sum()
