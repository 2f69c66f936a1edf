"""The backward pass in plain PyTorch, from the alphas alone.

Read from its end, a CRF is a Markov chain, whose steps the alphas give:

    step[t][i][j] = P(i at t | j at t + 1) = softmax_i(alpha[t][i] + trans[i][j])
    marginal[t][i] = sum_j step[t][i][j] * marginal[t + 1][j]

These are probabilities, so whatever underflows was too small to count. The steps are B T K²
numbers, and are made anew for one stretch of time after another.
"""

from collections.abc import Callable, Iterator

import torch
from torch import Tensor

from chaintag.crf.backends.pytorch import alphas as forward_pass
from chaintag.crf.backends.pytorch.lattice import softmax
from chaintag.crf.potentials import Potentials

# From a stretch of the T - 1 steps, to a value [B, steps, K, K] for each of its pairs of tags.
OfPairs = Callable[[slice], Tensor]


class ReversedChain:
    """A chain's marginals and moments, given its alphas [B, T, K].

    Where a position is not entered by a transition, the step from it is the identity.
    """

    def __init__(self, chain: Potentials, alphas: Tensor) -> None:
        self._chain, self._alphas = chain.centred()[0], alphas
        self._live, self._joined = chain.live()[..., None], chain.joined()[:, 1:, None, None]
        self._identity = torch.eye(alphas.shape[2], dtype=alphas.dtype, device=alphas.device)
        # The sums drift from 1 by rounding. That is a common factor, which is taken out once.
        carried = self._carry_back(softmax(alphas[:, -1:] + self._chain.end))
        totals = carried.sum(2, keepdim=True)
        self._carried = carried / (totals + (totals == 0))

    def stretches(self) -> Iterator[slice]:
        """The T - 1 steps, cut so that the pairs of tags of a stretch fit in the workspace."""
        batch, time, tags = self._alphas.shape
        size = max(forward_pass.WORKSPACE // max(batch * tags**2, 1), 1)
        return (slice(first, first + size) for first in range(0, time - 1, size))

    def marginals(self) -> Tensor:
        """[B, T, K]: the probability of each tag, or 0 where masked."""
        return torch.where(self._live, self._carried, 0.0)

    def pair_marginals(self, stretch: slice) -> Tensor:
        """The probability of each pair of tags, or 0 where there is no transition."""
        return self._pairs(self._steps(stretch), self._carried, stretch)

    def expectation(self, tag_costs: Tensor, pair_costs: Tensor | None) -> Tensor:
        """[B]: the expected sum of costs that are shaped like emissions and transitions."""
        marginals = self.marginals()
        total = (marginals * _where_possible(marginals, tag_costs)).sum((1, 2))
        if pair_costs is not None:
            for stretch in self.stretches():
                pairs = self.pair_marginals(stretch)
                costs = _where_possible(pairs, _within(pair_costs, stretch))
                total = total + (pairs * costs).sum((1, 2, 3))
        return total

    def covariances(self, tag_costs: Tensor, pair_costs: Tensor | None) -> tuple[Tensor, OfPairs]:
        """The covariance of that sum with each tag [B, T, K], and with each pair of tags.

        With past[t][i] the expected cost up to t, given i at t, a pair's covariance is

            step[i][j] * (covariance[t + 1][j] + marginal[t + 1][j] * excess[i][j])

        where excess[i][j] is past[t][i] + cost[i][j], less the mean of that over i, given j.
        """

        def costs_of_pairs(steps: Tensor, stretch: slice) -> Tensor:
            costs = steps.new_zeros(()) if pair_costs is None else _within(pair_costs, stretch)
            return _where_possible(self._pairs(steps, self._carried, stretch), costs)

        def through_excess(stretch: slice) -> Tensor:
            steps = self._steps(stretch)
            costs = past[:, :-1][:, stretch, :, None] + costs_of_pairs(steps, stretch)
            excess = costs - (steps * costs).sum(2, keepdim=True)
            return self._pairs(steps, self._carried, stretch) * excess

        def of_pairs(stretch: slice) -> Tensor:
            return self._pairs(self._steps(stretch), of_tags, stretch) + through_excess(stretch)

        past = self._past_costs(_where_possible(self.marginals(), tag_costs), costs_of_pairs)
        of_tags = self._carry_back((self._carried * past)[:, -1:], through_excess)
        return torch.where(self._live, of_tags, 0.0), of_pairs

    def _steps(self, stretch: slice) -> Tensor:
        scores = self._alphas[:, :-1][:, stretch, :, None] + _within(
            self._chain.transitions, stretch
        )
        return torch.where(self._joined[:, stretch], softmax(scores, -2), self._identity)

    def _pairs(self, steps: Tensor, of_tags: Tensor, stretch: slice) -> Tensor:
        """The steps, each weighed by the value of its later tag."""
        return torch.where(self._joined[:, stretch], steps * of_tags[:, 1:][:, stretch, None], 0.0)

    def _carry_back(self, last: Tensor, sources: OfPairs | None = None) -> Tensor:
        """[B, T, K] from `last` [B, 1, K]: value[t][i] = sum_j step * value[t + 1][j] + source."""
        values = [last]
        for stretch in reversed(list(self.stretches())):
            # Not a matrix product, which PyTorch may be set to round to ten bits on a GPU.
            steps = self._steps(stretch).split(1, 1)
            added = None if sources is None else sources(stretch).sum(3).split(1, 1)
            for t in reversed(range(len(steps))):
                value = (steps[t] * values[-1][:, :, None]).sum(3)
                values.append(value if added is None else value + added[t])
        return torch.cat(values[::-1], 1)

    def _past_costs(
        self, tag_costs: Tensor, costs_of_pairs: Callable[[Tensor, slice], Tensor]
    ) -> Tensor:
        """[B, T, K]: the expected cost up to each position given its tag, less the mean of that."""
        past: list[Tensor] = []

        def append(entering: Tensor | float) -> None:
            now = slice(len(past), len(past) + 1)
            costs = entering + tag_costs[:, now]
            past.append(costs - (self._carried[:, now] * costs).sum(2, keepdim=True))

        append(0.0)
        for stretch in self.stretches():
            steps = self._steps(stretch)
            moves = costs_of_pairs(steps, stretch)
            for step, costs in zip(steps.split(1, 1), moves.split(1, 1), strict=True):
                append((step * (past[-1][..., None] + costs)).sum(2))
        return torch.cat(past, 1)


def _within(pairs: Tensor, stretch: slice) -> Tensor:
    return pairs if pairs.dim() == 2 else pairs[:, stretch]


def _where_possible(probabilities: Tensor, costs: Tensor) -> Tensor:
    """The costs, with 0 for an impossible choice, whose cost may be anything."""
    return torch.where(probabilities == 0, 0.0, costs)
