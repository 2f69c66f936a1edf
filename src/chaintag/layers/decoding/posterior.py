"""A batch's distribution over tag sequences, as the decoders see it."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import Any, Protocol

import numpy as np

from chaintag.caching import cached_property
from chaintag.data.tagset import TagSet
from chaintag.kernels import ChainKernel, chain_kernel
from chaintag.kernels.chain import Floats, Ints
from chaintag.layers.decoding.notation import Bools, Notation


class Posterior(Protocol):
    """A distribution over the tags of a batch of sentences.

    Its paths have -1 for padding, and throughout where no path exists.
    """

    @property
    def mask(self) -> Bools: ...

    def tempered(self, temperature: float) -> "Posterior":
        """With all scores divided by the temperature."""

    def best(self) -> Ints:
        """[batch, time]: the best path, or the best that a search finds."""

    def shifted(self, tags: Floats, pairs: Floats | None) -> "Posterior":
        """With scores [batch, time, tags] and [batch, time - 1, tags, tags] added."""

    def beam(self, width: int) -> Ints:
        """[batch, time]: the best path that a beam of this width finds."""

    def top_k(self, k: int) -> tuple[Ints, Floats]:
        """Paths [batch, k, time] and their log probabilities [batch, k]."""

    def confidences(self, paths: Ints, notation: Notation) -> tuple[Floats, Floats]:
        """Two arrays [batch, time] for legal paths that are padded with 0.

        The first has the probability of each tag as the user writes it. The second has factors
        whose product over one of the paths' spans is that span's probability.
        """


# Sentences of like length are decoded together. A group is their numbers, and their posterior.
Groups = Iterable[tuple[Ints, Posterior]]
ExactGroups = Iterable[tuple[Ints, "ChainPosterior"]]


@dataclass(frozen=True, eq=False)
class ChainPosterior:
    """The exact posterior of a linear-chain CRF."""

    emissions: Floats  # [batch, time, tags]
    transitions: Floats  # [tags, tags] or [batch, time - 1, tags, tags]
    start: Floats
    end: Floats
    mask: Bools  # with padding only at the end

    def tempered(self, temperature: float) -> "ChainPosterior":
        scores = (self.emissions, self.transitions, self.start, self.end)
        emissions, transitions, start, end = (x * np.float32(1 / temperature) for x in scores)
        return ChainPosterior(emissions, transitions, start, end, self.mask)

    def shifted(self, tags: Floats, pairs: Floats | None) -> "ChainPosterior":
        transitions = self.transitions if pairs is None else self.transitions + pairs
        return replace(self, emissions=self.emissions + tags, transitions=transitions)

    def best(self) -> Ints:
        return self._kernel.best()[0]

    def beam(self, width: int) -> Ints:
        lengths = self.mask.sum(1)
        rows = np.arange(len(lengths))[:, None]

        def step(t: int, parents: Ints, tags: Ints) -> Floats:
            scores = self.emissions[:, t] + np.where((lengths == t + 1)[:, None], self.end, 0)
            if t == 0:
                return np.asarray(scores[:, None] + self.start)
            shared = self.transitions.ndim == 2
            moves = self.transitions[tags] if shared else self.transitions[rows, t - 1, tags]
            return np.asarray(scores[:, None] + moves)

        return beam_search(step, lengths, width)[0][:, 0]

    def top_k(self, k: int) -> tuple[Ints, Floats]:
        # In float64: a long sentence's scores are far larger than their distance from log Z.
        wide = replace(self, emissions=self.emissions.astype(np.float64))
        paths, scores = wide._kernel.top_k(k)
        return paths, scores - wide._forward[0][:, None]

    @cached_property
    def marginals(self) -> Floats:
        """[batch, time, tags]: the probability of each tag at each token."""
        ones = np.ones(len(self.mask), self.emissions.dtype)
        return self._kernel.backward(self._forward[1], ones, 0)[0]

    def given(self, rows: Ints, times: Ints, tags: Ints) -> Floats:
        """[n, tags]: P(the previous tag | tags[i] at times[i] of rows[i]). No time may be 0."""
        shared = self.transitions.ndim == 2
        moves = self.transitions.T[tags] if shared else self.transitions[rows, times - 1, :, tags]
        scores = self._log_alphas[rows, times - 1] + moves
        weights = np.exp(scores - scores.max(1, keepdims=True, initial=-1e30))
        return np.asarray(weights / np.maximum(weights.sum(1, keepdims=True), 1))

    def span_factors(self, rows: Ints, times: Ints, tags: Any, following: Ints) -> Floats:
        """P(tags at times | the following tags), the factors of every span's probability.

        P(a run of tags) = the marginal of its last * the product of these over the others.
        `tags` is [n], or [choices, n] for several at once, or a slice, which gives [n, tags].
        """
        return np.asarray(self.given(rows, times + 1, following)[np.arange(len(rows)), tags])

    def span_probability(self, row: int, span: tuple[int, int, str], tagset: TagSet) -> float:
        """The probability of a span in any scheme: a sum over the runs of tags that mark it."""
        start, end, kind = span
        tags, goes_on = np.arange(len(tagset.tags)), tagset.continues.T  # [next, previous]
        rows = np.full(len(tags), row)

        def step(time: int, allowed: Bools) -> Floats:
            return self.span_factors(rows, np.full(len(tags), time), slice(None), tags) * allowed

        chances = self.marginals[row, end - 1]
        if self.mask[row, end : end + 1].any():
            chances = self.marginals[row, end] @ step(end - 1, ~goes_on)
        chances = chances * [tag_type == kind for tag_type in tagset.tag_types]
        for time in reversed(range(max(start - 1, 0), end - 1)):
            chances = chances @ step(time, goes_on if time >= start else ~goes_on)
        return min(float(chances.sum()), 1.0)

    def written_marginals(self, rows: Ints, times: Ints, tags: Ints, notation: Notation) -> Floats:
        """[n]: the probability of each of these tags of `notation.written`."""
        places = (rows * self.mask.shape[1] + times) * len(self.start)
        sources = notation.sources[:, tags]
        chances = (self.marginals.take(places + sources, mode="clip") * (sources >= 0)).sum(0)
        if notation.mark_side:
            # A mark takes its probability from the tag that the token would otherwise have.
            kinds = notation.written_kinds[tags]
            later = times + (notation.mark_side > 0)
            near = np.flatnonzero((kinds >= 0) & (later > 0) & (later < self.mask.shape[1]))
            near = near[self.mask[rows[near], later[near]]]
            touching = self._touching(rows[near], later[near], kinds[near], notation)
            chances[near] += np.where(
                tags[near] == notation.marks[kinds[near]], touching, -touching
            )
        return np.asarray(np.clip(chances, 0, 1))

    def all_written_marginals(self, notation: Notation) -> Floats:
        """[batch, time, tags]: the probability of every tag of `notation.written`."""
        if not notation.marks_spans:
            return self.marginals
        rows, times = np.nonzero(self.mask)
        table = np.zeros((*self.mask.shape, len(notation.written.tags)), np.float32)
        for tag in range(table.shape[2]):
            tags = np.full(len(rows), tag)
            table[rows, times, tag] = self.written_marginals(rows, times, tags, notation)
        return table

    def confidences(self, paths: Ints, notation: Notation) -> tuple[Floats, Floats]:
        return self._kernel.confidences(
            self._forward[1], self.marginals, paths, notation.roles, notation.mark_side
        )

    def _touching(self, rows: Ints, times: Ints, kinds: Ints, notation: Notation) -> Floats:
        """The probability that a span of each type starts here, just as another of it ends."""
        total = np.zeros(len(rows), np.float32)
        closing = np.stack([notation.last[kinds], notation.lone[kinds]])
        for opening in (notation.first[kinds], notation.lone[kinds]):
            closed = self.span_factors(rows, times - 1, closing, opening).sum(0)
            total += self.marginals[rows, times, opening] * closed
        return total

    @cached_property
    def _kernel(self) -> ChainKernel:
        return chain_kernel(
            self.emissions, self.transitions, self.start, self.end, self.mask, None, 1
        )

    @cached_property
    def _forward(self) -> tuple[Floats, Floats]:
        return self._kernel.forward(False)

    @cached_property
    def _log_alphas(self) -> Floats:
        return self._kernel.log_alphas(self._forward[1])


def beam_search(
    step: Callable[[int, Ints, Ints], Floats], lengths: Ints, width: int
) -> tuple[Ints, Floats]:
    """Paths [batch, width, time] and scores [batch, width], best first, as `top_k` gives them.

    step(t, parents, tags) gives the score [batch, width, tags] of each hypothesis's next tag.
    Hypothesis w extends hypothesis parents[:, w] of the step before with tags[:, w]. At t = 0 both
    are zeros. A width of 1 is greedy search.
    """
    batch, time = len(lengths), int(lengths.max(initial=0))
    scores = np.full((batch, width), -np.inf)
    scores[:, 0] = 0
    parents = tags = np.zeros((batch, width), dtype=np.int64)
    trail = []
    for t in range(time):
        extended = scores[..., None] + step(t, parents, tags)
        count, live = extended.shape[2], (t < lengths)[:, None]
        flat = extended.reshape(batch, -1)
        chosen = np.argsort(-flat, axis=1, kind="stable")[:, :width]
        scores = np.where(live, np.take_along_axis(flat, chosen, 1), scores)
        parents, tags = np.where(live, chosen // count, np.arange(width)), chosen % count
        trail.append((parents, np.where(live, tags, -1)))
    paths = np.empty((batch, width, time), dtype=np.int64)
    places = np.tile(np.arange(width), (batch, 1))
    for t in reversed(range(time)):
        paths[..., t] = np.take_along_axis(trail[t][1], places, 1)
        places = np.take_along_axis(trail[t][0], places, 1)
    paths[scores == -np.inf] = -1
    return paths, scores
