"""`Chain`'s computations in plain PyTorch, for devices with no kernels, export and torch.func.

It computes in float64 where the device has it, and never copies to the host inside a recurrence.
"""

import math
from collections.abc import Sequence

import torch
from torch import Tensor

from chaintag.crf.backends.private import has_values
from chaintag.crf.backends.pytorch.lattice import Lattice, log_sum_exp
from chaintag.crf.backends.pytorch.scans import prefixes, sweep
from chaintag.crf.potentials import FORBIDDEN, Potentials, peak, refuse, refuse_unknown_tags
from chaintag.errors import InvalidScoresError


def log_partition(chain: Potentials) -> Tensor:
    return Lattice(chain).alphas(log_sum_exp)[1].to(chain.emissions.dtype)


def log_prob(chain: Potentials, tags: Tensor, strict: bool) -> Tensor:
    wide, _ = chain.widened().skipping(tags).centred()
    refuse_unknown_tags(wide, tags)
    steps = wide.step_scores(tags)
    if strict:
        refuse(steps == FORBIDDEN, tags, "is forbidden there")
    log_z = log_partition(wide)
    return (steps.sum(1) - log_z.masked_fill(log_z == FORBIDDEN, 0)).to(chain.emissions.dtype)


def _softmax(scores: Tensor) -> Tensor:
    """The softmax over the last dimension, with zeros where every score is -inf."""
    weights = (scores - peak(scores)).exp()
    totals = weights.sum(-1, keepdim=True)
    return weights / (totals + (totals == 0))


def marginals(chain: Potentials) -> Tensor:
    lattice = Lattice(chain)
    probabilities = _softmax(lattice.alphas(log_sum_exp)[0] + lattice.betas(log_sum_exp))[1:]
    return torch.where(chain.live()[..., None], probabilities.transpose(0, 1), 0.0).to(
        chain.emissions.dtype
    )


def pair_marginals(chain: Potentials) -> Tensor:
    lattice = Lattice(chain)
    alphas, betas = lattice.alphas(log_sum_exp)[0], lattice.betas(log_sum_exp)
    inputs = [tensor[2:] for tensor in lattice.inputs]
    scores = alphas[1:-1, :, :, None] + lattice.matrices(inputs) + betas[2:, :, None, :]
    pairs = torch.where(
        inputs[2][..., None, None], _softmax(scores.flatten(2)).view_as(scores), 0.0
    )
    return pairs.transpose(0, 1).to(chain.emissions.dtype)


def expectation(chain: Potentials, tag_costs: Tensor, pair_costs: Tensor | None) -> Tensor:
    def weigh(probabilities: Tensor, costs: Tensor) -> Tensor:
        # The cost of an impossible choice may be anything.
        return (probabilities * torch.where(probabilities == 0, 0.0, costs)).flatten(1).sum(1)

    total = weigh(marginals(chain), tag_costs)
    return total if pair_costs is None else total + weigh(pair_marginals(chain), pair_costs)


def _backwards(lattice: Lattice, alphas: Tensor) -> list[Tensor]:
    """The alphas before each position and the lattice's inputs, with time reversed."""
    before = torch.cat([lattice.origin[None], alphas[:-1]])
    return [tensor.flip(0) for tensor in (before, *lattice.inputs)]


def _paths(chain: Potentials, backwards: Tensor, scores: Tensor) -> Tensor:
    """Paths [batch, n, time], with -1 for no tag, from tags [time + 1, batch, n] in reverse.

    scores: [batch, n] or [batch, 1], the best first. NaN and +inf spread to it from any score of
    the chain that is not masked.
    """
    valid = scores[:, :1] < math.inf
    if has_values(valid) and not valid.all():
        raise InvalidScoresError(
            f"sequence {int((~valid).nonzero()[0, 0])}: a score is NaN or +inf"
        )
    paths = backwards.flip(0)[1:].permute(1, 2, 0)
    return torch.where(chain.live()[:, None] & (valid & (scores > FORBIDDEN))[..., None], paths, -1)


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
    return _paths(chain, tags, scores)[:, 0], scores[:, 0].to(chain.emissions.dtype)


@torch.no_grad()
def top_k(chain: Potentials, k: int) -> tuple[Tensor, Tensor]:
    lattice = Lattice(chain)

    def leaders(scores: Tensor) -> tuple[Tensor, Tensor]:
        if torch.compiler.is_exporting():  # ONNX's TopK is stable, and it has no stable sort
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
    return _paths(chain, cells // k, scores), (scores + lattice.offset[..., None]).to(
        chain.emissions.dtype
    )


@torch.no_grad()
def sample(chain: Potentials, n: int, generator: torch.Generator | None) -> Tensor:
    """Random paths. The argmax of scores plus Gumbel noise is a draw from their softmax."""
    lattice = Lattice(chain)
    alphas, log_z = lattice.alphas(log_sum_exp)
    batch, tags = lattice.origin.shape

    def draw(scores: Tensor) -> Tensor:
        noise = scores.new_empty(batch, n, tags).exponential_(generator=generator)
        return (scores - noise.clamp(min=1e-30).log()).argmax(-1)

    def step(drawn: Tensor, now: Sequence[Tensor]) -> tuple[Tensor, Tensor]:
        columns = lattice.matrices(now[1:]).mT.gather(1, drawn[..., None].expand(-1, -1, tags))
        return draw(now[0][:, None] + columns), drawn

    _, drawn = sweep(step, draw(alphas[-1][:, None]), _backwards(lattice, alphas))
    return _paths(chain, drawn, log_z[:, None])
