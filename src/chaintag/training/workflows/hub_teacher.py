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
from chaintag.layers.decoding.notation import Notation
from chaintag.model.weights import checksum_arrays
from chaintag.nn.device import PlacedModule
from chaintag.nn.transformer.hub import Pretrained
from chaintag.nn.transformer.labels import ClassifierLabels
from chaintag.runtime.transformer.backend import encode_words
from chaintag.runtime.transformer.windows import Passages
from chaintag.training.supervision.teachers import NEVER, chain_layer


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
        self._labels = ClassifierLabels(name, network.config)
        self._crf = getattr(network, "crf", None)
        self.tagset = self._labels.tagset(lambda: self._log_chances(sample(self.tokenizer), 1))
        if self._crf and Notation(self.tagset).mark_side:
            raise ChaintagError(
                f"{name} has a CRF over {self.tagset.scheme}, which cannot teach. Train it on BIO."
            )

    @cached_property
    def layers(self) -> list[ChainLayer]:
        notation = Notation(self.tagset)
        head = "pair-crf" if notation.mark_side else "crf"
        return [chain_layer(self.tagset, head, self._labels.edges(self._crf, notation))]

    def score(self, sentences: Sequence[Sentence], threads: int) -> list[Float32Array]:
        chances, notation = self._log_chances(sentences, threads), Notation(self.tagset)
        scores = self._labels.chain_rows(chances.T, np.full(len(chances), NEVER), notation).T.copy()
        # A pair is scored at its second token, but IOE1 marks the first.
        if notation.mark_side > 0:
            pairs = scores[:, len(notation.spelling) :]
            pairs[:] = np.roll(pairs, 1, axis=0)
        return [scores]

    def _log_chances(self, sentences: Sequence[Sentence], threads: int) -> Float32Array:
        tokens = [self.tokenizer.normalise(sentence.tokens) for sentence in sentences]
        pretrained = self._pretrained
        passages = Passages(tokens, [], pretrained.subwords, min(pretrained.window, 512))
        return encode_words(passages.batch(np.arange(len(tokens))), self._run, threads)
