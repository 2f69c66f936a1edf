"""Small random chains, and everything about them by listing every path."""

import itertools
import math

import torch
from hypothesis import strategies as st

from chaintag.crf import Chain

INF = math.inf


class Case:
    """float64 scores that float32 holds exactly."""

    def __init__(
        self, seed, *, batch=3, time=4, tags=3, pairwise=False, scale=1, holes=0.0, bans=0.0
    ):
        self.arguments = (seed, batch, time, tags, pairwise, scale, holes, bans)
        random = torch.Generator().manual_seed(seed)
        pairs = (batch, max(time - 1, 0), tags, tags) if pairwise else (tags, tags)
        self.scores = []
        for shape in (batch, time, tags), pairs, (tags,), (tags,):
            scores = (torch.randn(shape, generator=random) * scale).double()
            self.scores.append(scores.masked_fill(torch.rand(shape, generator=random) < bans, -INF))
        self.mask = torch.rand(batch, time, generator=random) >= holes
        self.batch, self.time, self.tags, self.scale = batch, time, tags, scale

    def __repr__(self):
        return f"Case{self.arguments}"

    def chain(self, dtype=torch.float64):
        return Chain(*(scores.to(dtype) for scores in self.scores), mask=self.mask)

    def paths(self, b, scores=None):
        """The possible paths [n, time] of one sequence, with -1 where masked, and their scores."""
        emissions, transitions, start, end = scores or self.scores
        times = self.mask[b].nonzero()[:, 0].tolist()
        every = list(itertools.product(range(self.tags), repeat=len(times)))
        paths = torch.full((len(every), self.time), -1)
        paths[:, times] = torch.tensor(every, dtype=torch.long)
        total = emissions.new_zeros(len(paths))
        for t in times:
            total = total + emissions[b, t, paths[:, t]]
        for s, t in itertools.pairwise(times):
            matrix = transitions if transitions.dim() == 2 else transitions[b, t - 1]
            total = total + matrix[paths[:, s], paths[:, t]]
        if times:
            total = total + start[paths[:, times[0]]] + end[paths[:, times[-1]]]
        return paths, total

    def distribution(self, b, scores=None):
        paths, total = self.paths(b, scores)
        return paths[total > -INF], total[total > -INF].log_softmax(0)

    def marginals(self, b):
        singles = torch.zeros(self.time, self.tags, dtype=torch.float64)
        pairs = torch.zeros(max(self.time - 1, 0), self.tags, self.tags, dtype=torch.float64)
        paths, log_probs = self.distribution(b)
        times = self.mask[b].nonzero()[:, 0].tolist()
        for t in times:
            singles[t].index_add_(0, paths[:, t], log_probs.exp())
        for s, t in itertools.pairwise(times):
            pairs[t - 1].index_put_((paths[:, s], paths[:, t]), log_probs.exp(), accumulate=True)
        return singles, pairs


def cases(**fixed):
    options = {
        "batch": st.sampled_from([1, 2, 3, 11]),
        "time": st.sampled_from([4, 3, 5, 2, 1, 0]),
        "tags": st.sampled_from([3, 2, 4, 1]),
        "pairwise": st.booleans(),
        "scale": st.sampled_from([1, 1, 30, 10_000]),
        "holes": st.sampled_from([0.0, 0.3]),
        "bans": st.sampled_from([0.0, 0.25]),
    }
    return st.builds(Case, st.integers(0, 10**6), **options | fixed)


def assert_close(actual, expected, scale=1):
    """To the precision of the actual value's type, for scores of this scale."""
    tolerance = 2e-5 if actual.dtype == torch.float32 else 1e-11
    expected = torch.as_tensor(expected, dtype=torch.float64)
    torch.testing.assert_close(
        actual.double(), expected, rtol=tolerance, atol=tolerance * max(1, scale / 10)
    )
