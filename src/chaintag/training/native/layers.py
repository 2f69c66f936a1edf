"""The network's layers over one batch, whose tokens lie end to end.

Making a pass runs it forward, and gives its `outputs`. Its `backward` takes their gradient, adds to
the weights' gradients, and returns the gradient of its inputs.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from itertools import accumulate

import numpy as np

from chaintag.kernels import network as kernels
from chaintag.kernels.chain import Ints
from chaintag.kernels.network import Float32Array
from chaintag.layers.layout import LINEAR_MAP
from chaintag.model import Settings
from chaintag.runtime.recurrent.batch import Batch
from chaintag.runtime.recurrent.weights import (
    CHARACTER_WEIGHTS,
    CONTEXT_WEIGHTS,
    SUBWORD_TABLE,
    VECTOR_SCALE,
    cell_names,
    cells_of,
)
from chaintag.training.loop.trainer import Arrays

_PROJECTION, *_DOCUMENT = CONTEXT_WEIGHTS

HEAD_WEIGHT, HEAD_BIAS = LINEAR_MAP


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

    def dropout(self, rate: float) -> kernels.NativeDropout:
        """Dropout with a new mask."""
        return kernels.dropout(rate, int(self.random.bit_generator.random_raw()))

    def product(self, left: Float32Array, right: Float32Array) -> Float32Array:
        return kernels.product(left, right, bfloat16=self.bfloat16, threads=self.threads)


def input_words(batch: Batch, settings: Settings) -> Ints:
    """The word of each input. Each token has an input of its own, unless noise is by word."""
    if settings.recurrent.noise_by_word:
        return np.arange(len(batch.folded))
    return batch.tokens


class SubwordPass:
    """Each word's first subword's embedding, and then the mean of all its subwords'."""

    def __init__(self, model: Network, rows: Ints, bounds: Ints) -> None:
        self._model, self._rows, self._firsts = model, rows, bounds[:-1]
        sizes = np.diff(bounds)
        self._owners = np.arange(len(sizes)).repeat(sizes)
        self._shares = (1 / sizes[:, None]).astype(np.float32)
        found = model.weights[SUBWORD_TABLE][rows]
        means = kernels.sum_rows(found, self._owners, len(sizes)) * self._shares
        self.outputs = np.concatenate([found[self._firsts], means], axis=1)

    def backward(self, upstream: Float32Array) -> None:
        of_firsts, of_means = np.split(upstream, 2, axis=1)
        of_found = (of_means * self._shares)[self._owners]
        of_found[self._firsts] += of_firsts
        kernels.add_rows(of_found, self._rows, self._model.gradients[SUBWORD_TABLE])


class CharacterPass:
    """Each word's filters of characters."""

    def __init__(self, model: Network, characters: Ints, bounds: Ints) -> None:
        self._model = model
        self._kernel = kernels.character_pass(
            [model.weights[name] for name in CHARACTER_WEIGHTS],
            characters,
            bounds,
            model.dropout(model.settings.recurrent.character_dropout),
            bfloat16=model.bfloat16,
            threads=model.threads,
        )
        self.outputs = self._kernel.forward()

    def backward(self, upstream: Float32Array) -> None:
        self._kernel.backward(upstream, [self._model.gradients[n] for n in CHARACTER_WEIGHTS])


class EmbedderPass:
    """The inputs: a word's vector, its features' and subwords' embeddings, and its filters."""

    def __init__(self, model: Network, batch: Batch, features: Mapping[str, Ints]) -> None:
        """`features` has each input's row of each feature's table, by the table's name."""
        settings, words = model.settings.recurrent, batch.words
        self._model, self._names = model, list(features)
        self._of_words: list[SubwordPass | CharacterPass] = []
        if words.subwords:
            self._of_words.append(SubwordPass(model, *words.subwords))
        if settings.characters == "cnn":
            self._of_words.append(CharacterPass(model, words.characters, words.bounds))
        tables = [model.weights[name] for name in features] + [p.outputs for p in self._of_words]
        # The first columns, which learn nothing. Tuned vectors lie under the words' embeddings.
        self.fixed = 0 if settings.tune_vectors else words.vectors.shape[1]
        *self._columns, width = accumulate((t.shape[1] for t in tables), initial=self.fixed)
        own = input_words(batch, model.settings)
        vectors = np.where(model.random.random(len(own)) >= settings.vector_dropout, own, -1)
        self._rows = np.stack([*features.values(), *[own] * len(self._of_words), vectors])
        self._dropout = model.dropout(settings.dropout)
        # Each token's input, where they share them.
        self.of_token = batch.tokens if settings.noise_by_word else None
        self.outputs = kernels.embed(
            [*tables, words.vectors * model.weights[VECTOR_SCALE]],
            [*self._columns, 0],
            self._rows,
            width,
            self._dropout,
            model.threads,
        )

    def backward(self, upstream: Float32Array) -> None:
        """upstream: [inputs, the columns that are not fixed]."""
        of_words = [np.zeros_like(each.outputs) for each in self._of_words]
        kernels.embed_back(
            [self._model.gradients[name] for name in self._names] + of_words,
            self._columns,
            self._rows[:-1],
            upstream,
            self.fixed,
            self._dropout,
            self._model.threads,
        )
        for each, gradient in zip(self._of_words, of_words, strict=True):
            each.backward(gradient)


class EncoderPass:
    """Each token's state, with dropout. A later layer reads the states so far, and adds its own."""

    def __init__(self, model: Network, embedder: EmbedderPass, lengths: Ints) -> None:
        self._model, rate = model, model.settings.head.output_dropout
        encode = partial(
            kernels.encoder_pass,
            starts=lengths.cumsum() - lengths,
            lengths=lengths,
            bfloat16=model.bfloat16,
            threads=model.threads,
        )
        first = cells_of(model.weights, 0)
        self._layers = [
            encode(embedder.outputs, cells=first, of_token=embedder.of_token, fixed=embedder.fixed)
        ]
        # Of what each later layer reads, and then of the outputs.
        self._dropouts = [model.dropout(rate) for _ in range(model.settings.recurrent.depth)]
        self.outputs = self._layers[0].forward()
        for layer, dropout in enumerate(self._dropouts[:-1], 1):
            inputs = self.outputs.copy()
            dropout.apply(inputs, model.threads)
            self._layers.append(encode(inputs, cells=cells_of(model.weights, layer)))
            self.outputs += self._layers[layer].forward()
        self._dropouts[-1].apply(self.outputs, model.threads)

    def backward(self, upstream: Float32Array) -> Float32Array:
        """It changes `upstream`."""
        self._dropouts[-1].apply(upstream, self._model.threads)
        for layer in range(len(self._layers) - 1, 0, -1):
            of_inputs = self._layer_backward(layer, upstream)
            self._dropouts[layer - 1].apply(of_inputs, self._model.threads)
            upstream += of_inputs
        return self._layer_backward(0, upstream)

    def _layer_backward(self, layer: int, upstream: Float32Array) -> Float32Array:
        gradients = [[self._model.gradients[n] for n in names] for names in cell_names(layer)]
        of_inputs = self._layers[layer].backward(upstream, gradients[0][:3] + gradients[1][:3])
        for *_, of_bias, of_other_bias in gradients:
            of_other_bias[...] = of_bias
        return of_inputs


class EmissionsPass:
    """Each token's emissions, from its state alone."""

    def __init__(self, model: Network, states: Float32Array, batch: Batch) -> None:
        self._model, self._states = model, states
        self.outputs = model.product(states, model.weights[HEAD_WEIGHT].T)
        self.outputs += model.weights[HEAD_BIAS]

    def backward(self, upstream: Float32Array) -> Float32Array:
        model = self._model
        model.gradients[HEAD_BIAS] += upstream.sum(0)
        model.gradients[HEAD_WEIGHT] += model.product(upstream.T, self._states)
        return model.product(upstream, model.weights[HEAD_WEIGHT])


class ContextPass:
    """Each token's emissions, from its state and its document context.

    `nn.recurrent.context` defines the layer. One product with the states serves it and the head.
    """

    def __init__(self, model: Network, states: Float32Array, batch: Batch) -> None:
        weights, size = model.weights, model.settings.recurrent.context_size
        head = weights[HEAD_WEIGHT]
        self._model, self._states, self._head = model, states, head[:, -size:].copy()
        self._weight = np.concatenate([head[:, :-size], weights[_PROJECTION]])
        products = model.product(states, self._weight.T)
        of_document = [weights[name] for name in _DOCUMENT]
        self._kernel = kernels.context_pass(products, *batch.mentions(), of_document)
        self._context = self._kernel.forward()
        self.outputs = model.product(self._context, self._head.T)
        self.outputs += products[:, : len(head)] + weights[HEAD_BIAS]

    def backward(self, upstream: Float32Array) -> Float32Array:
        model, gradients, (tags, size) = self._model, self._model.gradients, self._head.shape
        gradients[HEAD_BIAS] += upstream.sum(0)
        gradients[HEAD_WEIGHT][:, -size:] += model.product(upstream.T, self._context)
        of_context = model.product(upstream, self._head)
        of_products = self._kernel.backward(upstream, of_context, [gradients[n] for n in _DOCUMENT])
        of_weight = model.product(of_products.T, self._states)
        gradients[HEAD_WEIGHT][:, :-size] += of_weight[:tags]
        gradients[_PROJECTION] += of_weight[tags:]
        return model.product(of_products, self._weight)
