"""Decoding with the `history` head. `nn/history.py` defines the model, and trains it."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from chaintag.errors import ChaintagError
from chaintag.kernels.chain import Floats, Ints
from chaintag.kernels.network import Float32Array, product
from chaintag.layers.decoding.notation import Bools, Notation, Rules
from chaintag.layers.decoding.posterior import Groups, beam_search
from chaintag.layers.ragged import Ragged, like_lengths, mask_of

_BEAM_WIDTH = 8

# The LSTM's output and its cell, each [sentences, hypotheses, size].
Memory = tuple[Floats, Floats]


class HistoryDecoder:
    """The head's LSTM, which reads a summary of each token and the tag before it."""

    def __init__(self, weights: Mapping[str, Float32Array], rules: Rules) -> None:
        self.tags, self.size = weights["correction.weight"].shape
        self._of_summary, of_tag = np.hsplit(weights["decoder.weight_ih_l0"], 2)
        self._of_output = weights["decoder.weight_hh_l0"]
        self._correction, self._end = weights["correction.weight"], rules.end
        # These two have a row for each previous tag, and then one for the start.
        biases = weights["decoder.bias_ih_l0"] + weights["decoder.bias_hh_l0"]
        self._gates_after = _mapped(weights["previous.weight"], of_tag) + biases
        self._scores_after = np.vstack(rules[:2]) + weights["correction.bias"]

    def posteriors(self, scores: Float32Array, lengths: Ints) -> Groups:
        """scores: each token's emissions, and then its summary."""
        tokens = Ragged(np.arange(len(scores)), lengths)
        for rows in like_lengths(lengths):
            emissions, summaries = np.split(scores[tokens.padded(rows)], [self.tags], axis=2)
            emissions[np.arange(len(rows)), lengths[rows] - 1] += self._end
            gates = _mapped(summaries, self._of_summary)
            yield rows, HistoryPosterior(self, emissions, gates, mask_of(lengths[rows]))

    def step(
        self, emissions: Floats, gates: Floats, previous: Ints, memory: Memory
    ) -> tuple[Floats, Memory]:
        """The log probabilities [sentences, hypotheses, tags] of one token's tag.

        `emissions` and `gates` are that token's, and `previous` has each hypothesis's last tag.
        """
        gates = gates[:, None] + self._gates_after[previous] + _mapped(memory[0], self._of_output)
        into, forget, new, out = np.split(gates, 4, axis=2)
        cell = _sigmoid(forget) * memory[1] + _sigmoid(into) * np.tanh(new)
        output = _sigmoid(out) * np.tanh(cell)
        scores = emissions[:, None] + self._scores_after[previous]
        scores += _mapped(output, self._correction)
        # A hypothesis that is already impossible may have no way on, and keeps its -inf.
        scores -= scores.max(2, keepdims=True, initial=-1e30)
        return scores - np.log(np.exp(scores).sum(2, keepdims=True).clip(1)), (output, cell)


@dataclass(frozen=True)
class HistoryPosterior:
    """The head's distribution over a batch.

    It has no exact marginals. A tag's confidence is its probability given the tags before it.
    """

    decoder: HistoryDecoder
    emissions: Floats  # [batch, time, tags]
    gates: Floats  # [batch, time, gates]: what each token's summary adds to the LSTM's gates
    mask: Bools

    def tempered(self, temperature: float) -> "HistoryPosterior":
        """Unchanged: here a temperature would change the best path."""
        return self

    def shifted(self, tags: Floats, pairs: Floats | None) -> "HistoryPosterior":
        if pairs is not None:
            raise ChaintagError("the history head cannot force tags of this scheme. Force spans.")
        return replace(self, emissions=self.emissions + tags)

    def best(self) -> Ints:
        return self.beam(_BEAM_WIDTH)

    def beam(self, width: int) -> Ints:
        return self.top_k(width)[0][:, 0]

    def top_k(self, k: int) -> tuple[Ints, Floats]:
        rows, memory = np.arange(len(self.mask))[:, None], self._no_memory(k)

        def step(t: int, parents: Ints, tags: Ints) -> Floats:
            nonlocal memory
            scores, memory = self._step(
                t, tags, (memory[0][rows, parents], memory[1][rows, parents])
            )
            return scores

        return beam_search(step, self.mask.sum(1), k)

    def confidences(self, paths: Ints, notation: Notation) -> tuple[Floats, Floats]:
        chances, memory = np.empty(paths.shape, np.float32), self._no_memory(1)
        for t in range(paths.shape[1]):
            scores, memory = self._step(t, paths[:, t - 1, None], memory)
            chances[:, t] = np.exp(scores[np.arange(len(paths)), 0, paths[:, t]])
        return chances, np.where(notation.kinds[paths] >= 0, chances, np.float32(1))

    def _step(self, t: int, tags: Ints, memory: Memory) -> tuple[Floats, Memory]:
        previous = tags if t else np.full_like(tags, self.decoder.tags)
        return self.decoder.step(self.emissions[:, t], self.gates[:, t], previous, memory)

    def _no_memory(self, hypotheses: int) -> Memory:
        zeros = np.zeros((len(self.mask), hypotheses, self.decoder.size), np.float32)
        return zeros, zeros


def _mapped(inputs: Floats, weight: Float32Array) -> Float32Array:
    """inputs @ weight.T, on the calling thread alone."""
    rows = np.asarray(inputs, np.float32).reshape(-1, inputs.shape[-1])
    return product(rows, weight.T, bfloat16=False, threads=1).reshape(*inputs.shape[:-1], -1)


def _sigmoid(values: Floats) -> Floats:
    return np.asarray(0.5 + 0.5 * np.tanh(0.5 * values))
