"""Turns the scores of tokens that lie end to end into the chains of their sentences."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from chaintag.kernels.chain import Floats, Ints, best_with_confidences
from chaintag.kernels.network import Float32Array
from chaintag.layers.decoding.notation import Notation, Rules
from chaintag.layers.decoding.posterior import ChainPosterior
from chaintag.layers.ragged import like_lengths, mask_of


class Answer(NamedTuple):
    """The chosen paths and their confidences: arrays with an entry for each token."""

    paths: Ints  # training tags
    confidences: Floats
    factors: Floats  # their product over a span is its probability


@dataclass(slots=True)
class Chains:
    """The chains of some sentences. Iterating gives them in groups of like length.

    `scores` has a row for each token: its emissions, then any scores of the pairs into it.
    `edges` has the scores of the transitions, the start and the end.
    """

    scores: Float32Array
    lengths: Ints
    edges: Rules

    def __iter__(self) -> Iterator[tuple[Ints, ChainPosterior]]:
        firsts = self.lengths.cumsum() - self.lengths
        for rows in like_lengths(self.lengths):
            yield rows, padded_chain(self.scores, firsts[rows], self.lengths[rows], self.edges)

    def best(self, temperature: float, notation: Notation, threads: int) -> Answer | None:
        """Viterbi's answer in one native call. None for scores of pairs, or an illegal path."""
        if self.scores.shape[1:] != self.edges.start.shape:
            return None
        answer = best_with_confidences(
            self.scores,
            self.lengths.tolist(),
            self.edges,
            1 / temperature,
            notation.roles,
            notation.mark_side,
            threads,
        )
        return answer and Answer(*answer)


def padded_chain(scores: Float32Array, firsts: Ints, lengths: Ints, edges: Rules) -> ChainPosterior:
    """The chains of the sentences that start at the rows `firsts` of such scores."""
    mask, tags, moves = mask_of(lengths), len(edges.start), edges.transitions
    # The padding gets other tokens' scores, which nothing reads.
    padded = scores.take(firsts[:, None] + np.arange(mask.shape[1]), 0, mode="clip")
    if padded.shape[2] > tags:
        moves = moves + padded[:, 1:, tags:].reshape(len(mask), mask.shape[1] - 1, tags, tags)
    return ChainPosterior(padded[..., :tags], moves, edges.start, edges.end, mask)
