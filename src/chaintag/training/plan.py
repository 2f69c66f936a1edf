"""The plan of a training: all that decides its result."""

import json
import zlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from chaintag.caching import cached_property
from chaintag.data.sentence import Sentence
from chaintag.data.tagset import TagSet
from chaintag.data.text.tokenizer import Tokenizer
from chaintag.data.text.vectors import Vectors
from chaintag.features.extractor import gazetteer_name
from chaintag.features.gazetteer import read_gazetteer
from chaintag.kernels.network import Float32Array
from chaintag.layers.decoding.notation import Rules
from chaintag.model import Calibration, Epoch, Layer, Model, Settings, Training, fingerprint
from chaintag.runtime.backend import Backend
from chaintag.scoring import score
from chaintag.training.corpora import TrainingData
from chaintag.training.job import Job
from chaintag.training.loop.trainer import Arrays, Trainer
from chaintag.training.targets.labels import Labels

_DEV_RUN_TOKENS = 16_384


class ChainScores(NamedTuple):
    """A teacher's chains over some sentences."""

    tokens: Float32Array  # a row for each: its emissions, then any scores of the pairs into it
    edges: Rules


class Teaching(Protocol):
    """A teacher's part in a plan."""

    @property
    def identity(self) -> int:
        """A checksum of the teacher."""

    @property
    def text_identity(self) -> int:
        """A checksum of the text in the other parts, or 0 if there are none."""

    @property
    def parts(self) -> int:
        """How many parts the text is in. Only one is in memory, with all the labelled data."""

    @property
    def data(self) -> TrainingData:
        """This part's sentences."""

    @property
    def scores(self) -> ChainScores:
        """The teacher's chains over this part's sentences."""

    def part(self, number: int) -> "Teaching":
        """The teaching of a later part."""


@dataclass(frozen=True, kw_only=True)
class Plan:
    """A job with its data read, its settings sized to that data, and its vectors opened."""

    job: Job
    data: TrainingData  # with normalised words
    as_written: Sequence[Sentence]  # the training set with the user's own tokens
    settings: Settings
    tokenizer: Tokenizer
    vectors: Vectors | None
    teacher: Teaching | None = None

    @property
    def source_model(self) -> Model | None:
        return self.job.source_model

    @property
    def seed(self) -> int:
        return self.job.seed

    @property
    def threads(self) -> int:
        return self.job.process_threads

    @property
    def train(self) -> Sequence[Sentence]:
        return self.data.train

    @property
    def dev(self) -> Sequence[Sentence]:
        return self.data.dev

    @property
    def tagset(self) -> TagSet:
        return self.data.tagset

    @property
    def layers(self) -> tuple[Layer, ...]:
        return self.data.layers

    @property
    def parts(self) -> int:
        """How many parts an epoch has. This plan's own data is part 0."""
        return self.teacher.parts if self.teacher else 1

    def part(self, number: int) -> "Plan":
        """The plan with that part's data, which is read anew at each call."""
        if not (number and self.teacher):
            return self
        teacher = self.teacher.part(number)
        train = self.tokenizer.normalise_sentences(teacher.data.train)
        data = replace(teacher.data, train=train, layers=self.layers)
        return replace(self, data=data, teacher=teacher)

    @cached_property
    def labels(self) -> Labels:
        return Labels(self.data, self.settings.supervision)

    @cached_property
    def gazetteers(self) -> dict[str, Sequence[str]]:
        """Each gazetteer's entries. A source model has its own already."""
        paths = self.settings.features.gazetteers
        if self.source_model:
            known = self.source_model.vocabularies
            return {name: known[f"entries/{name}"] for name in map(gazetteer_name, paths)}
        return {gazetteer_name(path): read_gazetteer(path, self.tokenizer) for path in paths}

    @cached_property
    def identity(self) -> dict[str, Any]:
        """The seed, and checksums of all else that decides the result, apart from the settings."""
        parts = (self.train, self.dev)
        rows: list[object] = [
            [(s.tokens, s.tags, *(s.columns or {}).values()) for s in part] for part in parts
        ]
        if self.layers:
            rows += [[(s.layers, s.spans) for s in part] for part in parts]
        vectors = self.vectors and zlib.crc32(np.ascontiguousarray(self.vectors.table).data)
        return {
            "seed": self.seed,
            "data": checksum(rows) ^ (self.teacher.text_identity if self.teacher else 0),
            "gazetteer entries": checksum(self.gazetteers),
            "vectors": vectors,
            "vector words": self.vectors and checksum(self.vectors.words),
            "source model": self.source_model and checksum_arrays(self.source_model.weights),
            "teacher": self.teacher and self.teacher.identity,
        }

    @property
    def whole_identity(self) -> dict[str, Any]:
        """All that a resumed training must have in common with the first."""
        return comparable(self.settings) | self.identity

    @property
    def column(self) -> str | None:
        """The column of CoNLL-U that is learnt, which `tag` will write and `evaluate` read."""
        source = self.job.extended_model
        return self.data.column or (source.training.column if source else None)

    @cached_property
    def seen(self) -> tuple[int, ...]:
        """The fingerprints of the training entities or, for plain tags, of the words."""
        source = self.job.extended_model
        return _seen(self.as_written, self.tagset, source.training.seen if source else ())

    @cached_property
    def _layers_with_seen(self) -> tuple[Layer, ...]:
        def seen(layer: Layer) -> tuple[int, ...]:
            own = [s.layer(layer.name) for s in self.as_written if layer.name in (s.layers or ())]
            return _seen(own, layer.tagset, layer.seen)

        return tuple(replace(layer, seen=seen(layer)) for layer in self.layers)

    def score(self, paths: Mapping[int, Sequence[int]]) -> float:
        """The F1, or else accuracy, of a path of training tags for each dev sentence."""
        training = self.tagset.for_training()
        kinds = zip(training.tags, training.tag_types, strict=True)
        names = ["O" if kind in self.data.dev_unmarked else tag for tag, kind in kinds]
        predicted = [
            [names[tag] for tag in paths[number][: len(sentence.tokens)]]
            for number, sentence in enumerate(self.dev)
        ]
        scores = score(self.dev, predicted, predicted_scheme=training.scheme)
        return (scores.f1 or 0.0) if self.tagset.marks_spans else scores.accuracy

    def score_backend(self, backend: Backend) -> float:
        """As `score`, for the best paths of a backend."""
        paths: dict[int, list[int]] = {}
        for first, end in self._dev_runs:
            for rows, posterior in backend.posteriors(self.dev[first:end], self.threads):
                paths |= zip((first + rows).tolist(), posterior.best().tolist(), strict=True)
        return self.score(paths)

    @cached_property
    def _dev_runs(self) -> list[tuple[int, int]]:
        """The first and end sentence of each run of the dev set that is scored at once.

        A run ends with a document, unless that would make it twice the usual size.
        """
        firsts, tokens = [0], 0
        for number, (before, sentence) in enumerate(pairwise(self.dev), 1):
            tokens += len(before.tokens)
            goes_on = sentence.document is not None and sentence.document == before.document
            if tokens >= _DEV_RUN_TOKENS * (1 + goes_on):
                firsts.append(number)
                tokens = 0
        return list(pairwise([*firsts, len(self.dev)]))

    def bundle(
        self,
        trainer: Trainer,
        weights: Arrays,
        epochs: Sequence[Epoch] = (),
        best: int = 0,
    ) -> Model:
        """The model with these weights, not yet calibrated."""
        bundle = Model(
            settings=self.settings,
            tagset=self.tagset,
            tokenizer=self.tokenizer,
            vocabularies=trainer.vocabularies,
            vectors=self.vectors,
            weights=weights,
            calibration=Calibration(),
            training=Training(
                self.job.recipe.name, self.identity, tuple(epochs), best, self.column, self.seen
            ),
            files=trainer.files,
        )
        return bundle.with_layers(self._layers_with_seen) if self.layers else bundle


def _seen(sentences: Sequence[Sentence], tagset: TagSet, before: Sequence[int]) -> tuple[int, ...]:
    if tagset.marks_spans:
        found = {s.tokens[e.start : e.end] for s in sentences for e in s.entities}
    else:
        found = {(word,) for s in sentences if s.tags for word in s.tokens}
    return tuple(sorted({*map(fingerprint, found), *before}))


def comparable(settings: Settings) -> dict[str, Any]:
    """The settings that a resumed training must keep. It may move to another device."""
    return {key: value for key, value in settings.as_json().items() if key != "device"}


def checksum(value: object) -> int:
    """The CRC-32 of a value's JSON."""
    return zlib.crc32(json.dumps(value).encode())


def checksum_arrays(arrays: Mapping[str, NDArray[Any]]) -> int:
    """The CRC-32 of the arrays' bytes, in the order of their names."""
    total = 0
    for name in sorted(arrays):
        total = zlib.crc32(np.ascontiguousarray(arrays[name]).data, total)
    return total
