"""What a teacher gives its student, and a chaintag model as one."""

import zlib
from collections.abc import Sequence
from typing import Protocol

import numpy as np

from chaintag.data.annotation import UNNAMED, Annotation
from chaintag.data.sentence import Sentence
from chaintag.data.tagset import TagSet
from chaintag.data.text.tokenizer import Tokenizer
from chaintag.errors import ChaintagError
from chaintag.families import open_backend
from chaintag.kernels.network import Float32Array
from chaintag.layers.chain import ChainLayer
from chaintag.layers.decoding.notation import Rules
from chaintag.layers.kind import LayerKind
from chaintag.model import Layer, Model
from chaintag.model.settings.sections import HeadSettings
from chaintag.model.weights import checksum_arrays
from chaintag.runtime.batch import annotate

# The score of what a teacher rules out. It is finite, so that a label can overrule it.
NEVER = np.float32(-1e4)


class Teacher(Protocol):
    """A model to learn from. `identity` is its checksum, and `columns` are those that it reads."""

    tokenizer: Tokenizer
    identity: int
    columns: tuple[str | int, ...]

    @property
    def layers(self) -> Sequence[LayerKind]:
        """What turns its scores into distributions and answers."""

    def score(self, sentences: Sequence[Sentence], threads: int) -> Sequence[Float32Array]:
        """Each layer's scores [tokens, outputs], with the sentences end to end."""


def best_answers(
    teacher: Teacher,
    layer: LayerKind,
    scores: Float32Array,
    sentences: Sequence[Sentence],
    threads: int,
) -> list[Annotation]:
    """Each sentence's likeliest labels in one of a teacher's layers, from that layer's scores."""
    words = [teacher.tokenizer.normalise(sentence.tokens) for sentence in sentences]
    return annotate(layer, scores, words, layer.layer.calibrations, threads)


def chain_layer(tagset: TagSet, head: str = "crf", edges: Rules | None = None) -> ChainLayer:
    """The only layer of another library's model, with any scores of transitions that it has."""
    edges = edges or Rules(*map(np.zeros_like, Rules.of(tagset.for_training())))
    weights = {f"0.{name}": scores for name, scores in edges._asdict().items()}
    return ChainLayer(Layer(UNNAMED, "tags", tagset, head=HeadSettings(name=head)), weights)


class ModelTeacher:
    """A chaintag model as a teacher."""

    def __init__(self, model: Model, rules: Tokenizer) -> None:
        self._backend = open_backend(model)
        self.layers, self.columns = self._backend.layers, model.settings.features.columns
        if not all(layer.is_exact for layer in self.layers):
            raise ChaintagError(
                f"{model.name} has the {model.settings.head.name} head, which gives no chain to "
                "learn from"
            )
        self.tokenizer = model.tokenizer if rules.simple else Tokenizer.adopting(model.tokenizer)
        self.identity = checksum_arrays(model.weights) ^ zlib.crc32(b"".join(model.files.values()))

    def score(self, sentences: Sequence[Sentence], threads: int) -> Sequence[Float32Array]:
        scores = self._backend.scores(self.tokenizer.normalise_sentences(sentences), threads)
        return [np.maximum(own, NEVER) for own in scores.layers]
