"""The network's layers over one batch, whose tokens lie end to end.

Making a pass runs it forward, and gives its `outputs`. Its `backward` takes their gradient, adds to
the weights' gradients, and returns the gradient of its inputs.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import accumulate

import numpy as np

from chaintag.kernels import network as kernels
from chaintag.kernels.chain import Ints
from chaintag.kernels.network import Float32Array
from chaintag.model import Settings
from chaintag.runtime.recurrent.batch import Batch
from chaintag.training.loop.trainer import Arrays
from chaintag.training.native.parameters import CELL_WEIGHTS, CHARACTER_WEIGHTS, VECTOR_SCALE


@dataclass(frozen=True, kw_only=True)
class Network:
    """What the layers share."""

    settings: Settings
    weights: Arrays
    gradients: Arrays
    threads: int
    random: np.random.Generator

    @property
    def bfloat16(self) -> bool:
        return self.settings.optimiser.bfloat16

    def dropout(self, rate: float) -> kernels.Dropout:
        """Dropout with a new mask."""
        return kernels.dropout(rate, int(self.random.bit_generator.random_raw()))

    def product(self, left: Float32Array, right: Float32Array) -> Float32Array:
        return kernels.product(left, right, bfloat16=self.bfloat16, threads=self.threads)


class EmbedderPass:
    """Each token's input: its vector, its features' embeddings and its characters' filters."""

    def __init__(self, model: Network, batch: Batch, features: Mapping[str, Ints]) -> None:
        """`features` has each token's row of each feature's table, by the table's name."""
        settings, words, tokens = model.settings.recurrent, batch.words, batch.tokens[batch.mask]
        self._model, self._names, self._characters = model, list(features), None
        tables, rows = [model.weights[name] for name in features], list(features.values())
        if settings.characters == "cnn":
            self._characters = kernels.character_pass(
                [model.weights[name] for name in CHARACTER_WEIGHTS],
                words.characters,
                words.bounds,
                model.dropout(settings.character_dropout),
                bfloat16=model.bfloat16,
                threads=model.threads,
            )
            tables, rows = [*tables, self._characters.forward()], [*rows, tokens]
        # The first columns, which learn nothing. Tuned vectors lie under the words' embeddings.
        self.fixed = 0 if settings.tune_vectors else words.vectors.shape[1]
        *self._columns, width = accumulate((t.shape[1] for t in tables), initial=self.fixed)
        has_vector = model.random.random(len(tokens)) >= settings.vector_dropout
        self._rows = np.stack([*rows, np.where(has_vector, tokens, -1)])
        self._dropout, self._words = model.dropout(settings.dropout), len(words.vectors)
        self.outputs = kernels.embed(
            [*tables, words.vectors * model.weights[VECTOR_SCALE]],
            [*self._columns, 0],
            self._rows,
            width,
            self._dropout,
            model.threads,
        )

    def backward(self, upstream: Float32Array) -> None:
        """upstream: [tokens, the columns that are not fixed]."""
        model = self._model
        tables = [model.gradients[name] for name in self._names]
        if self._characters:
            filters = model.settings.recurrent.character_filters
            tables.append(np.zeros((self._words, filters), np.float32))
        kernels.embed_back(
            tables,
            self._columns,
            self._rows[:-1],
            upstream,
            self.fixed,
            self._dropout,
            model.threads,
        )
        if self._characters:
            self._characters.backward(tables[-1], [model.gradients[n] for n in CHARACTER_WEIGHTS])


class EncoderPass:
    """Each token's state, with dropout."""

    def __init__(self, model: Network, inputs: Float32Array, lengths: Ints, fixed: int) -> None:
        self._model, cells = model, []
        for names in CELL_WEIGHTS:
            of_inputs, of_states, bias, other_bias = map(model.weights.__getitem__, names)
            cells += [of_inputs, of_states, bias + other_bias]
        self._kernel = kernels.encoder_pass(
            inputs,
            lengths.cumsum() - lengths,
            lengths,
            cells,
            fixed=fixed,
            bfloat16=model.bfloat16,
            threads=model.threads,
        )
        self._dropout = model.dropout(model.settings.head.output_dropout)
        self.outputs = self._kernel.forward()
        self._dropout.apply(self.outputs, model.threads)

    def backward(self, upstream: Float32Array) -> Float32Array:
        """It changes `upstream`."""
        self._dropout.apply(upstream, self._model.threads)
        of_inputs, *cells = self._kernel.backward(upstream)
        for names, found in zip(CELL_WEIGHTS, (cells[:3], cells[3:]), strict=True):
            for name, gradient in zip(names, [*found, found[-1]], strict=True):
                self._model.gradients[name] += gradient
        return of_inputs


class EmissionsPass:
    """Each token's emissions, from its state alone."""

    def __init__(self, model: Network, states: Float32Array, batch: Batch) -> None:
        self._model, self._states = model, states
        self.outputs = model.product(states, model.weights["head.emissions.weight"].T)
        self.outputs += model.weights["head.emissions.bias"]

    def backward(self, upstream: Float32Array) -> Float32Array:
        model = self._model
        model.gradients["head.emissions.bias"] += upstream.sum(0)
        model.gradients["head.emissions.weight"] += model.product(upstream.T, self._states)
        return model.product(upstream, model.weights["head.emissions.weight"])


class ContextPass:
    """Each token's emissions, from its state and its document context.

    `nn.recurrent.context` defines the layer. One product with the states serves it and the head.
    """

    def __init__(self, model: Network, states: Float32Array, batch: Batch) -> None:
        weights, size = model.weights, model.settings.recurrent.context_size
        head = weights["head.emissions.weight"]
        self._model, self._states, self._head = model, states, head[:, -size:].copy()
        self._weight = np.concatenate([head[:, :-size], weights["context.projection.weight"]])
        products = model.product(states, self._weight.T)
        emissions, queries, messages, _ = np.split(products, len(head) + size * np.arange(3), 1)
        self._documents, words = batch.mentions()
        self._mentions = kernels.mentions_pass(products, size, words)
        self._counts = np.bincount(self._documents).clip(1).astype(np.float32)[:, None]
        self._means = kernels.sum_rows(messages, self._documents, len(self._counts)) / self._counts
        shared = model.product(self._means, weights["context.document.weight"].T)
        self._context = self._mentions.forward()
        self._context += queries
        self._context += (shared + weights["context.document.bias"])[self._documents]
        np.maximum(self._context, 0, out=self._context)
        self.outputs = model.product(self._context, self._head.T)
        self.outputs += emissions + weights["head.emissions.bias"]

    def backward(self, upstream: Float32Array) -> Float32Array:
        model, gradients, (tags, size) = self._model, self._model.gradients, self._head.shape
        gradients["head.emissions.bias"] += upstream.sum(0)
        gradients["head.emissions.weight"][:, -size:] += model.product(upstream.T, self._context)
        of_queries = model.product(upstream, self._head)
        of_queries *= self._context > 0
        of_shared = kernels.sum_rows(of_queries, self._documents, len(self._counts))
        gradients["context.document.bias"] += of_shared.sum(0)
        gradients["context.document.weight"] += model.product(of_shared.T, self._means)
        of_means = model.product(of_shared, model.weights["context.document.weight"])
        of_messages_and_gates = self._mentions.backward(of_queries)
        of_messages_and_gates[:, :size] += (of_means / self._counts)[self._documents]
        of_products = np.concatenate([upstream, of_queries, of_messages_and_gates], axis=1)
        of_weight = model.product(of_products.T, self._states)
        gradients["head.emissions.weight"][:, :-size] += of_weight[:tags]
        gradients["context.projection.weight"] += of_weight[tags:]
        return model.product(of_products, self._weight)
