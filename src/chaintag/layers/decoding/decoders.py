"""Decoders for the rewards that Viterbi does not serve. Paths are padded with 0."""

from bisect import bisect_right
from typing import NamedTuple

import numpy as np

from chaintag.kernels.chain import Floats, Ints
from chaintag.layers.decoding.notation import Notation, penalties
from chaintag.layers.decoding.posterior import ChainPosterior

# At most 1 / theta spans can lie over one token, which bounds the search.
LEAST_THETA = 0.01


def marginal(posterior: ChainPosterior, notation: Notation) -> Ints:
    """The legal path with the most tokens expected right, as the user writes them."""
    written = notation.written
    gains = posterior.all_written_marginals(notation)
    rules = (written.legal_transitions, written.legal_starts, written.legal_ends)
    transitions, start, end = map(penalties, rules)
    best = ChainPosterior(gains, transitions, start, end, posterior.mask).best()
    return notation.read(best.clip(0), written)


class Spans(NamedTuple):
    """Candidate entities. Starts and ends are places in the flattened batch."""

    starts: Ints
    ends: Ints
    kinds: Ints
    chances: Floats


def likely_spans(posterior: ChainPosterior, notation: Notation, theta: float) -> Spans:
    """Every span whose probability is above theta, in the order of their ends.

    Each grows leftwards from its last tag, and its probability can only fall on the way.
    """
    marginals, width = posterior.marginals, posterior.mask.shape[1]
    rows, times, kinds = np.nonzero(marginals[..., notation.lone] > theta)
    places = rows * width + times
    found = [(places, places + 1, kinds, marginals[rows, times, notation.lone[kinds]])]
    rows, times, kinds = np.nonzero(marginals[..., notation.last] > theta)
    tags, ends = notation.last[kinds], rows * width + times + 1
    chances = marginals[rows, times, tags]
    while (alive := (chances > theta) & (times > 0)).any():
        rows, times, kinds, tags, ends = (x[alive] for x in (rows, times, kinds, tags, ends))
        times, choices = times - 1, np.stack([notation.first[kinds], notation.inner[kinds]])
        whole, chances = posterior.span_factors(rows, times, choices, tags) * chances[alive]
        found.append((rows * width + times, ends, kinds, whole))
        tags = choices[1]
    spans = Spans(*map(np.concatenate, zip(*found, strict=True)))
    order = np.lexsort((spans.kinds, spans.starts, spans.ends))
    return Spans._make(column[order[spans.chances[order] > theta]] for column in spans)


def best_spans(spans: Spans, theta: float) -> list[int]:
    """Which spans, none overlapping, have the largest sum of probability less theta."""
    starts, ends = spans.starts.tolist(), spans.ends.tolist()
    # totals[i] is the best sum among the first i spans. Each chance is a float32, so sums are
    # exact, and a sentence's choice cannot depend on those before it.
    totals, rests = [0.0], []
    for i, gain in enumerate((spans.chances - np.float32(theta)).tolist()):
        rests.append(bisect_right(ends, starts[i], hi=i))
        totals.append(max(totals[i], totals[rests[i]] + gain))
    chosen, count = [], len(starts)
    while count:
        if totals[count] > totals[count - 1]:
            chosen.append(count - 1)
            count = rests[count - 1]
        else:
            count -= 1
    return chosen[::-1]


def f1(posterior: ChainPosterior, notation: Notation, theta: float) -> Ints:
    """The path of the spans that maximise the sum of probability less theta."""
    spans = likely_spans(posterior, notation, theta)
    paths = np.zeros(posterior.mask.shape, np.int64)
    for i in best_spans(spans, theta):
        start, end = spans.starts[i], spans.ends[i]
        paths.flat[start:end] = notation.run(spans.kinds[i], end - start)
    # Under IO, two spans of a type that touch are one.
    return notation.read(notation.write(paths), notation.written)
