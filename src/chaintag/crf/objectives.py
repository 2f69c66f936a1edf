"""Training objectives: plain functions of a distribution and the gold tags [batch, time].

Each returns a loss [batch]. A `cost` tensor [batch, time, tags] is what each tag would cost at each
position, and is zero at the gold tag. A `cost` function takes the gold and another sequence, as
lists of tag numbers.
"""

from collections.abc import Callable, Sequence
from typing import Literal, Protocol

import torch
from torch import Tensor

from chaintag.crf.chain import Chain
from chaintag.crf.potentials import FORBIDDEN

SequenceCost = Callable[[list[int], list[int]], float]


class TagDistribution(Protocol):
    """A head's distribution over tag sequences, as objectives and decoders use it."""

    @property
    def mask(self) -> Tensor: ...
    def log_prob(self, tags: Tensor) -> Tensor: ...
    def best(self) -> tuple[Tensor, Tensor]: ...
    def top_k(self, k: int) -> tuple[Tensor, Tensor]: ...
    def sample(self, n: int) -> Tensor: ...


def likelihood(distribution: TagDistribution, gold: Tensor) -> Tensor:
    """-log P(gold)."""
    if isinstance(distribution, Chain):
        return -distribution.log_prob(gold, strict=True)
    return -distribution.log_prob(gold)


def max_margin(chain: Chain, gold: Tensor, *, cost: Tensor) -> Tensor:
    """The structured hinge: by how much the gold path fails to beat each rival by its cost."""
    chain = _annotated(chain, gold, cost)
    return chain.shifted(cost).best()[1] - chain.score(gold)


def softmax_margin(chain: Chain, gold: Tensor, *, cost: Tensor) -> Tensor:
    """log Z(score + cost) - score(gold): likelihood in which a costly rival counts for more."""
    return likelihood(_annotated(chain, gold, cost).shifted(cost), gold)


def risk(chain: Chain, gold: Tensor, *, cost: Tensor) -> Tensor:
    """The expected cost."""
    return _annotated(chain, gold, cost).expectation(cost)


def raml(
    chain: Chain,
    gold: Tensor,
    *,
    cost: Tensor,
    temperature: float = 0.15,
    legal: Chain | None = None,
) -> Tensor:
    """Cross-entropy from the target that is proportional to exp(-cost / temperature).

    The target has only the paths that `legal` allows, by default those that `chain` allows.
    """
    _check_temperature(temperature)
    chain = _annotated(chain, gold, cost)
    target = (legal or chain).uniform().shifted(-cost / temperature)
    return target.skipping(gold).cross_entropy(chain)


def sampled_risk(
    distribution: TagDistribution,
    gold: Tensor,
    *,
    cost: SequenceCost,
    candidates: int = 8,
    source: Literal["samples", "best"] = "samples",
    sharpness: float = 1.0,
) -> Tensor:
    """The expected cost under P ** sharpness, renormalised over the gold and some candidates."""
    if source not in ("samples", "best"):
        raise ValueError(f"source must be 'samples' or 'best', not {source!r}")
    if isinstance(distribution, Chain):
        distribution = _annotated(distribution, gold)
    mask = distribution.mask
    gold = torch.where(mask, gold, -1)[:, None]
    with torch.no_grad():
        drawn = (
            distribution.sample(candidates)
            if source == "samples"
            else distribution.top_k(candidates)[0]
        )
    missing = ((drawn < 0) & mask[:, None]).any(2, keepdim=True)
    paths = torch.cat([gold, torch.where(missing, gold, drawn)], 1)
    repeated = (paths[:, :, None] == paths[:, None]).all(3).tril(-1).any(2)
    scores = sharpness * distribution.log_prob(paths)
    probabilities = scores.masked_fill(repeated, FORBIDDEN).softmax(1)
    return (probabilities * _costs(cost, gold[:, 0], paths).to(probabilities)).sum(1)


def sampled_raml(
    distribution: TagDistribution,
    gold: Tensor,
    *,
    cost: SequenceCost,
    legal: Chain,
    temperature: float = 0.15,
    candidates: int = 8,
) -> Tensor:
    """`raml` for any cost and any head, by importance sampling.

    Paths that `legal` allows are drawn from the Hamming target, and weighed by how the real target
    differs from it. The cost should count mistakes: if it is bounded, as 1 - F1 is, the many very
    wrong paths outweigh the gold one.
    """
    _check_temperature(temperature)
    if isinstance(distribution, Chain):
        distribution = _annotated(distribution, gold)
    numbers = torch.arange(legal.emissions.shape[2], device=gold.device)
    proposal = legal.uniform().shifted((gold[..., None] != numbers) / -temperature).skipping(gold)
    paths = proposal.sample(candidates)
    excess = _costs(cost, torch.where(proposal.mask, gold, -1), paths).to(paths.device)
    weights = (-excess / temperature - proposal.score(paths)).softmax(1)
    return -(weights * distribution.log_prob(paths)).sum(1)


def _annotated(chain: Chain, gold: Tensor, cost: Tensor | None = None) -> Chain:
    """The chain over the positions that have gold tags, after a check that none is forbidden."""
    if callable(cost):
        raise TypeError(
            "this needs a tensor of costs. For a function, use sampled_risk or sampled_raml."
        )
    with torch.no_grad():
        chain.log_prob(gold, strict=True)
    return chain.skipping(gold)


def _check_temperature(temperature: float) -> None:
    if not temperature > 0:
        raise ValueError(f"the temperature must be above 0, but is {temperature}")


def _costs(cost: SequenceCost, gold: Tensor, paths: Tensor) -> Tensor:
    """The costs [batch, n] of paths that have -1 where masked. Repeats are computed once."""

    def row(truth: list[int], rivals: Sequence[list[int]]) -> list[float]:
        truth = [tag for tag in truth if tag >= 0]
        keys = list(map(tuple, rivals))
        known = {key: float(cost(truth, [t for t in key if t >= 0])) for key in set(keys)}
        return [known[key] for key in keys]

    return torch.tensor(list(map(row, gold.tolist(), paths.tolist()))).view(paths.shape[:2])
