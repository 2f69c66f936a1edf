"""`Chain`'s computations in plain PyTorch, which autograd, torch.func and the exporter can follow.

It computes in float64 where the device has it, and never copies to the host inside a recurrence.
"""

import math
from collections.abc import Iterable, Sequence

import torch
from torch import Tensor

from chaintag.crf.backends.pytorch.lattice import (
    Lattice,
    log_sum_exp,
    pair_softmax,
    prefixes,
    softmax,
    sweep,
)
from chaintag.crf.potentials import FORBIDDEN, Potentials, refuse, refuse_unknown_tags
from chaintag.crf.torch_internals import has_values, is_exporting
from chaintag.errors import InvalidScoresError


def log_partition(chain: Potentials) -> Tensor:
    return Lattice(chain).alphas(log_sum_exp)[1].to(chain.emissions.dtype)


def gold_scores(chain: Potentials, tags: Tensor, strict: bool) -> Tensor:
    """What each position [B, T] adds to the score of the tags. Raises for a bad tag."""
    refuse_unknown_tags(chain, tags)
    steps = chain.step_scores(tags)
    if strict:
        refuse(steps == FORBIDDEN, tags, "is forbidden there")
    return steps


def log_prob(chain: Potentials, tags: Tensor, strict: bool) -> Tensor:
    wide, _ = chain.widened().skipping(tags).centred()
    steps = gold_scores(wide, tags, strict)
    log_z = log_partition(wide)
    return (steps.sum(1) - log_z.masked_fill(log_z == FORBIDDEN, 0)).to(chain.emissions.dtype)


def marginals(chain: Potentials) -> Tensor:
    lattice = Lattice(chain)
    probabilities = softmax(lattice.alphas(log_sum_exp)[0] + lattice.betas(log_sum_exp))[1:]
    return torch.where(chain.live()[..., None], probabilities.transpose(0, 1), 0.0).to(
        chain.emissions.dtype
    )


def pair_marginals(chain: Potentials) -> Tensor:
    lattice = Lattice(chain)
    alphas, betas = lattice.alphas(log_sum_exp)[0], lattice.betas(log_sum_exp)
    pairs = pair_softmax(lattice.pair_scores(alphas, betas, slice(1, None)))
    return torch.where(chain.joined()[:, 1:, None, None], pairs, 0.0).to(chain.emissions.dtype)


def _surprisals(chain: Potentials) -> tuple[Tensor, Tensor]:
    """Costs of tags and of pairs that add up to -log P(path)."""
    wide, _ = chain.widened().centred()
    log_z = torch.where(wide.edges()[0], log_partition(wide)[:, None], 0.0)
    return log_z[..., None] - wide.tag_scores(), -wide.transitions


def expectation(chain: Potentials, tag_costs: Tensor | None, pair_costs: Tensor | None) -> Tensor:
    if tag_costs is None:
        return expectation(chain.widened(), *_surprisals(chain)).to(chain.emissions.dtype)

    def weigh(probabilities: Tensor, costs: Tensor) -> Tensor:
        # The cost of an impossible choice may be anything.
        return (probabilities * torch.where(probabilities == 0, 0.0, costs)).flatten(1).sum(1)

    total = weigh(marginals(chain), tag_costs)
    return total if pair_costs is None else total + weigh(pair_marginals(chain), pair_costs)


def covariances(
    chain: Potentials, tag_costs: Tensor | None, pair_costs: Tensor | None, weights: Tensor
) -> tuple[Tensor, ...]:
    """`expectation()`, and then the gradients of `weights @ expectation()`.

    A pair's gradient is its probability, times how far it raises the expected cost: by its own
    cost, the expected cost before it given its first tag, and that after it given its second.
    """
    if tag_costs is None:
        tag_costs, pair_costs = _surprisals(chain)
    lattice, time = Lattice(chain), chain.emissions.shape[1]
    alphas, betas = lattice.alphas(log_sum_exp)[0], lattice.betas(log_sum_exp)
    scores = lattice.pair_scores(alphas, betas, slice(None))
    pairs = pair_softmax(scores)
    costs = torch.where(chain.live()[..., None], tag_costs, 0.0)[:, :, None]
    if pair_costs is not None:
        if pair_costs.dim() == 4:
            pair_costs = torch.nn.functional.pad(pair_costs, (0, 0, 0, 0, min(time, 1), 0))
        costs = costs + torch.where(chain.joined()[..., None, None], pair_costs, 0.0)
    costs = torch.where(pairs == 0, 0.0, costs)
    means = (pairs * costs).sum((2, 3), keepdim=True)
    costs = costs - means

    def expected_before(scores: Tensor, costs: Tensor) -> Tensor:
        def step(earlier: Tensor, now: Sequence[Tensor]) -> tuple[Tensor, Tensor]:
            return (now[0] * (earlier[..., None] + now[1])).sum(1), earlier

        inputs = [x.transpose(0, 1) for x in (softmax(scores, 2), costs)]
        return sweep(step, lattice.final, inputs)[1].transpose(0, 1)[..., None]

    if time > 0:
        after = expected_before(scores.flip(1).mT, costs.flip(1).mT).flip(1).mT
        pairs = pairs * (expected_before(scores, costs) + costs + after)
    found = gradients(chain, [(slice(None), pairs)], weights, chain.transitions.dim())
    return means.sum((1, 2, 3)).to(chain.emissions.dtype), *found


def gradients(
    chain: Potentials, stretches: Iterable[tuple[slice, Tensor]], weights: Tensor, pair_rank: int
) -> tuple[Tensor, ...]:
    """The gradients of the emissions, transitions, start and end, from those of the lattice.

    Each stretch is some positions, and the gradients [B, positions, K, K] of their matrices.
    """
    batch, _, tags = chain.emissions.shape
    live, joined = chain.live()[..., None], chain.joined()[..., None, None]
    none = chain.emissions.new_zeros(batch, 0, tags, tags)
    of_tags, of_pairs, total = [none.sum(2)], [none], none.sum((0, 1))
    for now, pairs in stretches:
        pairs = weights[:, None, None, None] * pairs.to(none.dtype)
        of_tags.append(torch.where(live[:, now], pairs.sum(2), 0.0))
        if pair_rank == 2:
            total = total + torch.where(joined[:, now], pairs, 0.0).sum((0, 1))
        elif pair_rank == 4:
            of_pairs.append(torch.where(joined[:, now], pairs, 0.0))
    emissions = torch.cat(of_tags, 1)
    start, end = (torch.where(x[..., None], emissions, 0.0).sum((0, 1)) for x in chain.edges())
    transitions = {0: none.flatten(), 2: total, 4: torch.cat(of_pairs, 1)[:, 1:]}[pair_rank]
    return emissions, transitions, start, end


def refuse_invalid_scores(scores: Tensor) -> None:
    """Raises if a sequence's best score [B] is NaN or +inf, unless a graph is being made."""
    if has_values(scores) and not (valid := scores.numpy(force=True) < math.inf).all():
        raise InvalidScoresError(f"sequence {valid.argmin()}: a score is NaN or +inf")


def _backwards(lattice: Lattice, alphas: Tensor) -> list[Tensor]:
    """The alphas before each position and the lattice's inputs, with time reversed."""
    before = torch.cat([lattice.origin[None], alphas[:-1]])
    return [tensor.flip(0) for tensor in (before, *lattice.inputs)]


def _has_invalid_score(chain: Potentials) -> Tensor:
    """[B]: whether a score that the sequence uses is NaN or +inf."""
    of_tags, of_pairs, of_start, of_end = (~(x < math.inf) for x in chain.scores())
    at_tags = chain.live() & (of_tags.any(2) | of_start.any() | of_end.any())
    at_pairs = chain.joined()[:, 1:] & of_pairs.flatten(-2).any(-1)
    return torch.cat([at_tags, at_pairs], 1).any(1)  # An exported any() of nothing is true.


def _paths(chain: Potentials, backwards: Tensor, scores: Tensor) -> tuple[Tensor, Tensor]:
    """Paths [batch, n, time], with -1 for no tag, from tags [time + 1, batch, n] in reverse.

    Their scores, [batch, n] or [batch, 1], come back too, as NaN for an invalid sequence. Devices
    differ in how a maximum or a sort treats NaN, so the scores alone do not show which those are.
    """
    scores = scores.masked_fill(_has_invalid_score(chain)[:, None], math.nan)
    refuse_invalid_scores(scores[:, 0])
    is_tagged = chain.live()[:, None] & scores.isfinite()[..., None]
    paths = backwards.flip(0)[1:].permute(1, 2, 0)
    return torch.where(is_tagged, paths, -1), scores.to(chain.emissions.dtype)


@torch.no_grad()
def best(chain: Potentials) -> tuple[Tensor, Tensor]:
    lattice = Lattice(chain)
    alphas, total = lattice.alphas(torch.amax)
    scores, last = total[:, None], alphas[-1].argmax(-1, keepdim=True)

    def pointers(now: Sequence[Tensor]) -> Tensor:
        return (now[0][..., None] + lattice.matrices(now[1:])).argmax(-2)

    def follow(tags: Tensor, table: Tensor) -> Tensor:
        return table.gather(-1, tags)

    inputs = _backwards(lattice, alphas)
    if lattice.scans:
        tags = prefixes(last, pointers(inputs), follow, follow)[:-1]
    else:
        _, tags = sweep(lambda tags, now: (follow(tags, pointers(now)), tags), last, inputs)
    paths, scores = _paths(chain, tags, scores)
    return paths[:, 0], scores[:, 0]


@torch.no_grad()
def top_k(chain: Potentials, k: int) -> tuple[Tensor, Tensor]:
    lattice = Lattice(chain)

    def leaders(scores: Tensor) -> tuple[Tensor, Tensor]:
        if is_exporting():  # ONNX's TopK is stable, and it has no stable sort
            values, cells = scores.topk(k)
        else:
            values, cells = scores.sort(dim=-1, descending=True, stable=True)
        return values[..., :k].contiguous(), cells[..., :k]

    def step(lists: Tensor, now: Sequence[Tensor]) -> tuple[Tensor, Tensor]:
        # lists: [batch, tags, k]. A cell is tag * k + rank.
        return leaders((lists[:, None] + lattice.matrices(now).mT[..., None]).flatten(2))

    first = torch.nn.functional.pad(lattice.origin[..., None], (0, k - 1), value=FORBIDDEN)
    lists, origins = sweep(step, first, lattice.inputs)
    scores, last = leaders(lists.flatten(1))
    _, cells = sweep(
        lambda cells, now: (now[0].flatten(1).gather(1, cells), cells), last, [origins.flip(0)]
    )
    return _paths(chain, cells // k, scores + lattice.offset[..., None])


def sample(chain: Potentials, n: int, generator: torch.Generator | None) -> Tensor:
    batch, time, _ = chain.emissions.shape
    return paths_for(chain, chain.emissions.new_empty(batch, n, time).uniform_(generator=generator))


@torch.no_grad()
def paths_for(chain: Potentials, uniforms: Tensor) -> Tensor:
    """Random paths [B, n, T], for uniform random numbers of that shape."""
    lattice = Lattice(chain)
    alphas, log_z = lattice.alphas(log_sum_exp)
    tags = lattice.origin.shape[1]

    def draw(scores: Tensor, uniform: Tensor) -> Tensor:
        chances = softmax(scores)
        # A parallel sum may round upwards at a tag that has no chance.
        bounds = chances.cumsum(-1).masked_fill(chances == 0, 0)
        return (bounds > uniform[..., None] * bounds.amax(-1, keepdim=True)).int().argmax(-1)

    def step(drawn: Tensor, now: Sequence[Tensor]) -> tuple[Tensor, Tensor]:
        columns = lattice.matrices(now[2:]).mT.gather(1, drawn[..., None].expand(-1, -1, tags))
        return draw(now[1][:, None] + columns, now[0]), drawn

    # The lattice has two draws more than the chain, and their results are not used.
    numbers = torch.nn.functional.pad(uniforms, (0, 2)).permute(2, 0, 1)
    last = draw(alphas[-1][:, None], numbers[0])
    _, drawn = sweep(step, last, [numbers[1:], *_backwards(lattice, alphas)])
    return _paths(chain, drawn, log_z[:, None])[0]
