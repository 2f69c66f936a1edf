"""A Hugging Face token classifier as a teacher. It needs PyTorch."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from torch import Tensor, nn

from chaintag.caching import cached_property
from chaintag.data.sentence import Sentence
from chaintag.data.text.tokenizer import Tokenizer
from chaintag.errors import ChaintagError
from chaintag.kernels.network import Float32Array
from chaintag.layers.chain import ChainLayer
from chaintag.layers.decoding.notation import Notation, Rules
from chaintag.nn.device import PlacedModule
from chaintag.nn.transformer.hub import Pretrained
from chaintag.nn.transformer.labels import ClassifierLabels
from chaintag.runtime.transformer.backend import encode_words
from chaintag.runtime.transformer.windows import Passages
from chaintag.training.plan import NEVER, checksum_arrays
from chaintag.training.workflows.teachers import chain_layer


class _Logits(nn.Module):
    """A classifier's log probabilities of each label at each subword."""

    def __init__(self, network: Any) -> None:
        super().__init__()
        self.network = network

    def forward(self, subwords: Tensor) -> Tensor:
        if hasattr(self.network, "crf"):
            logits: Tensor = self.network.chain(subwords, subwords >= 0).emissions
        else:
            logits = self.network(input_ids=subwords).logits
        return logits.log_softmax(-1)


class HubTeacher:
    """A Hugging Face token classifier as a teacher.

    Its chain is the product of its words' softmaxes, over the paths that are legal in its scheme.
    A CRF on top adds its own scores.
    """

    def __init__(
        self,
        name: str,
        sample: Callable[[Tokenizer], list[Sentence]],
        rules: Tokenizer,
    ) -> None:
        self._pretrained = pretrained = Pretrained(name, classifier=True)
        network = pretrained.network
        self._run = PlacedModule(_Logits(network).eval())
        self.tokenizer = rules
        self.columns: tuple[str | int, ...] = ()
        self.identity = checksum_arrays({k: x.numpy() for k, x in network.state_dict().items()})
        labels = ClassifierLabels(name, network.config)
        self._labels, self._crf = labels.numbers, getattr(network, "crf", None)
        self.tagset = labels.tagset(lambda: self._log_chances(sample(self.tokenizer), 1))
        if self._crf and Notation(self.tagset).mark_side:
            raise ChaintagError(
                f"{name} has a CRF over {self.tagset.scheme}, which cannot teach. Train it on BIO."
            )

    @cached_property
    def layers(self) -> list[ChainLayer]:
        notation, edges = Notation(self.tagset), None
        if crf := self._crf:
            rows = np.array([self._labels.get(tag, 0) for tag in notation.written.tags])
            rows = rows[notation.spelling]
            learnt = (
                crf.transitions[rows][:, rows],
                crf.start_transitions[rows],
                crf.end_transitions[rows],
            )
            edges = Rules(*(scores.numpy(force=True) for scores in learnt))
        return [chain_layer(self.tagset, "pair-crf" if notation.mark_side else "crf", edges)]

    def score(self, sentences: Sequence[Sentence], threads: int) -> list[Float32Array]:
        notation = Notation(self.tagset)
        chances = np.pad(
            self._log_chances(sentences, threads), ((0, 0), (0, 1)), constant_values=NEVER
        )
        written = chances[:, [self._labels.get(tag, -1) for tag in notation.written.tags]]
        tokens, tags = written[:, notation.spelling], len(notation.spelling)
        if notation.mark_side:
            # Where two spans touch, one token has a mark in place of its usual tag.
            before, after = np.nonzero(notation.touch)
            marked = after if notation.mark_side < 0 else before
            gain = written[:, notation.marks[notation.kinds[marked]]] - tokens[:, marked]
            pairs = np.zeros((len(tokens), tags**2), np.float32)
            pairs[:, before * tags + after] = np.roll(gain, notation.mark_side > 0, axis=0)
            tokens = np.concatenate([tokens, pairs], axis=1)
        return [tokens]

    def _log_chances(self, sentences: Sequence[Sentence], threads: int) -> Float32Array:
        tokens = [self.tokenizer.normalise(sentence.tokens) for sentence in sentences]
        pretrained = self._pretrained
        passages = Passages(tokens, [], pretrained.subwords, min(pretrained.window, 512))
        return encode_words(passages.batch(np.arange(len(tokens))), self._run, threads)
