"""The whole build, in order. A stage whose result is in the work folder is skipped."""

import pickle
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain, groupby
from pathlib import Path
from random import Random
from typing import TypeVar

import chaintag
from chaintag.caching import cached_property
from chaintag.data.sentence import Sentence
from chaintag.data.text.tokenizer import Tokenizer
from chaintag.model import read_model_folder, write_model
from chaintag.model.writing import write_whole
from models.en.rebuild import training
from models.en.rebuild.corpus import EVERYDAY, Corpus, Passage
from models.en.rebuild.finishing import finished
from models.en.rebuild.generating.grammar import Grammar
from models.en.rebuild.held_out import HeldOut
from models.en.rebuild.labelling import Teacher, label_sources, log, read_labelled
from models.en.rebuild.morphology import Lemmas, read_ewt
from models.en.rebuild.names import collect_names
from models.en.rebuild.sources import SOURCES
from models.en.rebuild.vectors import write_vectors

T = TypeVar("T")

_DEV_EVERY = 400  # of the documents of the large sources
_GENERATED_DOCUMENTS, _GENERATED_FOR_DEV = 70_000, 1000
_LAST_STAGE_DOCUMENTS = 25_000  # generated anew
_LAST_STAGE_SHARE = 0.1  # of the other text
# The share of each source that is copied with other names. There is little everyday text.
_SWAPPED = (
    *((source, 1.0) for source in EVERYDAY * 2),
    *(("current-events", 0.15), ("wikinews", 0.5), ("groningen", 0.25), ("pm-speech", 0.1)),
    *(("congress", 0.03), ("wikipedia", 0.02), ("sec", 1.0)),
)
_HEADLINES = {"current-events": 8000, "ewt": 1500, "gum": 1000, "wikinews": 1000}
_TAGGED_SHARE = 0.06  # of the sentences, which get parts of speech from a tagger
_LEMMA_SHARE = 0.25  # of those of the last stage, which get lemmas


class Build:
    """The stages, each of which asks for those that it needs."""

    def __init__(self, corpora: Path, work: Path, threads: int | None) -> None:
        self._corpora, self._work, self._threads = corpora, work, threads

    def model(self) -> Path:
        """The folder of the finished model."""
        if not _has_model(out := self._work / "model"):
            out.mkdir(parents=True, exist_ok=True)
            write_model(finished(read_model_folder(self._tuned())), out)
        return out

    def _tuned(self) -> Path:
        """The model after a short last stage, in which the treebanks have a larger share."""
        if not _has_model(out := self._work / "tuned"):
            start, random = self._trained(), Random(0)
            text, dev = self._text()
            train = [passage for passage in text if random.random() < _LAST_STAGE_SHARE]
            del text
            train += self._corpus.generated(self._grammar(1), _LAST_STAGE_DOCUMENTS)
            tagger = chaintag.load(start, threads=self._threads, layers=["upos"])
            training.add_morphology(train, tagger, self._lemmas, _LEMMA_SHARE, with_upos=False)
            training.train_last_stage(train + self._morphology(7), dev, start, out, self._threads)
        return out

    def _trained(self) -> Path:
        """The model after its long training."""
        if not _has_model(out := self._work / "trained"):
            (train, dev), (ewt, gum) = self._text(), self._treebanks
            tagger = training.train_tagger(
                ewt + gum, self._ewt_dev, self._vectors, self._work / "upos", self._threads
            )
            training.add_morphology(train, tagger, self._lemmas, _TAGGED_SHARE, with_upos=True)
            train += self._morphology(3)
            training.train_model(train, dev, self._tokenizer, self._vectors, out, self._threads)
        return out

    def _text(self) -> tuple[list[Passage], list[Passage]]:
        """The passages with entities, and the dev set of all the layers."""
        train: list[Passage] = []
        dev: list[Passage] = []
        for source in SOURCES:
            documents = self._kept(f"real-{source}", partial(self._corpus.real, source))
            for number, passages in enumerate(documents, 1):
                if source in EVERYDAY:
                    train += passages * 2
                else:
                    (train if number % _DEV_EVERY else dev).extend(passages)
        train += self._kept("swapped", self._swapped)
        generated = self._kept("generated", self._generated)
        train += generated[_GENERATED_FOR_DEV:]
        return train, [*dev, *generated[:_GENERATED_FOR_DEV], *self._ewt_dev]

    def _morphology(self, copies: int) -> list[Passage]:
        """So many copies of EWT, with GUM and the lexicon's examples."""
        ewt, gum = self._treebanks
        examples = [passage for each in self._lemmas.examples() for passage in _passages([each])]
        return [*ewt * copies, *gum * 2, *examples]

    def _swapped(self) -> list[Passage]:
        corpus, grammar = self._corpus, self._grammar(2)
        swapped = (corpus.swapped(source, grammar, share) for source, share in _SWAPPED)
        headlines = (corpus.headlines(s, grammar.random, count) for s, count in _HEADLINES.items())
        return list(chain(*swapped, *headlines))

    def _generated(self) -> list[Passage]:
        return self._corpus.generated(self._grammar(0), _GENERATED_DOCUMENTS)

    def _grammar(self, seed: int) -> Grammar:
        kinds = {"noun": "NOUN", "verb": "VERB", "adjective": "ADJ"}
        return self._corpus.grammar(
            {name: self._lemmas.words(k) for name, k in kinds.items()}, seed
        )

    @cached_property
    def _corpus(self) -> Corpus:
        label_sources(self._corpora, self._work, self._open_teacher)
        documents = chain.from_iterable(read_labelled(self._work, source) for source in SOURCES)
        names = self._kept("names", partial(collect_names, documents))
        return Corpus(self._work, self._tokenizer, names)

    @cached_property
    def _ewt(self) -> list[Sentence]:
        return read_ewt(self._corpora, "train")

    @cached_property
    def _ewt_dev(self) -> list[Passage]:
        return _passages(read_ewt(self._corpora, "dev"))

    @cached_property
    def _lemmas(self) -> Lemmas:
        return Lemmas(self._ewt)

    @cached_property
    def _treebanks(self) -> tuple[list[Passage], list[Passage]]:
        """EWT and GUM, less any text of a dev or test set."""
        held_out = HeldOut(self._corpora)

        def kept(treebank: Sequence[Sentence]) -> list[Passage]:
            return _passages(s for s in treebank if not held_out.overlaps(s.text or ""))

        return kept(self._ewt), kept(self._lemmas.read_gum(self._corpora))

    @cached_property
    def _tokenizer(self) -> Tokenizer:
        """It cuts as EWT is cut."""
        tokenizer = Tokenizer.fit(self._ewt)
        # The treebank has "Monday's" whole, as a misspelt plural, and cuts "Its" as "It's".
        words = frozenset(word for word in tokenizer.words if not word.endswith("'s"))
        return replace(
            tokenizer, words=words, compounds=tokenizer.compounds - {"It s"}, reads_layout=True
        )

    @cached_property
    def _vectors(self) -> Path:
        if not (file := self._work / "vectors.txt").exists():
            write_vectors(file)
        return file

    def _open_teacher(self) -> Teacher:
        from models.en.rebuild.teacher import FastTeacher

        return FastTeacher(self._work / "teacher-int8.onnx")

    def _kept(self, name: str, make: Callable[[], T]) -> T:
        """A stage's result, which is made once and then read from the work folder."""
        file = self._work / f"{name}.pickle"
        if file.exists():
            result: T = pickle.loads(file.read_bytes())
            return result
        result = make()
        write_whole(file, pickle.dumps(result))
        log.info(f"made {file.name}")
        return result


def _has_model(folder: Path) -> bool:
    return (folder / "model.json").exists()


def _passages(sentences: Iterable[Sentence]) -> list[Passage]:
    """A treebank's documents, in passages of up to 20 sentences."""
    documents = (list(own) for _, own in groupby(sentences, lambda sentence: sentence.document))
    return [
        [(s.tokens, dict(s.layers or {})) for s in document[first : first + 20]]
        for document in documents
        for first in range(0, len(document), 20)
    ]
