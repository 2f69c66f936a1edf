"""The forward and backward recurrences in plain PyTorch, over one matrix for each position.

A masked position's matrix is the identity, and the first unmasked one's has the same scores in
every row. Start and end scores are added to the emissions. So one recurrence serves any mask.
Time is the first dimension of everything here.
"""

from collections.abc import Callable, Sequence

import torch
from torch import Tensor

from chaintag.crf.potentials import FORBIDDEN, Potentials, peak
from chaintag.crf.torch_internals import is_exporting, scan

Reduce = Callable[[Tensor, int], Tensor]
Step = Callable[[Tensor, Sequence[Tensor]], tuple[Tensor, Tensor]]
Binary = Callable[[Tensor, Tensor], Tensor]

# A parallel scan multiplies matrices, which takes batch * time * tags³ numbers. It is used up to
# SCAN_BUDGET of them, on one stretch of time after another that has about SCAN_WORKSPACE.
SCAN_BUDGET = 2**26
SCAN_WORKSPACE = 2**23


def log_sum_exp(scores: Tensor, dim: int) -> Tensor:
    """`torch.logsumexp`, but with derivatives of 0 and not NaN where every score is -inf."""
    top = scores.detach().amax(dim, keepdim=True)
    empty = top == FORBIDDEN
    total = (scores - torch.where(empty, 0.0, top)).exp().sum(dim, keepdim=True)
    return torch.where(empty, FORBIDDEN, (total + empty).log() + top).squeeze(dim)


def softmax(scores: Tensor, dim: int = -1) -> Tensor:
    """`torch.softmax`, but with zeros where every score is -inf."""
    top = scores.detach().amax(dim, keepdim=True)
    weights = (scores - top.masked_fill(top == FORBIDDEN, 0)).exp_()
    totals = weights.sum(dim, keepdim=True)
    return weights / (totals + (totals == 0))


def pair_softmax(scores: Tensor) -> Tensor:
    """`softmax` over the last two dimensions together."""
    return softmax(scores.flatten(-2)).view_as(scores)


def sweep(step: Step, carry: Tensor, inputs: Sequence[Tensor]) -> tuple[Tensor, Tensor]:
    """Runs `carry, output = step(carry, inputs at t)`; returns the last carry and all outputs."""
    if is_exporting():
        # A Python loop would be unrolled, and so fix the length.
        def unaliased(carry: Tensor, now: Sequence[Tensor]) -> tuple[Tensor, Tensor]:
            carry, output = step(carry, now)
            return carry, output.clone()

        carry, stacked = scan(unaliased, carry, tuple(inputs))
        return carry, stacked
    outputs = []
    for now in zip(*(tensor.unbind() for tensor in inputs), strict=True):
        carry, output = step(carry, now)
        outputs.append(output)
    return carry, torch.stack(outputs)


def prefixes(first: Tensor, elements: Tensor, apply: Binary, compose: Binary) -> Tensor:
    """A parallel scan: `first`, and the result after each element is applied, in 2 log T rounds.

    Neighbours are composed in pairs, which gives every other prefix by recursion; one more round
    gives those between.
    """
    count = elements.shape[0]
    if count == 1:
        return torch.stack([first, apply(first, elements[0])])
    half = count // 2
    even = prefixes(first, compose(elements[: 2 * half : 2], elements[1::2]), apply, compose)
    odd = apply(even[: count - half], elements[::2])
    woven = torch.stack([even[: count - half], odd], 1).flatten(0, 1)
    return woven if count % 2 else torch.cat([woven, even[-1:]])


class Lattice:
    """The matrices of a chain, with time first and one extra masked position at the front."""

    def __init__(self, chain: Potentials) -> None:
        chain, self.offset = chain.widened().centred()
        batch, time, tags = chain.emissions.shape
        live = chain.live()
        self.inputs = [_time_first(x, 1) for x in (chain.tag_scores(), live, chain.joined())]
        self.shared = chain.transitions if chain.transitions.dim() == 2 else None
        if self.shared is None:
            self.inputs.append(
                _time_first(chain.transitions, time + 1 - chain.transitions.shape[1])
            )
        numbers = torch.arange(tags, device=live.device)
        zeros = chain.emissions.new_zeros(tags, tags)
        self.identity = zeros.masked_fill(numbers[:, None] != numbers, FORBIDDEN)
        self.final = chain.emissions.new_zeros(batch, tags)
        self.origin = self.final + self.identity[0]
        # Only the loop can rescale each step, which float32 needs on a long sequence.
        self.rescales = is_exporting() or (zeros.dtype == torch.float32 and time > 256)
        self.scans = not self.rescales and batch * time * tags**3 <= SCAN_BUDGET

    def matrices(self, inputs: Sequence[Tensor]) -> Tensor:
        """The scores [..., previous, next] for `self.inputs`, or for one position of them."""
        scores, live, joined = inputs[:3]
        transitions = inputs[3] if self.shared is None else self.shared
        moves = torch.where(joined[..., None, None], transitions, 0.0)
        return torch.where(live[..., None, None], moves + scores[..., None, :], self.identity)

    def alphas(self, reduce: Reduce) -> tuple[Tensor, Tensor]:
        """The forward scores [time + 1, batch, tags], and the total over all paths [batch].

        `reduce` is a log-sum-exp for log Z, or a maximum for the best score. A position's alphas,
        or betas, may all be off by one constant.
        """
        alphas = self._run(self.origin, self.inputs, self.matrices, reduce)[1:]
        total = reduce(alphas[-1], -1) + self.offset
        return alphas, total + peak(alphas[:-1]).sum(0)[:, 0] if self.rescales else total

    def betas(self, reduce: Reduce) -> Tensor:
        """The backward scores [time + 1, batch, tags]."""
        inputs = [tensor.flip(0) for tensor in self.inputs]
        return self._run(self.final, inputs, lambda now: self.matrices(now).mT, reduce).flip(0)[1:]

    def pair_scores(self, alphas: Tensor, betas: Tensor, positions: slice) -> Tensor:
        """[batch, positions, previous, next]: the log marginals of the matrices, plus a constant.

        `alphas` and `betas` include the extra position, and `positions` count from after it.
        """
        matrices = self.matrices([tensor[1:][positions] for tensor in self.inputs])
        scores = alphas[:-1][positions, :, :, None] + matrices + betas[1:][positions, :, None]
        return scores.transpose(0, 1)

    def _run(
        self,
        first: Tensor,
        inputs: Sequence[Tensor],
        matrices: Callable[[Sequence[Tensor]], Tensor],
        reduce: Reduce,
    ) -> Tensor:
        def apply(vector: Tensor, matrix: Tensor) -> Tensor:
            return reduce(vector[..., None] + matrix, -2)

        def compose(left: Tensor, right: Tensor) -> Tensor:
            return reduce(left[..., None] + right[..., None, :, :], -2)

        def step(vector: Tensor, now: Sequence[Tensor]) -> tuple[Tensor, Tensor]:
            return apply(vector - peak(vector) if self.rescales else vector, matrices(now)), vector

        if self.scans:
            size = max(SCAN_WORKSPACE // max(first.numel() * first.shape[1] ** 2, 1), 1)
            found = [first[None]]
            for stretch in matrices(inputs).split(size):
                found.append(prefixes(found[-1][-1], stretch, apply, compose)[1:])
            return torch.cat(found)
        last, earlier = sweep(step, first, inputs)
        return torch.cat([earlier, last[None]])


def _time_first(tensor: Tensor, padding: int) -> Tensor:
    front = tensor.new_zeros(padding, tensor.shape[0], *tensor.shape[2:])
    return torch.cat([front, tensor.transpose(0, 1)])
