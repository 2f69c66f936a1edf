"""Heads whose distribution over tag sequences is a chain."""

import torch
from torch import Tensor, nn

from chaintag.crf import Chain
from chaintag.data.tagset import TagSet
from chaintag.layers.decoding.notation import Rules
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


class IndependentHead(nn.Module):
    """A softmax for each token: a chain with no transitions. Only decoding is constrained."""

    def __init__(self, tagset: TagSet, width: int, *, bfloat16: bool, constrain: bool) -> None:
        super().__init__()
        self.emissions = Linear(width, len(tagset.tags), bfloat16=bfloat16)
        self.constraints = Constraints(tagset)
        self.constrain = constrain

    def forward(self, states: Tensor, mask: Tensor) -> Chain:
        """states: [batch, time, width]. mask: [batch, time]."""
        emissions = self.emissions(states)
        if self.constrain and not self.training:
            return self.constraints.chain(emissions, mask)
        return Chain(emissions, torch.zeros_like(self.constraints.transitions), mask=mask)


class CRFHead(nn.Module):
    """A linear-chain CRF: tag j after i scores U[j]·h + b[i, j], where h is the token's state.

    `narrow` is another name for `bfloat16`, which programs may still use.
    """

    def __init__(
        self, tagset: TagSet, width: int, *, bfloat16: bool = False, narrow: bool = False
    ) -> None:
        super().__init__()
        tags = len(tagset.tags)
        self.emissions = Linear(width, tags, bfloat16=bfloat16 or narrow)
        self.transitions = nn.Parameter(torch.zeros(tags, tags))
        self.start = nn.Parameter(torch.zeros(tags))
        self.end = nn.Parameter(torch.zeros(tags))
        self.constraints = Constraints(tagset)

    def forward(self, states: Tensor, mask: Tensor) -> Chain:
        """states: [batch, time, width]. mask: [batch, time]."""
        return Chain(
            self.emissions(states),
            self._transitions(states),
            self.start + self.constraints.start,
            self.end + self.constraints.end,
            mask=mask,
        )

    def _transitions(self, states: Tensor) -> Tensor:
        return self.transitions + self.constraints.transitions


class PairCRFHead(CRFHead):
    """A CRF in which tag j after i scores W[i, j]·h + U[j]·h + b[i, j], with h at j's token."""

    def __init__(self, tagset: TagSet, width: int, *, bfloat16: bool) -> None:
        super().__init__(tagset, width, bfloat16=bfloat16)
        self.pairs = Linear(width, len(tagset.tags) ** 2, bfloat16=bfloat16, bias=False)

    def _transitions(self, states: Tensor) -> Tensor:
        pairs: Tensor = self.pairs(states[:, 1:]).unflatten(-1, self.transitions.shape)
        return pairs + super()._transitions(states)
