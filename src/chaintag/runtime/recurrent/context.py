"""Runs a stored layer of document context on the native core."""

from collections.abc import Callable, Sequence

import numpy as np

from chaintag.bundle.weights import Weights
from chaintag.kernels.network import Float32Array, document_context
from chaintag.runtime.batch import Ragged
from chaintag.runtime.passages import number_passages
from chaintag.runtime.recurrent.batch import fold_case


class NativeContext:
    """The layer of document context, which `nn.recurrent.context` defines.

    The encoder multiplies each state by `weight`, and the layer turns those products into the
    head's.
    """

    def __init__(self, weights: Weights, size: int, head: Float32Array) -> None:
        """head: [outputs, the width of the states + size]."""
        of_states, of_context = head[:, :-size], head[:, -size:]
        projection = weights.take("context.projection.weight", (2 * size + 1, of_states.shape[1]))
        self.weight = np.concatenate([of_states, projection])
        self._kernel = document_context(
            weights.take("context.document.weight", (size, size)),
            weights.take("context.document.bias", (size,)),
            np.ascontiguousarray(of_context),
        )

    def prepare(
        self, words: Sequence[str], tokens: Ragged, documents: Sequence[object]
    ) -> Callable[[Float32Array, int], Float32Array]:
        """The layer for these sentences, as a function of the products and a thread count."""
        firsts = tokens.starts
        if documents:
            firsts = firsts[np.diff(number_passages(documents), prepend=-1) > 0]
        bounds, folded = np.append(firsts, len(tokens.values)), fold_case(words)[tokens.values]
        return lambda products, threads: self._kernel.run(products, folded, bounds, threads)
