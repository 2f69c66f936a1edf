"""What every kind of layer does in training: from its share of the head's scores to a gradient."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from chaintag.data.sentence import Sentence
from chaintag.kernels.chain import Ints
from chaintag.kernels.network import Float32Array
from chaintag.model import Layer
from chaintag.model.settings.sections import SupervisionSettings
from chaintag.training.corpora import TrainingData


class Step(NamedTuple):
    """The weights that a batch is run with, and the arrays that their gradients are added to."""

    weights: Mapping[str, Float32Array]
    gradients: Mapping[str, Float32Array]
    scale: float  # of the gradients
    random: np.random.Generator
    # Is told of a table's rows before they are read, for an optimiser that updates them lazily.
    touch: Callable[[str, Ints], None] = lambda table, rows: None


class Learner(ABC):
    """One layer's negative log likelihood, over the training sentences that have that layer."""

    tables: tuple[str, ...] = ()  # its weights of which a step reads only some rows

    @abstractmethod
    def __init__(self, layer: Layer, data: TrainingData, settings: SupervisionSettings) -> None:
        """`data` has the layer's tags as its sentences' own."""

    @staticmethod
    def fitted(layer: Layer, sentences: Sequence[Sentence]) -> Layer:
        """The layer, with what its lexicon and levels gain from these training sentences."""
        return layer

    @abstractmethod
    def loss(self, scores: Float32Array, rows: Ints, step: Step) -> tuple[float, Float32Array]:
        """The loss of these sentences, and its gradient for their scores [tokens, outputs]."""
