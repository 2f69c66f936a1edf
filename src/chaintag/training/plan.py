"""What one training is of, and what it needs of a family of models."""

import json
import zlib
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from chaintag.bundle import Bundle, Calibration, Epoch, Settings, Training, fingerprint
from chaintag.caching import cached_property
from chaintag.data import Sentence, TagSet, Tokenizer
from chaintag.data.text.vectors import Vectors
from chaintag.decoding.notation import Rules
from chaintag.features.extractor import gazetteer_name
from chaintag.features.gazetteer import read_gazetteer
from chaintag.kernels.network import Float32Array
from chaintag.scoring import score
from chaintag.training.loop.process_group import ProcessGroup
from chaintag.training.loop.progress import Progress
from chaintag.training.supervision.corpora import TrainingData
from chaintag.training.supervision.labels import Labels

Arrays = dict[str, NDArray[Any]]
# Of the gold tags and the predicted tags, in the user's scheme.
UserCost = Callable[[Sequence[str], Sequence[str]], float]


class Trainer(Protocol):
    @property
    def vocabularies(self) -> Mapping[str, Sequence[str]]: ...

    @property
    def files(self) -> Mapping[str, bytes]: ...

    def running(self) -> AbstractContextManager[None]:
        """Holds whatever of the process's state the epochs need."""

    def run_epoch(self, number: int, progress: Progress) -> float:
        """Returns the loss for a token. An epoch depends on the state and its number alone."""

    def dev_score(self) -> float: ...

    def is_warming_up(self, number: int) -> bool:
        """Whether this epoch is no rival to the later ones, whatever its score."""

    def weights(self) -> Arrays:
        """A copy of the model as it would be kept now."""

    def state(self) -> Arrays: ...

    def restore(self, state: Arrays) -> None: ...


class ChainScores(NamedTuple):
    tokens: Float32Array  # a row for each: its emissions, then any scores of the pairs into it
    edges: Rules


class Teaching(Protocol):
    @property
    def identity(self) -> int: ...

    @property
    def scores(self) -> ChainScores:
        """The teacher's, for the training sentences."""


@dataclass(frozen=True, kw_only=True)
class Run:
    """`origin` is the model that it goes on from."""

    material: TrainingData
    tokenizer: Tokenizer
    vectors: Vectors | None
    recipe: str
    settings: Settings
    seed: int
    threads: int
    origin: Bundle | None = None
    teacher: Teaching | None = None
    team: ProcessGroup = field(default_factory=ProcessGroup)

    @property
    def train(self) -> Sequence[Sentence]:
        return self.material.train

    @property
    def dev(self) -> Sequence[Sentence]:
        return self.material.dev

    @property
    def tagset(self) -> TagSet:
        return self.material.tagset

    @cached_property
    def labels(self) -> Labels:
        return Labels(self.material, self.settings)

    @cached_property
    def gazetteers(self) -> dict[str, Sequence[str]]:
        paths = self.settings.gazetteers
        if self.origin:
            known = self.origin.vocabularies
            return {name: known[f"entries/{name}"] for name in map(gazetteer_name, paths)}
        return {gazetteer_name(path): read_gazetteer(path, self.tokenizer) for path in paths}

    @cached_property
    def identity(self) -> dict[str, Any]:
        """What decides the result, apart from the settings."""
        parts = (self.train, self.dev)
        rows = [[(s.tokens, s.tags, *(s.columns or {}).values()) for s in part] for part in parts]
        vectors = self.vectors and zlib.crc32(np.ascontiguousarray(self.vectors.table).data)
        return {
            "seed": self.seed,
            "data": checksum(rows),
            "gazetteer entries": checksum(self.gazetteers),
            "vectors": vectors,
            "vector words": self.vectors and checksum(self.vectors.words),
            "source model": self.origin and checksum_arrays(self.origin.weights),
            "teacher": self.teacher and self.teacher.identity,
        }

    @cached_property
    def seen(self) -> tuple[int, ...]:
        if self.tagset.marks_spans:
            found = {s.tokens[own.start : own.end] for s in self.train for own in s.entities}
        else:
            found = {(word,) for s in self.train if s.tags for word in s.tokens}
        before = self.origin.training.seen if self.origin else ()
        return tuple(sorted({*map(fingerprint, found), *before}))

    def score(self, paths: Mapping[int, Sequence[int]]) -> float:
        """Of each dev sentence's training tags, which may be padded: F1, or else accuracy."""
        training = self.tagset.for_training()
        kinds = zip(training.tags, training.tag_types, strict=True)
        names = ["O" if kind in self.material.dev_unmarked else tag for tag, kind in kinds]
        predicted = [
            [names[tag] for tag in paths[number][: len(sentence.tokens)]]
            for number, sentence in enumerate(self.dev)
        ]
        scores = score(self.dev, predicted, predicted_scheme=training.scheme)
        return (scores.f1 or 0.0) if self.tagset.marks_spans else scores.accuracy

    def bundle(
        self,
        trainer: Trainer,
        weights: Arrays,
        epochs: Sequence[Epoch] = (),
        best: int = 0,
    ) -> Bundle:
        return Bundle(
            settings=self.settings,
            tagset=self.tagset,
            tokenizer=self.tokenizer,
            vocabularies=trainer.vocabularies,
            vectors=self.vectors,
            weights=weights,
            calibration=Calibration(),
            training=Training(self.recipe, self.identity, tuple(epochs), best, seen=self.seen),
            files=trainer.files,
        )


def checksum(value: object) -> int:
    return zlib.crc32(json.dumps(value).encode())


def checksum_arrays(arrays: Mapping[str, NDArray[Any]]) -> int:
    total = 0
    for name in sorted(arrays):
        total = zlib.crc32(np.ascontiguousarray(arrays[name]).data, total)
    return total
