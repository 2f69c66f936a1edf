"""A trained model as plain data: its settings, weights, layers and training."""

import zlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from numpy.typing import NDArray

from chaintag.data.annotation import UNNAMED
from chaintag.data.tagset import TagSet
from chaintag.data.text.tokenizer import Tokenizer
from chaintag.data.text.vectors import Vectors
from chaintag.model.settings import Settings
from chaintag.model.settings.sections import HeadSettings


@dataclass(frozen=True)
class Epoch:
    """How one epoch went."""

    loss: float  # the mean over the tokens
    dev: float | None  # F1, or accuracy for plain tags; None with no dev set
    seconds: float


@dataclass(frozen=True)
class Training:
    """How a model was trained."""

    recipe: str
    identity: dict[str, Any]  # the seed, and checksums of the data and vectors
    epochs: tuple[Epoch, ...]
    best: int  # the epoch that was kept, counted from 1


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
    """One annotation of the tokens that a model gives, such as parts of speech or entities."""

    name: str  # a model's only layer may be `UNNAMED`
    kind: str  # a key of `layers.layout.KINDS`
    tagset: TagSet  # the user's; a chain's weights are over its training tags; lemmas have none
    column: str | None = None  # of CoNLL-U, such as "xpos" or "misc:NER", if its tags came from one
    calibrations: tuple[Calibration, ...] = (Calibration(),)  # for each level, the outermost first
    # The fingerprints of the training set's entities or, for plain tags, of its words.
    seen: tuple[int, ...] = ()
    lexicon: Mapping[str, Sequence[Any]] = field(default_factory=dict)  # what its kind needs
    dev: float | None = None  # F1 or accuracy
    head: HeadSettings = field(default_factory=HeadSettings)  # which matters only to a chain

    @property
    def levels(self) -> int:
        """How deep its entities can lie in one another. It is 1 if the layer is not nested."""
        return len(self.calibrations)

    @property
    def is_nested(self) -> bool:
        return self.kind == "nested"


@dataclass(frozen=True, eq=False)
class Model:
    """A trained model as data, which a backend can run and a folder can store."""

    settings: Settings
    tokenizer: Tokenizer
    vocabularies: Mapping[str, Sequence[str]]
    vectors: Vectors | None
    weights: Mapping[str, NDArray[Any]]
    layers: tuple[Layer, ...]  # one or more
    training: Training
    # What other libraries read, such as a tokenizer's definition, by the name of its file.
    files: Mapping[str, bytes] = field(default_factory=dict)
    name: str = "in memory"  # what messages call it: its folder, if it was read from one
    licence: str | None = None  # the terms that its publisher gives it under

    @property
    def layer_names(self) -> tuple[str, ...]:
        """The names by which users choose among its layers. An only layer needs none."""
        return tuple(filter(None, by_shown_name(self.layers)))

    def info(self) -> dict[str, Any]:
        """What it says of itself, as plain data. One that another library trained has no epochs."""
        training, layers = self.training, by_shown_name(self.layers)
        return {
            "recipe": training.recipe,
            "layers": list(self.layer_names),
            "layer_dev_scores": {name: layers[name].dev for name in self.layer_names},
            "dev_metric": dev_metric(self.layers).lower(),
            "dev_score": training.epochs[training.best - 1].dev if training.epochs else None,
            "best_epoch": training.best or None,
            "epochs": [epoch_scores(*pair) for pair in enumerate(training.epochs, 1)],
            "licence": self.licence,
        }


def by_shown_name(layers: Sequence[Layer]) -> dict[str, Layer]:
    """The layers by the names that users see. Users see none for a model's only layer."""
    return {layer.name if len(layers) > 1 else UNNAMED: layer for layer in layers}


def dev_metric(layers: Sequence[Layer]) -> str:
    """The name of a model's dev score. For several layers it is the mean of their scores."""
    return "mean" if len(layers) > 1 else "F1" if layers[0].tagset.marks_spans else "accuracy"


def epoch_scores(number: int, epoch: Epoch) -> dict[str, Any]:
    """An epoch as users see it. They are counted from 1."""
    return {"epoch": number, "loss": epoch.loss, "dev_score": epoch.dev, "seconds": epoch.seconds}
