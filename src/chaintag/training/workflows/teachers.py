"""Teachers, which give chain scores: chaintag models, spaCy pipelines and token classifiers."""

import re
import zlib
from collections.abc import Callable, Sequence
from importlib.metadata import entry_points
from pathlib import Path
from typing import Protocol

import numpy as np

from chaintag.data.sentence import Sentence
from chaintag.data.tagset import TagSet
from chaintag.data.text.tokenizer import Tokenizer
from chaintag.errors import ChaintagError, require
from chaintag.families import open_backend
from chaintag.layers.decoding.notation import Rules
from chaintag.layers.ragged import Ragged
from chaintag.model import Model, read_bundle
from chaintag.model.manifest import CHECKPOINT, MANIFEST
from chaintag.training.plan import ChainScores, checksum_arrays

# The score of what a teacher rules out. It is finite, so that a label can overrule it.
NEVER = np.float32(-1e4)
# How spaCy names its own pipelines, as in en_core_web_sm.
_SPACY_NAME = re.compile(r"[a-z]{2,3}_(core|ent)_[a-z]+_(sm|md|lg|trf)")


class Teacher(Protocol):
    """A source of chains. `identity` is its checksum, and `columns` are those that it reads."""

    tagset: TagSet
    tokenizer: Tokenizer
    identity: int
    columns: tuple[str | int, ...]
    learnt_column: str | None  # of CoNLL-U

    def score(self, sentences: Sequence[Sentence], threads: int) -> ChainScores:
        """The sentences' chains over the training tags. The edges are the same in every call."""


def open_teacher(
    name: str, sample: Callable[[Tokenizer], list[Sentence]], rules: type[Tokenizer]
) -> Teacher:
    """Opens a chaintag model or a spaCy pipeline, or else a Hugging Face classifier.

    `sample` gives sentences from which the classifier's scheme is inferred. `rules` are the
    student's: a teacher that is older reads words as the student will.
    """
    if any((Path(name) / file).exists() for file in (MANIFEST, CHECKPOINT)):
        return ModelTeacher(read_bundle(name), rules)
    if _is_spacy_pipeline(name):
        require("spacy", extra="spacy")
        from chaintag.training.workflows.spacy_teacher import SpacyTeacher

        return SpacyTeacher(name, rules)
    require("torch", extra="transformers")
    from chaintag.training.workflows.hub_teacher import HubTeacher

    return HubTeacher(name, sample, rules)


def _is_spacy_pipeline(name: str) -> bool:
    """Whether it is a pipeline's folder or its name. One of spaCy's own may not be installed."""
    if Path(name).is_dir():
        return (Path(name) / "config.cfg").exists()
    return bool(_SPACY_NAME.fullmatch(name) or entry_points(group="spacy_models", name=name))


class ModelTeacher:
    """A chaintag model as a teacher, at its calibrated temperature."""

    def __init__(self, bundle: Model, rules: type[Tokenizer] = Tokenizer) -> None:
        self.bundle, self.backend = bundle, open_backend(bundle)
        if not self.backend.is_exact:
            raise ChaintagError(
                f"{bundle.name} has the {bundle.settings.head.name} head, which gives no chain to "
                "learn from"
            )
        self.tagset, self.tokenizer = bundle.tagset, rules.adopting(bundle.tokenizer)
        self.columns, self.learnt_column = bundle.settings.features.columns, bundle.training.column
        self.identity = checksum_arrays(bundle.weights) ^ zlib.crc32(
            b"".join(bundle.files.values())
        )

    def score(self, sentences: Sequence[Sentence], threads: int) -> ChainScores:
        sentences = self.tokenizer.normalise_sentences(sentences)
        lengths = np.array([len(sentence.tokens) for sentence in sentences])
        words = Ragged(np.arange(lengths.sum()), lengths)
        tags = len(self.tagset.for_training().tags)
        tokens = np.zeros((len(words.values), self.backend.scores_per_token), np.float32)
        for rows, posterior in self.backend.exact_posteriors(sentences, threads):
            chain = posterior.tempered(self.bundle.calibration.temperature)
            places, moves = words.places(rows), chain.transitions
            tokens[places, :tags] = chain.emissions[chain.mask]
            if moves.ndim == 4:
                later = words.padded(rows)[:, 1:][chain.mask[:, 1:]]
                tokens[later, tags:] = moves[chain.mask[:, 1:]].reshape(-1, tags**2)
                moves = np.zeros((tags, tags), np.float32)
        edges = (np.maximum(x, NEVER, dtype=np.float32) for x in (moves, chain.start, chain.end))
        return ChainScores(np.maximum(tokens, NEVER), Rules(*edges))
