"""Clusters of word vectors, which give a linear model what it cannot read off their numbers."""

import numpy as np

from chaintag.kernels.chain import Ints
from chaintag.kernels.network import Singles, product
from chaintag.kernels.sparse import Sparse

_ROUNDS = 10
_BLOCK = 4096


def unit(vectors: Singles) -> Singles:
    norms = np.sqrt(np.square(vectors).sum(1, keepdims=True))
    return np.asarray(vectors / np.maximum(norms, np.float32(1e-12)))


def nearest(vectors: Singles, centres: Singles, threads: int) -> Ints:
    """By cosine."""
    blocks = np.array_split(vectors, len(vectors) // _BLOCK + 1)
    return np.concatenate(
        [product(b, centres.T, narrow=False, threads=threads).argmax(1) for b in blocks]
    )


def fit_centres(vectors: Singles, count: int, seed: int, threads: int) -> Singles:
    """Spherical k-means on unit vectors."""
    centres = vectors[np.random.default_rng(seed).permutation(len(vectors))[:count]]
    for _ in range(_ROUNDS):
        members = Sparse.of_rows(nearest(vectors, centres, threads)[:, None], len(centres))
        # A trace of the old centre keeps an empty cluster in place.
        centres = unit(members.transposed().times(vectors, threads) + np.float32(1e-3) * centres)
    return centres
