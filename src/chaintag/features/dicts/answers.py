"""The n-best paths and span confidences of models over feature dicts."""

from collections.abc import Sequence
from numbers import Integral
from typing import NamedTuple

import numpy as np

from chaintag.data.sentence import NBestPath
from chaintag.data.tagset import TagSet
from chaintag.errors import ChaintagError
from chaintag.kernels.chain import Ints
from chaintag.layers.decoding.options import MAX_WIDTH
from chaintag.layers.decoding.posterior import ChainPosterior
from chaintag.memory import check_memory

NO_PATH = "the constraints forbid every sequence of tags for these tokens"


class Span(NamedTuple):
    """The tokens from `start` up to `end`, and the probability that they are a span of `type`."""

    start: int
    end: int
    type: str
    confidence: float


def check_nbest(n: int, lengths: Ints, tags: int, *, paired: bool = False) -> None:
    """Refuses an n that is out of range, or too large for the memory."""
    if not (isinstance(n, Integral) and 1 <= int(n) <= MAX_WIDTH):
        raise ChaintagError(f"n must be from 1 to {MAX_WIDTH}, not {n!r:.60}")
    # The search keeps n prefixes for each tag and token of a sequence. All its results stay.
    search = int(n) * int(lengths.max(initial=0)) * (4 * tags + 8)
    results = np.minimum(n, float(tags) ** lengths.clip(max=10)) @ (8 * lengths + 150)
    scores = 8 * int(lengths.sum()) * (tags * tags if paired else tags)
    job = f"finding {n:,} paths for {lengths.sum():,} tokens with {tags:,} tags"
    check_memory(search + int(results) + scores, job, "Ask for fewer, or give fewer tokens.")


def nbest_paths(posterior: ChainPosterior, n: int, tags: Sequence[str]) -> list[list[NBestPath]]:
    """Each sequence's n best paths, or as many as it has."""
    names = np.array(tags, dtype=object)
    return [
        [
            NBestPath(tuple(names[path[mask]]), min(float(np.exp(score)), 1.0))
            for path, score in zip(paths, scores, strict=True)
            if score > -np.inf
        ]
        for paths, scores, mask in zip(*posterior.top_k(n), posterior.mask, strict=True)
    ]


def spans_of(posterior: ChainPosterior, row: int, tags: list[str], tagset: TagSet) -> list[Span]:
    """The spans that these tags of one sequence mark."""
    return [Span(*s, posterior.span_probability(row, s, tagset)) for s in tagset.spans(tags)]
