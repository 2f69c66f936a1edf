"""Clusters of word vectors, which give a linear model what it cannot read off their numbers."""

import numpy as np

from chaintag.kernels.chain import Ints
from chaintag.kernels.network import Float32Array, product
from chaintag.kernels.sparse import Sparse

_ROUNDS = 10
_BLOCK = 4096


def unit(vectors: Float32Array) -> Float32Array:
    norms = np.sqrt(np.square(vectors).sum(1, keepdims=True))
    return np.asarray(vectors / np.maximum(norms, np.float32(1e-12)))


def nearest(vectors: Float32Array, centres: Float32Array, threads: int) -> Ints:
    """The number of each vector's nearest centre, by cosine."""
    blocks = np.array_split(vectors, len(vectors) // _BLOCK + 1)
    return np.concatenate(
        [product(b, centres.T, bfloat16=False, threads=threads).argmax(1) for b in blocks]
    )


def fit_centres(vectors: Float32Array, count: int, seed: int, threads: int) -> Float32Array:
    """Spherical k-means on unit vectors."""
    centres = vectors[np.random.default_rng(seed).permutation(len(vectors))[:count]]
    for _ in range(_ROUNDS):
        members = Sparse.of_rows(nearest(vectors, centres, threads)[:, None], len(centres))
        # A trace of the old centre keeps an empty cluster in place.
        centres = unit(members.transposed().times(vectors, threads) + np.float32(1e-3) * centres)
    return centres
