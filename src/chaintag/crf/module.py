"""The CRF layer, with the interface of pytorch-crf."""

from collections.abc import Callable, Sequence
from typing import Self

import torch
from torch import Tensor, nn

from chaintag.crf.chain import Chain
from chaintag.crf.potentials import FORBIDDEN, SKIP, expect_shape
from chaintag.data import TagSet
from chaintag.decoding.notation import Rules

REDUCTIONS = ("none", "sum", "mean", "token_mean")


class CRF(nn.Module):
    """A linear-chain conditional random field. It replaces `torchcrf.CRF`, checkpoints included.

    Emissions are [time, batch, tags] and tags and masks [time, batch], unless `batch_first`.
    A position that is masked, or tagged -100, is skipped, and its neighbours join.
    """

    def __init__(self, num_tags: int, batch_first: bool = False) -> None:
        if num_tags <= 0:
            raise ValueError(f"invalid number of tags: {num_tags}")
        super().__init__()
        self.num_tags = num_tags
        self.batch_first = batch_first
        self.start_transitions = nn.Parameter(torch.empty(num_tags))
        self.end_transitions = nn.Parameter(torch.empty(num_tags))
        self.transitions = nn.Parameter(torch.empty(num_tags, num_tags))
        # 0 or -inf for each transition, start and end. As buffers they would be lost by a module
        # that is created on the meta device and filled from a checkpoint.
        self._penalties: list[Tensor] = []
        self.reset_parameters()

    @classmethod
    def from_tags(
        cls, names: Sequence[str], batch_first: bool = False, *, scheme: str | None = None
    ) -> Self:
        """A CRF that forbids the sequences that are illegal in the scheme of these tag names."""
        tagset = TagSet.from_names(names, scheme)
        crf = cls(len(tagset.tags), batch_first)
        crf._penalties = list(map(torch.from_numpy, Rules.of(tagset)))
        return crf

    def reset_parameters(self) -> None:
        for parameter in (self.start_transitions, self.end_transitions, self.transitions):
            nn.init.uniform_(parameter, -0.1, 0.1)

    def extra_repr(self) -> str:
        return f"num_tags={self.num_tags}"

    def chain(self, emissions: Tensor, mask: Tensor | None = None) -> Chain:
        """The distribution over tag sequences. A `Chain` is always batch first."""
        if emissions.dim() != 3 or emissions.shape[2] != self.num_tags:
            raise ValueError(
                f"emissions must have 3 dimensions, the last of size {self.num_tags}, "
                f"but has shape {list(emissions.shape)}"
            )
        scores: list[Tensor] = [self.transitions, self.start_transitions, self.end_transitions]
        if self._penalties:
            scores = [x + y.to(x.device) for x, y in zip(scores, self._penalties, strict=True)]
        if mask is not None:
            mask = self._batch_first("mask", mask, emissions)
        if not self.batch_first:
            emissions = emissions.transpose(0, 1)
        return Chain(emissions, scores[0], scores[1], scores[2], mask=mask)

    def forward(
        self, emissions: Tensor, tags: Tensor, mask: Tensor | None = None, reduction: str = "sum"
    ) -> Tensor:
        """The log-likelihood of the tags. Minimise its negative."""
        if reduction not in REDUCTIONS:
            raise ValueError(f"invalid reduction: {reduction}. Use one of: {', '.join(REDUCTIONS)}")
        chain = self.chain(emissions, mask)
        tags = self._batch_first("tags", tags, emissions)
        likelihoods = chain.log_prob(tags, strict=True)
        if reduction == "sum":
            return likelihoods.sum()
        if reduction == "mean":
            return likelihoods.mean()
        if reduction == "token_mean":
            return likelihoods.sum() / (chain.mask & (tags != SKIP)).sum().clamp(min=1)
        return likelihoods

    @torch.no_grad()
    def decode(self, emissions: Tensor, mask: Tensor | None = None) -> list[list[int]]:
        """Each sequence's best tags, one for each unmasked position."""
        chain = self.chain(emissions, mask)
        paths, scores = (result.cpu().numpy() for result in chain.best())
        if not (scores > FORBIDDEN).all():
            sequence = (scores > FORBIDDEN).argmin()
            cause = "every path is forbidden" if scores[sequence] == FORBIDDEN else "a score is NaN"
            raise ValueError(f"sequence {sequence}: {cause}")
        if mask is None:
            rows: list[list[int]] = paths.tolist()
            return rows
        live = paths >= 0
        tags, ends = paths[live].tolist(), live.sum(1).cumsum().tolist()
        return [tags[start:end] for start, end in zip([0, *ends], ends, strict=False)]

    def _batch_first(self, name: str, tensor: Tensor, emissions: Tensor) -> Tensor:
        meaning = "[batch, time]" if self.batch_first else "[time, batch]"
        expect_shape(name, tensor, emissions.shape[:2], meaning)
        return tensor if self.batch_first else tensor.t().contiguous()

    def _apply(self, fn: Callable[[Tensor], Tensor], recurse: bool = True) -> Self:
        super()._apply(fn, recurse)  # type: ignore[no-untyped-call]
        if not self.transitions.is_meta:
            self._penalties = [x.to(self.transitions.device) for x in self._penalties]
        return self
