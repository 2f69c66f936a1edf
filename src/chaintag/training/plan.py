"""The plan of a training: all that decides its result."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from chaintag.caching import cached_property
from chaintag.data.annotation import UNNAMED
from chaintag.data.text.private import is_private
from chaintag.data.text.tokenizer import Tokenizer
from chaintag.data.text.vectors import Vectors
from chaintag.features.extractor import gazetteer_name
from chaintag.features.gazetteer import read_gazetteer
from chaintag.kernels.chain import Ints
from chaintag.layers.kind import LayerKind
from chaintag.layers.layout import kind_of
from chaintag.model import Layer, Model, Settings, fingerprint
from chaintag.model.weights import checksum, checksum_arrays
from chaintag.training.job import Job
from chaintag.training.supervision.labels import Labels
from chaintag.training.supervision.teaching import Teaching
from chaintag.training.supervision.training_data import Sentences, TrainingData, in_layer


@dataclass(frozen=True, kw_only=True)
class Plan:
    """A job with its data read, its settings sized to that data, and its vectors opened."""

    job: Job
    data: TrainingData  # with normalised words
    as_written: Sentences  # the training set with the user's own tokens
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
    def train(self) -> Sentences:
        return self.data.train

    @property
    def dev(self) -> Sentences:
        return self.data.dev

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

    def teacher_of(self, layer: Layer) -> LayerKind | None:
        """The teacher's layer that teaches this one, if any does."""
        return self.teacher.layers.get(layer.name) if self.teacher else None

    def rows_of(self, layer: Layer) -> Ints:
        """The numbers of the sentences that label a layer, or of all if a teacher teaches it."""
        is_taught = self.teacher_of(layer) is not None
        return np.flatnonzero([is_taught or layer.name in s.annotations for s in self.train])

    def examples_of(self, layer: Layer) -> Sentences:
        """The sentences of `rows_of`, with only this layer's labels or the teacher's best."""
        if not (self.teacher and self.teacher_of(layer)):
            return in_layer(self.train, layer.name)
        pairs = zip(self.train, self.teacher.answers(layer.name), strict=True)
        return [s.annotated({UNNAMED: s.annotations.get(layer.name, best)}) for s, best in pairs]

    @cached_property
    def lengths(self) -> Ints:
        """The training sentences' lengths."""
        return np.array([len(sentence.tokens) for sentence in self.train])

    @cached_property
    def firsts(self) -> Ints:
        """Where each training sentence starts, with all of them end to end."""
        return np.asarray(self.lengths.cumsum() - self.lengths)

    @cached_property
    def labels(self) -> dict[str, Labels]:
        """For each chain layer, the tags that the tokens of its rows may have."""
        found = {}
        for layer in self.layers:
            if kind_of(layer).is_chain:
                name, rows = layer.name, self.rows_of(layer).tolist()
                sentences = [self.train[row].layer(name) for row in rows]
                unmarked = [self.data.unmarked[row].get(name, frozenset()) for row in rows]
                found[name] = Labels(layer.tagset, sentences, unmarked, self.settings.supervision)
        return found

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
        rows = [[(s.tokens, s.tags, *(s.columns or {}).values()) for s in part] for part in parts]
        labels = [[(s.layers, s.spans) for s in part] for part in parts]
        return {
            "seed": self.seed,
            "recipe": self.job.recipe.name,
            "data": checksum(rows) ^ (self.teacher.text_identity if self.teacher else 0),
            "data in its layers": checksum(labels),
            "gazetteer entries": checksum(self.gazetteers),
            "vectors": self.vectors and checksum_arrays({"table": self.vectors.table}),
            "vector words": self.vectors and checksum(self.vectors.words),
            "source model": self.source_model and checksum_arrays(self.source_model.weights),
            "teacher": self.teacher and self.teacher.teacher.identity,
            **({"began_with": self.job.began_with} if self.job.began_with else {}),
        }

    @property
    def whole_identity(self) -> dict[str, Any]:
        """All that a resumed training must have in common with the first."""
        return comparable(self.settings) | self.identity

    @cached_property
    def layers_to_store(self) -> tuple[Layer, ...]:
        """The layers, each with the fingerprints of its training entities, or else of its words."""

        def seen(layer: Layer) -> tuple[int, ...]:
            sentences = in_layer(self.as_written, layer.name)
            if layer.tagset.marks_spans:
                found = {s.tokens[e.start : e.end] for s in sentences for e in s.entities}
            else:
                found = {(word,) for s in sentences for word in s.tokens}
            public = (tokens for tokens in found if not is_private("".join(tokens)))
            return tuple(sorted({*map(fingerprint, public), *layer.seen}))

        return tuple(replace(layer, seen=seen(layer)) for layer in self.layers)


def comparable(settings: Settings) -> dict[str, Any]:
    """The settings that a resumed training must keep. It may move to another device."""
    return {key: value for key, value in settings.as_json().items() if key != "device"}
