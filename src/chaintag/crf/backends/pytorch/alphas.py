"""The forward algorithm in plain PyTorch, with no record for autograd.

    alpha[t][j] = emit[t][j] + log sum_i exp(alpha[t-1][i] + trans[i][j]), less its maximum

It stays in log space, so it is exact for any range of scores and any pattern of -inf. Taking the
maximum out at each step keeps float32 accurate at any length; the maxima add up to log Z.

A GPU's time goes on launching the steps' operations. So time is cut into blocks that step
together: once from every tag, which gives the alphas between the blocks, and then from those.
"""

import math
from collections.abc import Iterator
from typing import NamedTuple

import torch
from torch import Tensor

from chaintag.crf.potentials import Potentials

# The most numbers in a temporary tensor, unless one step of the batch needs more.
WORKSPACE = 2**22


class _Steps(NamedTuple):
    """A chain's scores with time first. The other leading dimensions are those of a batch."""

    emissions: Tensor  # [time, ..., tags], zero where masked
    transitions: Tensor  # [time, ..., tags, tags], into each position
    joined: Tensor  # [time, ..., 1]: whether the position is entered by a transition


class _Step(NamedTuple):
    entering: Tensor  # [..., tags]: the alphas before the emissions are added
    alphas: Tensor  # [..., tags]
    maximum: Tensor  # [..., 1]: what was taken out of them


def forward_alphas(chain: Potentials) -> tuple[Tensor, Tensor]:
    """The alphas [B, T, K], and the maxima [B, T] that were taken out. T must be at least 1.

    They leave out the end scores. A masked position repeats the alphas before it.
    """
    batch, time, tags = chain.emissions.shape
    steps = _in_blocks(chain, _block_count(batch, time, tags))
    _, alphas, maxima = zip(*_run(_alphas_before_blocks(steps), steps), strict=True)
    in_order = (
        torch.stack(x).permute(2, 1, 0, 3).flatten(1, 2)[:, :time] for x in (alphas, maxima)
    )
    return next(in_order).contiguous(), next(in_order)[..., 0]


def _block_count(batch: int, time: int, tags: int) -> int:
    """C blocks take 2 T / C + C steps, and a temporary of B C K³ numbers."""
    count = min(math.isqrt(2 * time), WORKSPACE // max(batch * tags**3, 1))
    return count if count > 3 else 1


def _in_blocks(chain: Potentials, blocks: int) -> _Steps:
    """The steps as [position in the block, block, batch, ...], padded with masked positions."""
    time, tags = chain.emissions.shape[1:]
    length = -(-time // blocks)

    def cut(scores: Tensor) -> Tensor:
        padding = (0, 0) * (scores.dim() - 2) + (time - scores.shape[1], blocks * length - time)
        padded = torch.nn.functional.pad(scores, padding)
        return torch.unflatten(padded, 1, (blocks, length)).transpose(0, 2)

    pairs = chain.transitions
    return _Steps(
        cut(chain._replace(end=torch.zeros_like(chain.end)).tag_scores()),
        pairs.expand(length, 1, 1, tags, tags) if pairs.dim() == 2 else cut(pairs),
        cut(chain.joined()[..., None]),
    )


def _alphas_before_blocks(steps: _Steps) -> Tensor:
    """[block, batch, tags]: the alphas with which each block begins."""
    _, blocks, batch, tags = steps.emissions.shape
    origin = steps.emissions.new_zeros(1, batch, tags)
    if blocks == 1:
        return origin
    # A block from each tag is a row of its matrix. The row's maxima count as that tag's emission.
    identity = torch.eye(tags, dtype=origin.dtype, device=origin.device).log()
    maxima = []
    for step in _run(identity, _Steps(*(x.unsqueeze(3) for x in steps))):
        maxima.append(step.maximum[..., 0])
    row_scores = _normalised(torch.stack(maxima))[0].sum(0)
    across = _Steps(row_scores[1:], step.alphas[:-1], steps.joined.new_ones(blocks - 1, 1, 1))
    entering = torch.stack([block.entering for block in _run(row_scores[0], across)])
    return torch.cat([origin, _normalised(entering)[0]])


def _run(alphas: Tensor, steps: _Steps) -> Iterator[_Step]:
    for emissions, transitions, joined in zip(*steps, strict=True):
        entering = torch.where(joined, _log_product(alphas, transitions), alphas)
        alphas, maximum = _normalised(entering + emissions)
        yield _Step(entering, alphas, maximum)


def _log_product(alphas: Tensor, transitions: Tensor) -> Tensor:
    """log sum_i exp(alphas[i] + transitions[i][j]), with one temporary."""
    scores = alphas[..., None] + transitions
    top = scores.amax(-2).clamp_(min=torch.finfo(scores.dtype).min)
    return scores.sub_(top[..., None, :]).exp_().sum(-2).log_().add_(top)


def _normalised(scores: Tensor) -> tuple[Tensor, Tensor]:
    """The scores less their maximum, and that maximum. Scores that are all -inf stay so."""
    maximum = scores.amax(-1, keepdim=True)
    return scores - maximum.clamp(min=torch.finfo(scores.dtype).min), maximum
