"""What every kind of layer does when tagging: from its share of the head's scores to its answer."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Mapping, Sequence
from functools import partial
from typing import NamedTuple

from chaintag.data.annotation import Annotation
from chaintag.kernels.chain import Floats, Ints
from chaintag.kernels.columns import plain_answers
from chaintag.kernels.network import Float32Array
from chaintag.layers.decoding.chains import Chains
from chaintag.layers.decoding.options import Answer
from chaintag.model import Calibration, Layer
from chaintag.runtime.tokenized_input import TokenizedInput

# A name for each place along an axis of a weight. Fine-tuning matches old places to new by them.
Axis = Sequence[Hashable]
# Builds a layer's answer for each input. It is apart from decoding, since it needs the interpreter.
PendingAnswers = Callable[[], list[Annotation]]


class Request(NamedTuple):
    """Some inputs, and how one layer is to be decoded for them."""

    inputs: list[TokenizedInput]
    words: Sequence[Sequence[str]]  # each sentence's tokens, as the model sees them
    lengths: Ints  # of the sentences
    calibrations: Sequence[Calibration]  # for each level
    threads: int
    # What the user's decoding options chose over `chains`, in place of the best paths.
    chosen: Answer | None = None
    threshold: float = 0.0  # for the confidence of an inner entity


class LayerDecoder(ABC):
    """A stored layer, ready to run. Its scores are [tokens, outputs], the sentences end to end."""

    def __init__(self, layer: Layer, weights: Mapping[str, Float32Array]) -> None:
        """`weights` are those of `weight_axes`."""
        self.layer, self.weights = layer, weights

    @staticmethod
    @abstractmethod
    def outputs(layer: Layer) -> Axis:
        """The layer's rows of the head's linear map."""

    @staticmethod
    @abstractmethod
    def weight_axes(layer: Layer) -> dict[str, tuple[Axis, ...]]:
        """The layer's other weights, by name. They start at zero."""

    @abstractmethod
    def chains(self, scores: Float32Array, lengths: Ints) -> Chains:
        """The distribution over the tags, for n-best paths, forcing and the other decoders."""

    @abstractmethod
    def decode(self, scores: Float32Array, request: Request) -> PendingAnswers:
        """The best answer, with its confidences."""


def plain_tags(
    request: Request, names: tuple[str, ...], tags: Ints, confidences: Floats
) -> PendingAnswers:
    """The answers of a layer whose tags mark no spans, from each token's place in `names`."""
    answers = partial(plain_answers, tuple, request.inputs, names, tags, confidences)
    return lambda: [Annotation(*answer) for answer in answers()]
