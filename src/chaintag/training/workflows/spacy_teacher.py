"""A spaCy pipeline as a teacher of entities. It needs spaCy."""

import zlib
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import spacy
from spacy.language import Language
from spacy.tokens import Doc

from chaintag.data.sentence import Offsets, Sentence, spaced
from chaintag.data.tagset import Span, TagSet, join_tag
from chaintag.data.text.tokenizer import Tokenizer
from chaintag.errors import ChaintagError
from chaintag.kernels.network import Float32Array
from chaintag.training.supervision.teachers import NEVER, chain_layer

_BATCH = 32  # sentences


class SpacyTeacher:
    """A spaCy pipeline as a teacher of entities.

    spaCy gives no probabilities, so the chain has one path: that of the pipeline's entities.
    """

    def __init__(self, name: str, rules: Tokenizer) -> None:
        try:
            self._nlp = nlp = spacy.load(name)
        except Exception as error:  # A pipeline's components can raise anything.
            cause = " ".join(str(error).split())[:300]
            raise ChaintagError(f"spaCy cannot load the pipeline {name}: {cause}") from None
        if not (types := _entity_types(nlp)):
            raise ChaintagError(
                f"{name} finds no entities: it has no ner or entity_ruler component with labels"
            )
        self._name = name
        self.tagset = TagSet(("O", *(join_tag(p, kind) for kind in types for p in "BI")), "BIO")
        self.layers, self.tokenizer = [chain_layer(self.tagset)], rules
        if len(nlp.make_doc("Paris-based")) > 1:  # so an entity can end at a hyphen
            self.tokenizer = replace(self.tokenizer, joins=self.tokenizer.joins - {"a-a"})
        self.columns: tuple[str | int, ...] = ()
        self.identity = _checksum_folder(nlp.path) if nlp.path else zlib.crc32(nlp.to_bytes())

    def score(self, sentences: Sequence[Sentence], threads: int) -> list[Float32Array]:
        training = self.tagset.for_training()
        texts = [spaced(self.tokenizer.normalise(sentence.tokens)) for sentence in sentences]
        if (longest := max((len(text) for text, _ in texts), default=0)) > self._nlp.max_length:
            raise ChaintagError(
                f"a sentence has {longest:,} characters, but {self._name} reads at most "
                f"{self._nlp.max_length:,}. Cut it into shorter ones."
            )
        # A transformer pads each batch to its longest sentence.
        order = sorted(range(len(texts)), key=lambda row: len(texts[row][0]))
        docs = self._nlp.pipe((texts[row][0] for row in order), batch_size=_BATCH)
        paths = {
            row: training.encode(self._spans(doc, texts[row][1]), len(texts[row][1]))
            for row, doc in zip(order, docs, strict=True)
        }
        tags = [training.index[tag] for row in range(len(texts)) for tag in paths[row]]
        tokens = np.full((len(tags), len(training.tags)), NEVER)
        tokens[np.arange(len(tags)), tags] = 0
        return [tokens]

    def _spans(self, doc: Doc, offsets: Offsets) -> Iterator[Span]:
        """The entities, widened to whole tokens. A token that two share goes to the first."""
        starts, ends = np.array(offsets).reshape(-1, 2).T
        free = 0
        for entity in doc.ents:
            if entity.label_ not in self.tagset.types:
                raise ChaintagError(
                    f"{self._name} found an entity of the type {entity.label_}, which is not among "
                    "its components' labels. List it in the `labels` of the one that finds it."
                )
            first = max(free, int(ends.searchsorted(entity.start_char, "right")))
            if first < (end := int(starts.searchsorted(entity.end_char))):
                yield first, end, entity.label_
                free = end


def _entity_types(nlp: Language) -> list[str]:
    """The labels of the components that set `doc.ents`. A span ruler may be told to."""
    setters = [
        component
        for name, component in nlp.pipeline
        if "doc.ents" in nlp.get_pipe_meta(name).assigns
        or getattr(component, "annotate_ents", False)
    ]
    return sorted({label for component in setters for label in getattr(component, "labels", ())})


def _checksum_folder(folder: Path) -> int:
    total = 0
    for file in sorted(filter(Path.is_file, folder.rglob("*"))):
        total = zlib.crc32(file.read_bytes(), total)
    return total
