"""What one training is of, and what it needs of a family of models."""

import json
import zlib
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from chaintag.bundle import Bundle, Calibration, Epoch, Settings, Training, fingerprint
from chaintag.data import Sentence, TagSet, Tokenizer
from chaintag.data.vectors import Vectors
from chaintag.features.extractor import gazetteer_name
from chaintag.features.gazetteer import read_gazetteer
from chaintag.scoring import score
from chaintag.training.progress import Progress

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


@dataclass(frozen=True, kw_only=True)
class Run:
    train: Sequence[Sentence]
    dev: Sequence[Sentence]
    vectors: Vectors | None
    tagset: TagSet
    recipe: str
    settings: Settings
    seed: int
    threads: int

    @cached_property
    def tokenizer(self) -> Tokenizer:
        return Tokenizer.fit(self.train)

    @cached_property
    def gazetteers(self) -> dict[str, list[str]]:
        paths = self.settings.gazetteers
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
        }

    @cached_property
    def seen(self) -> tuple[int, ...]:
        if not self.tagset.marks_spans:
            return tuple(sorted({fingerprint([word]) for s in self.train for word in s.tokens}))
        found = {s.tokens[entity.start : entity.end] for s in self.train for entity in s.entities}
        return tuple(sorted(set(map(fingerprint, found))))

    def score(self, paths: Mapping[int, Sequence[int]]) -> float:
        """Of each dev sentence's training tags, which may be padded: F1, or else accuracy."""
        training = self.tagset.for_training()
        predicted = [
            [training.tags[tag] for tag in paths[number][: len(sentence.tokens)]]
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
