"""The layers' negative log likelihood and its gradient, on the native kernels."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from chaintag.kernels.chain import Floats, Ints, chain_kernel
from chaintag.kernels.network import Float32Array, sum_rows
from chaintag.layers.chain import edges_of
from chaintag.layers.decoding.notation import Rules
from chaintag.layers.decoding.posterior import ChainPosterior
from chaintag.layers.kind import Step
from chaintag.layers.layout import LayerLayout
from chaintag.layers.ragged import runs_of
from chaintag.training.targets import Targets, TokenTargets
from chaintag.training.targets.chain import LevelBatch, LevelTargets, Target


class ChainLoss(NamedTuple):
    """A batch's loss, and the gradient of a multiple of it."""

    total: float
    gradients: list[Floats]  # of the emissions, the transitions, the start and the end


def gradient_of_scores(
    targets: Targets, scores: Float32Array, rows: Ints, lengths: Ints, step: Step
) -> Float32Array:
    """The gradient of these sentences' loss for their scores [tokens, outputs].

    It adds those for the layers' own weights to the step's, and the loss to the targets'.
    """
    of_scores, firsts = np.zeros(scores.shape, np.float32), lengths.cumsum() - lengths
    for level in targets.levels:
        if batch := level.batch(rows, firsts):
            own = scores[:, level.columns], of_scores[:, level.columns]
            targets.add_loss(_of_level(level, batch, *own, _own_step(step, level.layout)))
    for layer in targets.others:
        own = scores[:, layer.layout.rows], of_scores[:, layer.layout.rows]
        targets.add_loss(_of_tokens(layer, rows, firsts, *own, _own_step(step, layer.layout)))
    return of_scores


def _own_step(step: Step, layout: LayerLayout) -> Step:
    """The step with one layer's weights, by that layer's names for them."""
    return step._replace(
        weights=layout.own(step.weights),
        gradients=layout.own(step.gradients),
        touch=lambda name, rows: step.touch(layout.prefix + name, rows),
    )


def _of_level(
    level: LevelTargets,
    batch: LevelBatch,
    scores: Float32Array,
    of_scores: Float32Array,
    step: Step,
) -> float:
    edges, parents = edges_of(level.rules, step.weights, level.number), f"{level.number}.parents"
    chain = batch.chain(scores, edges, step.weights.get(parents))
    loss = negative_log_likelihood(
        chain, level.target(batch, lambda: chain.marginals, 1), step.scale, step.threads
    )
    of_emissions, *of_edges = loss.gradients
    for name, gradient in zip(Rules._fields, of_edges, strict=True):
        step.gradients[f"{level.number}.{name}"][...] += gradient
    of_tokens = np.asarray(of_emissions[chain.mask], np.float32)
    of_scores[runs_of(batch.firsts, batch.lengths)] = of_tokens
    if batch.parents is not None:
        tags = len(edges.start)
        step.gradients[parents][...] += sum_rows(of_tokens, batch.parents[chain.mask], tags)
    return loss.total


def _of_tokens(
    layer: TokenTargets,
    rows: Ints,
    firsts: Ints,
    scores: Float32Array,
    of_scores: Float32Array,
    step: Step,
) -> float:
    numbers, places = layer.batch(rows, firsts)
    if not len(numbers):
        return 0.0
    loss, of_scores[places] = layer.learner.loss(scores[places], numbers, step)
    if soft := layer.softening(rows, firsts):
        of_scores[soft.places] -= step.scale * soft.of_scores
        loss -= float((soft.of_scores * scores[soft.places]).sum())
        for name, slope in soft.of_weights.items():
            step.gradients[name][...] -= step.scale * slope
            loss -= float((slope * step.weights[name]).sum())
    return loss


def negative_log_likelihood(
    chain: ChainPosterior, target: Target, weight: float, threads: int = 1
) -> ChainLoss:
    """The loss of a gold path, of a set of paths, or of a teacher's distribution over such a set.

    Each gradient is the model's expected counts less the target's, times `weight`.
    """
    if target.fits is None:
        return _of_chain(chain, -1, weight, threads, target.gold)
    whole = _of_chain(chain, 1, weight, threads)
    taught = target.teacher or chain
    allowed = _of_chain(
        replace(taught, emissions=taught.emissions + target.fits), 1, weight, threads
    )
    wanted = allowed.total
    if target.teacher:  # the model's score that the teacher expects
        scores = (chain.emissions, chain.transitions, chain.start, chain.end)
        wanted = sum(
            float(np.sum(counts * np.where(counts > 0, score, 0), dtype=float)) / weight
            for counts, score in zip(allowed.gradients, scores, strict=True)
        )
    return ChainLoss(
        whole.total - wanted, list(map(np.subtract, whole.gradients, allowed.gradients))
    )


def _of_chain(
    chain: ChainPosterior, sign: int, weight: float, threads: int, gold: Ints | None = None
) -> ChainLoss:
    """The sum of log Z, or of log P(gold), times `sign`."""
    scores = (chain.emissions, chain.transitions, chain.start, chain.end)
    kernel = chain_kernel(*scores, chain.mask, gold, threads)
    values, state = kernel.forward(True)
    gradients = kernel.backward(state, np.full(len(values), sign * weight, np.float32), 2)
    return ChainLoss(sign * float(values.sum(dtype=float)), [g for g in gradients if g is not None])
