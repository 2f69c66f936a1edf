"""The CRF layer, with the interface of pytorch-crf."""

from collections.abc import Callable, Sequence
from typing import Any, ClassVar, Self

import torch
from torch import Tensor, nn

from chaintag.crf.chain import Chain, summed_log_prob
from chaintag.crf.potentials import FORBIDDEN, SKIP, expect_shape, refuse
from chaintag.crf.torch_internals import has_values
from chaintag.data.tagset import TagSet
from chaintag.layers.decoding.notation import Rules

REDUCTIONS = ("none", "sum", "mean", "token_mean")
_PYTORCH_CRF_STEPS = ("_validate", "_compute_score", "_compute_normalizer", "_viterbi_decode")


class CRF(nn.Module):
    """A linear-chain conditional random field. It replaces `torchcrf.CRF`, checkpoints included.

    Emissions are [time, batch, tags] and tags and masks [time, batch], unless `batch_first`.
    A position that is masked, or tagged -100, is skipped, and its neighbours join.

    A subclass may call or override pytorch-crf's private methods. `forward` and `decode` go
    through them only where it overrides them, since one fused pass is faster and more accurate.
    """

    _overridden: ClassVar[tuple[str, ...]] = ()
    # 0 or -inf for each transition, start and end. As buffers they would be lost by a module
    # that is created on the meta device and filled from a checkpoint.
    _penalties: list[Tensor]

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        cls._overridden = tuple(
            name for name in _PYTORCH_CRF_STEPS if getattr(cls, name) is not getattr(CRF, name)
        )

    def __init__(self, num_tags: int, batch_first: bool = False) -> None:
        if num_tags <= 0:
            raise ValueError(f"invalid number of tags: {num_tags}")
        super().__init__()
        self.num_tags = num_tags
        self.batch_first = batch_first
        self.start_transitions = nn.Parameter(torch.empty(num_tags))
        self.end_transitions = nn.Parameter(torch.empty(num_tags))
        self.transitions = nn.Parameter(torch.empty(num_tags, num_tags))
        self._penalties = []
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
        return _chain(emissions, mask, self._scores(), self.batch_first)

    def forward(
        self, emissions: Tensor, tags: Tensor, mask: Tensor | None = None, reduction: str = "sum"
    ) -> Tensor:
        """The log-likelihood of the tags. Minimise its negative."""
        # TorchScript compiles only the branch that is for it, so the other needs its `else`.
        if torch.jit.is_scripting():  # type: ignore[attr-defined]
            likelihood: Tensor = torch.ops.chaintag.likelihood(
                emissions, tags, mask, self._scores(), self.batch_first, reduction
            )
            return likelihood
        if "_validate" in self._overridden:
            self._validate(emissions, tags=tags, mask=mask)
        if "_compute_score" in self._overridden or "_compute_normalizer" in self._overridden:
            return self._forward_in_steps(emissions, tags, mask, reduction)
        return _likelihood(emissions, tags, mask, self._scores(), self.batch_first, reduction)

    @torch.jit.export
    def decode(self, emissions: Tensor, mask: Tensor | None = None) -> list[list[int]]:
        """Each sequence's best tags, one for each unmasked position."""
        if torch.jit.is_scripting():  # type: ignore[attr-defined]
            paths: list[list[int]] = torch.ops.chaintag.decode(
                emissions, mask, self._scores(), self.batch_first
            )
            return paths
        if "_validate" in self._overridden:
            self._validate(emissions, mask=mask)
        if "_viterbi_decode" in self._overridden:
            with torch.no_grad():
                return self._viterbi_decode(*self._time_first(emissions, mask))
        return _decode(emissions, mask, self._scores(), self.batch_first)

    def __prepare_scriptable__(self) -> Self:
        if self._overridden:
            raise NotImplementedError(
                f"TorchScript would ignore {type(self).__name__}.{self._overridden[0]}. "
                "Use torch.compile or torch.export for a subclass that overrides it."
            )
        return self

    def _scores(self) -> list[Tensor]:
        """The transition, start and end scores, with -inf for whatever is forbidden."""
        scores: list[Tensor] = [self.transitions, self.start_transitions, self.end_transitions]
        for i, penalty in enumerate(self._penalties):
            scores[i] = scores[i] + penalty.to(scores[i].device)
        return scores

    def _forward_in_steps(
        self, emissions: Tensor, tags: Tensor, mask: Tensor | None, reduction: str
    ) -> Tensor:
        """`forward`, through pytorch-crf's private methods."""
        _check_reduction(reduction)
        emissions, mask, tags = self._time_first(emissions, mask, tags)
        scores = self._compute_score(emissions, tags, mask)
        if has_values(scores) and (scores == FORBIDDEN).any():
            chain = self.chain(*self._swapped_if_batch_first(emissions, mask))
            chain.log_prob(tags.t(), strict=True)  # raises if a forbidden tag is the cause
        likelihoods = scores - self._compute_normalizer(emissions, mask)
        if reduction == "none":
            return likelihoods
        if reduction == "token_mean":
            return likelihoods.sum() / mask.count_nonzero().clamp(min=1)
        return likelihoods.sum() if reduction == "sum" else likelihoods.mean()

    def _validate(
        self, emissions: Tensor, tags: Tensor | None = None, mask: Tensor | None = None
    ) -> None:
        """Checks the shapes of the arguments of `forward` or `decode`."""
        _check_emissions(emissions, self.num_tags)
        for name, tensor in ("tags", tags), ("mask", mask):
            if tensor is not None:
                _batch_first(name, tensor, emissions, self.batch_first)

    def _compute_score(self, emissions: Tensor, tags: Tensor, mask: Tensor) -> Tensor:
        """The tags' scores [batch]. Time comes first, whatever `batch_first` says."""
        chain, tags = self.chain(*self._swapped_if_batch_first(emissions, mask)), tags.t()
        # `_compute_normalizer` sees no tags, so it could not skip the same positions.
        refuse(chain.mask & (tags == SKIP), tags, "must be masked too, for _compute_score")
        return chain.score(tags)

    def _compute_normalizer(self, emissions: Tensor, mask: Tensor) -> Tensor:
        """The log partition [batch]. Time comes first, whatever `batch_first` says."""
        return self.chain(*self._swapped_if_batch_first(emissions, mask)).log_partition()

    def _viterbi_decode(self, emissions: Tensor, mask: Tensor) -> list[list[int]]:
        """Each sequence's best tags. Time comes first, whatever `batch_first` says."""
        return _decode(emissions, mask, self._scores(), batch_first=False)

    def _time_first(self, emissions: Tensor, mask: Tensor | None, *tags: Tensor) -> list[Tensor]:
        """The arguments as pytorch-crf hands them to its private methods."""
        CRF._validate(self, emissions, tags[0] if tags else None, mask)
        if mask is None:
            mask = emissions.new_ones(emissions.shape[:2], dtype=torch.uint8)
        return self._swapped_if_batch_first(emissions, mask, *tags)

    def _swapped_if_batch_first(self, *tensors: Tensor) -> list[Tensor]:
        return [x.transpose(0, 1) if self.batch_first else x for x in tensors]

    def _apply(self, fn: Callable[[Tensor], Tensor], recurse: bool = True) -> Self:
        super()._apply(fn, recurse)  # type: ignore[no-untyped-call]
        if not self.transitions.is_meta:
            self._penalties = [x.to(self.transitions.device) for x in self._penalties]
        return self


def _chain(
    emissions: Tensor, mask: Tensor | None, scores: list[Tensor], batch_first: bool
) -> Chain:
    transitions, start, end = scores
    _check_emissions(emissions, start.shape[0])
    if mask is not None:
        mask = _batch_first("mask", mask, emissions, batch_first)
    if not batch_first:
        emissions = emissions.transpose(0, 1)
    return Chain(emissions, transitions, start, end, mask=mask)


def _likelihood(
    emissions: Tensor,
    tags: Tensor,
    mask: Tensor | None,
    scores: list[Tensor],
    batch_first: bool,
    reduction: str,
) -> Tensor:
    _check_reduction(reduction)
    chain = _chain(emissions, mask, scores, batch_first)
    tags = _batch_first("tags", tags, emissions, batch_first)
    if reduction == "none":
        return chain.log_prob(tags, strict=True)
    total = summed_log_prob(chain, tags)
    if reduction == "token_mean":
        return total / (chain.mask & (tags != SKIP)).sum().clamp(min=1)
    return total if reduction == "sum" else total / tags.shape[0]


@torch.no_grad()
def _decode(
    emissions: Tensor, mask: Tensor | None, scores: list[Tensor], batch_first: bool
) -> list[list[int]]:
    best, totals = _chain(emissions, mask, scores, batch_first).best()
    paths = best.cpu().numpy()
    live = paths >= 0
    if live.all():
        rows: list[list[int]] = paths.tolist()
        return rows
    counts = live.sum(1)
    # A sequence with no tags is empty or has no path. Only then are the scores worth a copy.
    if not counts.all() and not (possible := totals.cpu().numpy() > FORBIDDEN).all():
        sequence = possible.argmin()
        cause = "every path is forbidden" if totals[sequence] == FORBIDDEN else "a score is NaN"
        raise ValueError(f"sequence {sequence}: {cause}")
    tags, ends = paths[live].tolist(), counts.cumsum().tolist()
    return [tags[start:end] for start, end in zip([0, *ends], ends, strict=False)]


def _check_reduction(reduction: str) -> None:
    if reduction not in REDUCTIONS:
        raise ValueError(f"invalid reduction: {reduction}. Use one of: {', '.join(REDUCTIONS)}")


def _check_emissions(emissions: Tensor, num_tags: int) -> None:
    if emissions.dim() != 3 or emissions.shape[2] != num_tags:
        raise ValueError(
            f"emissions must have 3 dimensions, the last of size {num_tags}, "
            f"but has shape {list(emissions.shape)}"
        )


def _batch_first(name: str, tensor: Tensor, emissions: Tensor, batch_first: bool) -> Tensor:
    meaning = "[batch, time]" if batch_first else "[time, batch]"
    expect_shape(name, tensor, emissions.shape[:2], meaning)
    return tensor if batch_first else tensor.t().contiguous()


# TorchScript cannot compile the two functions, but it can call them as operators.
_library = torch.library.Library("chaintag", "FRAGMENT")
_LAYER = "Tensor? mask, Tensor[] scores, bool batch_first"
_library.define(f"likelihood(Tensor emissions, Tensor tags, {_LAYER}, str reduction) -> Tensor")
_library.impl("likelihood", _likelihood, "CompositeImplicitAutograd")
_library.define(f"decode(Tensor emissions, {_LAYER}) -> int[][]")
_library.impl("decode", _decode, "CompositeImplicitAutograd")
