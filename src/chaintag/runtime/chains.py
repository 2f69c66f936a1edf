"""Turns the scores of tokens that lie end to end into the chains of their sentences."""

import numpy as np

from chaintag.decoding.notation import Rules
from chaintag.decoding.posterior import ChainPosterior
from chaintag.kernels.chain import Ints
from chaintag.kernels.network import Float32Array
from chaintag.runtime.backend import ExactGroups
from chaintag.runtime.batch import like_lengths, mask_of


def chain_groups(scores: Float32Array, lengths: Ints, edges: Rules) -> ExactGroups:
    """The chains of all the sentences, in groups of like length.

    `scores` has a row for each token: its emissions, then any scores of the pairs into it.
    `edges` has the scores of the transitions, the start and the end.
    """
    firsts = lengths.cumsum() - lengths
    for rows in like_lengths(lengths):
        yield rows, padded_chain(scores, firsts[rows], lengths[rows], edges)


def padded_chain(scores: Float32Array, firsts: Ints, lengths: Ints, edges: Rules) -> ChainPosterior:
    """The chains of the sentences that start at the rows `firsts` of such scores."""
    mask, tags, moves = mask_of(lengths), len(edges.start), edges.transitions
    # The padding gets other tokens' scores, which nothing reads.
    padded = scores.take(firsts[:, None] + np.arange(mask.shape[1]), 0, mode="clip")
    if padded.shape[2] > tags:
        moves = moves + padded[:, 1:, tags:].reshape(len(mask), mask.shape[1] - 1, tags, tags)
    return ChainPosterior(padded[..., :tags], moves, edges.start, edges.end, mask)
