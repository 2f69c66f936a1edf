"""What every kind of layer defines: its weights, its decoder and its loss."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple

import numpy as np

from chaintag.caching import cached_property
from chaintag.data.sentence import Sentence
from chaintag.data.tagset import TagArray
from chaintag.errors import ChaintagError
from chaintag.kernels.chain import Ints
from chaintag.kernels.columns import Column
from chaintag.kernels.network import Float32Array
from chaintag.layers.decoding.forcing import Forced
from chaintag.layers.decoding.notation import Notation
from chaintag.layers.decoding.options import Decoding, Rankings
from chaintag.layers.decoding.posterior import Groups
from chaintag.model import Calibration, Layer

if TYPE_CHECKING:
    from torch import Tensor

# A name for each place along an axis of a weight. Fine-tuning matches old places to new by them.
Axis = Sequence[Hashable]
# A chain's work grows with the square of its tags. Beyond these, it outweighs the encoder's.
MOST_CHAIN_TAGS = 200


class Request(NamedTuple):
    """Some sentences, and how to decode one layer for them."""

    words: Sequence[Sequence[str]]  # each sentence's tokens, as the model sees them
    lengths: Ints
    decodings: Sequence[Decoding]  # for each level
    threads: int
    forced: Sequence[Forced] | None = None  # for each sentence


class Decoded(NamedTuple):
    """A layer's answer for the tokens of some sentences, and any n-best paths of each."""

    column: Column
    rankings: Rankings


class Step(NamedTuple):
    """The weights that a batch is run with, and the arrays that their gradients are added to."""

    weights: Mapping[str, Float32Array]
    gradients: Mapping[str, Float32Array]
    scale: float  # of the gradients
    random: "np.random.Generator"
    # Is told of a table's rows before they are read, for an optimiser that updates them lazily.
    touch: Callable[[str, Ints], None] = lambda table, rows: None
    threads: int = 1


class Learner(ABC):
    """A layer's negative log likelihood on its training sentences."""

    tables: tuple[str, ...] = ()  # its weights of which a step reads only some rows
    # Whether it is a softmax over sums of its scores and weights. If so it can learn a teacher's
    # whole distribution, and else only the best answers.
    is_log_linear = False

    @abstractmethod
    def __init__(self, layer: Layer, sentences: Sequence[Sentence]) -> None:
        """The sentences have this layer alone."""

    @abstractmethod
    def loss(self, scores: Float32Array, rows: Ints, step: Step) -> tuple[float, Float32Array]:
        """The loss of these sentences, and its gradient for their scores [tokens, outputs]."""

    @abstractmethod
    def tensor_loss(
        self,
        scores: "Tensor",
        rows: Ints,
        weights: Mapping[str, "Tensor"],
        random: "np.random.Generator",
    ) -> "Tensor":
        """The same loss in PyTorch, on the device of the scores. It needs only tensors' methods."""


class LayerKind(ABC):
    """A kind of layer. A subclass is an entry in `layout.KINDS`, and an instance runs one layer.

    A layer's scores are [tokens, outputs], with the sentences end to end.
    """

    is_chain: ClassVar[bool] = False  # whether it has a head, and so learns with any objective
    learner: ClassVar[type[Learner] | None] = None  # the loss of a kind that is not a chain
    has_tags: ClassVar[bool] = True  # whether its answers come from a fixed set of tags
    is_exact = True  # whether its posteriors are `ChainPosterior`s

    def __init__(self, layer: Layer, weights: Mapping[str, Float32Array]) -> None:
        """`weights` are those that `weight_axes` names."""
        self.layer, self.weights = layer, weights

    @staticmethod
    @abstractmethod
    def outputs(layer: Layer) -> Axis:
        """The names of the scores that the layer needs for each token."""

    @staticmethod
    @abstractmethod
    def weight_axes(layer: Layer) -> dict[str, tuple[Axis, ...]]:
        """The layer's own weights, by name."""

    @staticmethod
    def suits(column: str, sentences: Sequence[Sentence], tags: TagArray) -> bool:
        """Whether training should choose this kind for the sentences' tags, from this column."""
        return False

    @staticmethod
    def fitted(layer: Layer, sentences: Sequence[Sentence]) -> Layer:
        """The layer with the lexicon or the levels that these training sentences call for."""
        return layer

    @staticmethod
    def is_given(word: str, tag: str) -> bool:
        """Whether a gold tag says anything about its word. One that does not is not scored."""
        return True

    @abstractmethod
    def posteriors(self, scores: Float32Array, lengths: Ints) -> Groups:
        """Each sentence's distribution over tag sequences."""

    @abstractmethod
    def decode(self, scores: Float32Array, request: Request) -> Decoded:
        """Each token's answer and its confidence."""

    @cached_property
    def notation(self) -> Notation:
        return Notation(self.layer.tagset)

    def decodings(self, calibrations: Sequence[Calibration], **options: Any) -> list[Decoding]:
        """How to decode each level. A user's options are for the outermost, but for a threshold."""
        inner = {"threshold": options.get("threshold", 0.0)}
        return [
            self._decoding(calibration, **(inner if level else options))
            for level, calibration in enumerate(calibrations)
        ]

    def _decoding(
        self,
        calibration: Calibration,
        *,
        decode: str | None = None,
        theta: float | None = None,
        **options: Any,
    ) -> Decoding:
        if theta is not None and decode not in (None, "f1"):
            raise ChaintagError(f"theta belongs to the f1 decoder, not to {decode}")
        default = "f1" if theta is not None else "viterbi" if self.is_exact else "beam"
        fitted = calibration if theta is None else replace(calibration, theta=theta)
        decoding = Decoding(decode=decode or default, **vars(fitted), **options)
        if decoding.decoder.needs_chain and not self.is_exact:
            raise ChaintagError(
                f"the {decoding.decode} decoder needs exact probabilities, which the "
                f"{self.layer.head.name} head lacks. Use beam or greedy."
            )
        if (
            decoding.decoder.needs_spans or decoding.threshold
        ) and not self.layer.tagset.marks_spans:
            what = "a threshold" if decoding.threshold else f"the {decoding.decode} decoder"
            raise ChaintagError(f"{what} is about spans, and this model's tags mark none")
        return decoding
