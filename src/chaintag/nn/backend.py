"""Tagging through PyTorch, for the history head and for transformers that are not exported."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import torch

from chaintag.bundle import Bundle
from chaintag.decoding.notation import Bools, Notation
from chaintag.errors import ChaintagError
from chaintag.kernels.chain import Floats, Ints
from chaintag.kernels.network import Float32Array
from chaintag.nn.history import History
from chaintag.nn.recurrent.network import Model, build_head
from chaintag.nn.transformer.network import load_encoder
from chaintag.runtime.backend import NOTHING_AROUND, Backend, Groups, Surroundings
from chaintag.runtime.batch import Corpus, Ragged, like_lengths, mask_of
from chaintag.runtime.recurrent.lexicon import Lexicon
from chaintag.runtime.transformer.backend import TransformerBackend, WindowReader, encode_words


def torch_backend(bundle: Bundle) -> Backend:
    if bundle.settings.family == "recurrent":
        return HistoryBackend(bundle)
    if bundle.settings.head == "history":
        return TransformerHistoryBackend(bundle)
    return TransformerBackend(bundle, load_encoder(bundle).encode)


def load_model(bundle: Bundle, lexicon: Lexicon) -> Model:
    with torch.random.fork_rng(devices=[]):
        model = Model(bundle.settings, lexicon, bundle.tagset.for_training())
    model.load_state_dict({name: torch.tensor(array) for name, array in bundle.weights.items()})
    return model.eval().requires_grad_(False)


@dataclass(frozen=True)
class HistoryPosterior:
    """It has no exact marginals. A tag's confidence is its probability given the tags before it."""

    history: History

    @property
    def mask(self) -> Bools:
        return self.history.mask.numpy()

    def tempered(self, temperature: float) -> "HistoryPosterior":
        """Unchanged: here a temperature would change the best path."""
        return self

    def shifted(self, tags: Floats, pairs: Floats | None) -> "HistoryPosterior":
        if pairs is not None:
            raise ChaintagError("the history head cannot force tags of this scheme. Force spans.")
        old = self.history
        emissions = old.emissions + torch.from_numpy(tags)
        return HistoryPosterior(History(old.head, emissions, old.summaries, old.mask))

    def beam(self, width: int) -> Ints:
        return self.top_k(width)[0][:, 0]

    def top_k(self, k: int) -> tuple[Ints, Floats]:
        paths, scores = self.history.top_k(k)
        return paths.numpy(), scores.numpy()

    def confidences(self, paths: Ints, notation: Notation) -> tuple[Floats, Floats]:
        chances = self.history.step_log_probs(torch.from_numpy(paths)).exp().nan_to_num().numpy()
        return chances, np.where(notation.kinds[paths] >= 0, chances, np.float32(1))


class HistoryBackend:
    def __init__(self, bundle: Bundle) -> None:
        self._lexicon = Lexicon(bundle.vocabularies, bundle.vectors)
        self._model = load_model(bundle, self._lexicon)
        self.scores_per_token = len(bundle.tagset.for_training().tags)

    def prepare(
        self, sentences: Sequence[Sequence[str]], around: Surroundings = NOTHING_AROUND
    ) -> Callable[[int], Groups]:
        corpus = Corpus(sentences, self._lexicon)
        groups = like_lengths(corpus.tokens.lengths)
        return lambda _: (
            (rows, HistoryPosterior(self._model(corpus.batch(rows)))) for rows in groups
        )


class TransformerHistoryBackend:
    def __init__(self, bundle: Bundle) -> None:
        self._read, self._encoder = WindowReader(bundle), load_encoder(bundle)
        training = bundle.tagset.for_training()
        with torch.random.fork_rng(devices=[]):
            self._head = build_head(bundle.settings, training, self._encoder.width)
        weights = {name: bundle.weights[f"head.{name}"] for name in self._head.state_dict()}
        self._head.load_state_dict({name: torch.tensor(array) for name, array in weights.items()})
        self._head.eval().requires_grad_(False)
        self.scores_per_token = len(training.tags)

    def prepare(
        self, sentences: Sequence[Sequence[str]], around: Surroundings = NOTHING_AROUND
    ) -> Callable[[int], Groups]:
        windows = self._read(sentences, around)
        words = Ragged(np.arange(len(windows.firsts)), windows.lengths)

        def groups(states: Float32Array) -> Groups:
            for rows in like_lengths(words.lengths):
                arrays = states[words.padded(rows)], mask_of(words.lengths[rows])
                yield rows, HistoryPosterior(self._head(*map(torch.from_numpy, arrays)))

        return lambda threads: groups(encode_words(windows, self._encoder.encode, threads))
