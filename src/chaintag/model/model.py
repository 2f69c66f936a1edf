"""All that a trained model is."""

import zlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from numpy.typing import NDArray

from chaintag.data.tagset import TagSet
from chaintag.data.text.tokenizer import Tokenizer
from chaintag.data.text.vectors import Vectors
from chaintag.model.settings import Settings


@dataclass(frozen=True)
class Epoch:
    """How one epoch went."""

    loss: float  # for a token
    dev: float | None  # F1, or accuracy for plain tags; None with no dev set
    seconds: float


@dataclass(frozen=True)
class Training:
    """How a model was trained."""

    recipe: str
    identity: dict[str, Any]  # the seed, and checksums of the data and vectors
    epochs: tuple[Epoch, ...]
    best: int  # the epoch that was kept, counted from 1
    column: str | None = None  # of CoNLL-U, such as "xpos" or "misc:NER", if the tags came from one
    # The fingerprints of the training set's entities or, for plain tags, of its words.
    seen: tuple[int, ...] = ()


def fingerprint(tokens: Sequence[str]) -> int:
    """A checksum of an entity or a word, by which the report tells seen ones from unseen."""
    return zlib.crc32("\n".join(tokens).encode(errors="surrogatepass"))


@dataclass(frozen=True)
class Calibration:
    """How a model's probabilities become confidences. It is fitted on the dev set.

    Scores are divided by `temperature`. An entity's probability then goes through the line from
    `knots` to `values`. The `f1` decoder keeps spans whose probability is above `theta`.
    """

    temperature: float = 1.0
    knots: tuple[float, ...] = (0.0, 1.0)
    values: tuple[float, ...] = (0.0, 1.0)
    theta: float = 0.5


@dataclass(frozen=True)
class Layer:
    """One annotation of the tokens that a model gives. `runtime.layers` runs each kind."""

    name: str
    kind: str  # tags, nested, many-tags, features or lemmas
    tagset: TagSet  # the user's; lemmas have only the empty tag
    column: str | None = None  # as in `Training`, and so is `seen`
    calibrations: tuple[Calibration, ...] = (Calibration(),)  # for each level, the outermost first
    seen: tuple[int, ...] = ()
    lexicon: Mapping[str, Sequence[Any]] = field(default_factory=dict)  # what its kind needs
    dev: float | None = None  # F1 or accuracy

    @property
    def levels(self) -> int:
        """How deep its entities can lie in one another. It is 1 if the layer is not nested."""
        return len(self.calibrations)

    @property
    def is_chain(self) -> bool:
        """Whether it is a linear-chain CRF, and so can learn from partial labels."""
        return self.kind in ("tags", "nested")


@dataclass(frozen=True, eq=False)
class Model:
    """A trained model as data, which a backend can run and a folder can store."""

    settings: Settings
    tagset: TagSet  # the user's; the weights are over its training tags
    tokenizer: Tokenizer
    vocabularies: Mapping[str, Sequence[str]]
    vectors: Vectors | None
    weights: Mapping[str, NDArray[Any]]
    calibration: Calibration
    training: Training
    # What other libraries read, such as a tokenizer's definition, by the name of its file.
    files: Mapping[str, bytes] = field(default_factory=dict)
    name: str = "in memory"  # what messages call it: its folder, if it was read from one
    licence: str | None = None  # the terms that its publisher gives it under
    # Empty for a flat model. Else `tagset`, `calibration`, and what `training` shares with a layer,
    # are the first layer's.
    layers: tuple[Layer, ...] = ()

    @property
    def format(self) -> int:
        """The oldest format that can hold it."""
        return max(self.tokenizer.format, 2 if self.layers else 1)

    def with_layers(self, layers: tuple[Layer, ...]) -> "Model":
        """The model with these layers, for which its weights must be."""
        first = layers[0]
        training = replace(self.training, column=first.column, seen=first.seen)
        calibration = first.calibrations[0]
        return replace(
            self, layers=layers, tagset=first.tagset, calibration=calibration, training=training
        )
