"""The exact distribution over the tag sequences of a linear chain."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from chaintag.crf.backends import inference
from chaintag.crf.backends.pytorch import inference as plain_inference
from chaintag.crf.backends.pytorch.lattice import log_sum_exp
from chaintag.crf.potentials import (
    FORBIDDEN,
    checked,
    expect_pair_shape,
    expect_shape,
    refuse,
    refuse_unknown_tags,
)
from chaintag.crf.spans import entity_masks, run_mask
from chaintag.crf.torch_internals import has_values, in_forward_mode, is_exporting, is_transformed
from chaintag.data.tagset import TagSet


def inference_for() -> Any:
    """The module that computes a chain's results: through the operators, or in plain PyTorch."""
    if is_exporting() or is_transformed() or in_forward_mode():
        return plain_inference
    return inference


def summed_log_prob(chain: "Chain", tags: Tensor) -> Tensor:
    """`chain.log_prob(tags, strict=True).sum()`, but faster. It does not check the tags' shape."""
    if inference_for() is inference:
        return inference.summed_log_prob(chain._potentials, _integers(tags))
    return chain.log_prob(tags, strict=True).sum()


class Chain:
    """A linear-chain CRF's distribution over tag sequences, for a batch.

    P(tags) is proportional to exp of the sum of start, emission, transition and end scores.

    emissions: [B, T, K]. transitions[previous, next]: [K, K], or [B, T-1, K, K] where they depend
    on the input. start, end: [K]. A score of -inf forbids a choice.

    Give lengths [B] or a mask [B, T]. A masked position is skipped and its neighbours join, by the
    transitions into the later one. Results keep the caller's positions, with 0 or -1 where masked.
    `best`, `top_k` and `sample` raise if a score that is not masked is NaN or +inf.
    """

    __slots__ = ("_potentials",)

    def __init__(
        self,
        emissions: Tensor,
        transitions: Tensor,
        start: Tensor | None = None,
        end: Tensor | None = None,
        lengths: Tensor | None = None,
        mask: Tensor | None = None,
    ) -> None:
        self._potentials = checked(emissions, transitions, start, end, lengths, mask)

    @property
    def emissions(self) -> Tensor:
        """The emission scores [B, T, K]."""
        return self._potentials.emissions

    @property
    def mask(self) -> Tensor:
        """The mask [B, T], true at the positions that count."""
        return self._potentials.live()

    def log_partition(self) -> Tensor:
        """[B]: the log of the sum of exp(score) over all paths."""
        return self._compute("log_partition")

    def score(self, tags: Tensor) -> Tensor:
        """The score [B] of tags [B, T], or [B, n] of [B, n, T]. Tags of -100 are skipped."""
        tags = self._checked_tags(tags)
        chain = self._potentials.skipping(tags if tags.dim() == 2 else tags[:, 0])
        refuse_unknown_tags(chain, tags)
        return chain.step_scores(tags).sum(-1)

    def log_prob(self, tags: Tensor, *, strict: bool = False) -> Tensor:
        """`score` less the log partition. A forbidden path gives -inf, or raises if `strict`."""
        if tags.dim() == 3:
            wide = self._widened()
            log_z = wide.skipping(tags[:, 0]).log_partition()
            log_z = log_z.masked_fill(log_z == FORBIDDEN, 0)
            if strict:
                steps = wide.skipping(tags[:, 0])._potentials.step_scores(_integers(tags))
                refuse(steps == FORBIDDEN, tags, "is forbidden there")
            return (wide.score(tags) - log_z[:, None]).to(self.emissions.dtype)
        return self._compute("log_prob", self._checked_tags(tags), strict)

    def marginals(self) -> Tensor:
        """[B, T, K]: the probability of each tag at each position."""
        return self._compute("marginals")

    def pair_marginals(self) -> Tensor:
        """[B, T-1, K, K]: at [b, t, i, j], the probability of j at t + 1 with i before it."""
        return self._compute("pair_marginals")

    def expectation(self, cost: Tensor, transition_cost: Tensor | None = None) -> Tensor:
        """[B]: the expected sum of costs that are shaped like emissions and transitions."""
        expect_shape("cost", cost, self.emissions.shape, "[batch, time, tags]")
        if transition_cost is not None:
            expect_pair_shape("transition_cost", transition_cost, self.emissions)
            transition_cost = transition_cost.to(self.emissions.dtype)
        return self._compute("expectation", cost.to(self.emissions.dtype), transition_cost)

    def entropy(self) -> Tensor:
        """[B]: the entropy, in nats."""
        if not inference.is_native(self.emissions):
            return self._compute("expectation", None, None)  # of -log P(path)
        wide = self._widened()
        return wide._finite_cross_entropy(wide).to(self.emissions.dtype)

    def cross_entropy(self, other: "Chain") -> Tensor:
        """[B]: the expectation of -log other(tags). Infinite if `other` forbids a path of ours."""
        return self._cross_entropy(other).to(self.emissions.dtype)

    def kl_divergence(self, other: "Chain") -> Tensor:
        """[B]: KL(self || other)."""
        return (self._cross_entropy(other) - self._widened().entropy()).to(self.emissions.dtype)

    def best(self) -> tuple[Tensor, Tensor]:
        """The best paths [B, T] and their scores [B]. Ties go to the lowest tag."""
        paths, scores = inference_for().best(self._potentials)
        if self._is_differentiated():
            scores = self._with_gradient(paths, scores)
        return paths, scores

    def top_k(self, k: int) -> tuple[Tensor, Tensor]:
        """The best paths [B, k, T] and their scores [B, k]. A missing path scores -inf."""
        if k < 1:
            raise ValueError(f"k must be at least 1, but is {k}")
        paths, scores = inference_for().top_k(self._potentials, k)
        if self._is_differentiated():
            scores = self._with_gradient(paths, scores)
        return paths, scores

    def sample(self, n: int, *, generator: torch.Generator | None = None) -> Tensor:
        """[B, n, T]: exact, independent draws."""
        if n < 1:
            raise ValueError(f"n must be at least 1, but is {n}")
        return self._compute("sample", n, generator)

    def restrict(self, allowed: Tensor) -> "Chain":
        """The chain over the paths that use only the tags in allowed [B, T, K]."""
        expect_shape("allowed", allowed, self.emissions.shape, "[batch, time, tags]")
        return self._with_emissions(self.emissions.masked_fill(allowed == 0, FORBIDDEN))

    def shifted(self, cost: Tensor) -> "Chain":
        """The chain with cost [B, T, K] added to its emissions."""
        expect_shape("cost", cost, self.emissions.shape, "[batch, time, tags]")
        return self._with_emissions(self.emissions + cost)

    def skipping(self, tags: Tensor) -> "Chain":
        """The chain with the positions that tags [B, T] marks -100 masked too."""
        chain = self._potentials.skipping(self._checked_tags(tags))
        return Chain(*chain.scores(), mask=chain.mask)

    def uniform(self) -> "Chain":
        """The chain in which all of this one's possible paths are equally likely."""
        emissions, transitions, start, end = [
            x.detach().masked_fill(x != FORBIDDEN, 0) for x in self._potentials.scores()
        ]
        return Chain(emissions, transitions, start, end, mask=self._potentials.mask)

    def run_log_prob(self, start: int | Tensor, tags: Tensor | Sequence[int]) -> Tensor:
        """[B]: the log probability of tags [L] or [B, L] at the positions from `start` on."""
        run = torch.as_tensor(tags, device=self.emissions.device)
        run = _integers(run).expand(self.emissions.shape[0], -1)
        return self._log_prob_of_any([run_mask(self._potentials, start, run)])

    def entity_log_prob(
        self, start: int | Tensor, end: int | Tensor, type: str, *, names: Sequence[str]
    ) -> Tensor:
        """[B]: the log probability of an entity with just these boundaries.

        `names` are the tags' names, in any scheme. `start` and `end` may be tensors [B].
        """
        if len(names) != self.emissions.shape[2]:
            raise ValueError(f"got {len(names)} names for {self.emissions.shape[2]} tags")
        tagset = TagSet.from_names(names)
        return self._log_prob_of_any(list(entity_masks(self._potentials, start, end, type, tagset)))

    def _compute(self, name: str, *args: object) -> Tensor:
        result: Tensor = getattr(inference_for(), name)(self._potentials, *args)
        return result

    def _checked_tags(self, tags: Tensor) -> Tensor:
        expect_shape(
            "tags",
            tags[:, 0] if tags.dim() == 3 else tags,
            self.emissions.shape[:2],
            "[batch, time]",
        )
        return _integers(tags)

    def _with_emissions(self, emissions: Tensor) -> "Chain":
        _, transitions, start, end, mask = self._potentials
        return Chain(emissions, transitions, start, end, mask=mask)

    def _widened(self) -> "Chain":
        return self._with_emissions(self._potentials.widened().emissions)

    def _is_differentiated(self) -> bool:
        # Batched and dual tensors have derivatives, yet do not "require" them.
        if is_transformed() or in_forward_mode():
            return True
        return torch.is_grad_enabled() and any(x.requires_grad for x in self._potentials.scores())

    def _with_gradient(self, paths: Tensor, scores: Tensor) -> Tensor:
        """The same scores, as a function of the potentials."""
        found = self._potentials.step_scores(paths.clamp(min=0)).sum(-1)
        found = found.masked_fill(scores == FORBIDDEN, 0)
        return scores.detach() + (found - found.detach())

    def _log_prob_of_any(self, masks: list[Tensor]) -> Tensor:
        """[B]: the log probability of the paths that one of these disjoint masks allows."""
        wide = self._widened()
        parts = torch.stack([wide.restrict(allowed).log_partition() for allowed in masks])
        whole = wide.log_partition()
        share = log_sum_exp(parts, 0) - whole.masked_fill(whole == FORBIDDEN, 0)
        # An empty sequence has one path, which no mask can rule out.
        return share.masked_fill(~self.mask.any(1), FORBIDDEN).to(self.emissions.dtype)

    def _finite_cross_entropy(self, other: "Chain") -> Tensor:
        """log Z - E[score] of the other chain, with its forbidden choices scored 0."""
        scores = (other._potentials.tag_scores(), other._potentials.transitions)
        finite = [score.masked_fill(score == FORBIDDEN, 0) for score in scores]
        log_z = other.log_partition()
        return log_z.masked_fill(log_z == FORBIDDEN, 0) - self.expectation(*finite)

    def _cross_entropy(self, other: "Chain") -> Tensor:
        expect_shape(
            "the other chain", other.emissions, self.emissions.shape, "[batch, time, tags]"
        )
        if has_values(self.emissions) and not torch.equal(self.mask, other.mask):
            raise ValueError("the two chains must have the same lengths or mask")
        finite = self._widened()._finite_cross_entropy(other._widened())
        return finite.masked_fill(self._has_path_forbidden_by(other), float("inf"))

    def _has_path_forbidden_by(self, other: "Chain") -> Tensor:
        """[B]: whether some path of ours makes a choice that the other forbids."""
        ours, theirs = self.uniform()._potentials, other._potentials
        emissions = ours.tag_scores() + (theirs.tag_scores() == FORBIDDEN)
        transitions = ours.transitions + (theirs.transitions == FORBIDDEN)
        return Chain(emissions, transitions, mask=ours.mask).best()[1] > 0


def _integers(tags: Tensor) -> Tensor:
    if tags.dtype == torch.long:
        return tags
    if tags.is_floating_point():
        raise ValueError(f"tags must be integers, but are {tags.dtype}")
    return tags.long()
