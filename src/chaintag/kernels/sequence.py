"""Linear CRFs that answer for one sequence at a time. K is the number of tags.

Scores pass as bytes, since making a NumPy array takes as long as tagging a short sequence.
"""

from collections.abc import Sequence
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from chaintag.kernels import machine
from chaintag.kernels.chain import Floats, Ints
from chaintag.kernels.network import Float32Array
from chaintag.kernels.sparse import Names


class SequenceKernel(Protocol):
    """A model in the native core. Its scores are [tokens, K], in the type of its weights."""

    def emissions(self, sequence: Any, /) -> bytes:
        """The scores of a sequence of feature dicts."""

    def best(self, emissions: bytes, /) -> list[str] | None:
        """The best path's tags, or None if every path is forbidden."""

    def marginals(self, emissions: bytes, /) -> bytes:
        """The probability of each tag at each token, or zeros if every path is forbidden."""

    def probability(self, emissions: bytes, path: list[int], /) -> float: ...


def dense_kernel(
    names: Names, tags: Sequence[str], edges: Sequence[Floats], states: Float32Array
) -> SequenceKernel:
    """A model in float32, with states [names, K]. edges: the transitions, start and end."""
    build = machine.native.DenseModel
    kernel: SequenceKernel = build(names.kernel, tuple(tags), np.vstack(edges), states)
    return kernel


def listed_kernel(
    names: Names,
    tags: Sequence[str],
    edges: Sequence[Floats],
    starts: Ints,
    targets: NDArray[np.int32],
    weights: NDArray[np.float64],
) -> SequenceKernel:
    """A model in float64. As in CRFsuite, a NUL ends a name.

    Name i has weights[k] for the tag targets[k], for k from starts[i] up to starts[i + 1].
    """
    build = machine.native.ListedModel
    kernel: SequenceKernel = build(
        names.kernel, tuple(tags), np.vstack(edges), starts, targets, weights
    )
    return kernel
