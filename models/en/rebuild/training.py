"""The stages that train: the students that choose what to label, and the model itself."""

from dataclasses import replace
from pathlib import Path

import chaintag
from chaintag.data.sentence import Sentence
from chaintag.data.text.tokenizer import Tokenizer
from models.en.rebuild.augmenting import augmented
from models.en.rebuild.corpus import Corpus, read_labels
from models.en.rebuild.held_out import HeldOut

RECIPE = Path(__file__).with_name("en.toml")
TREEBANK_LAYERS = ("upos", "feats", "lemma")
_TREEBANK_COPIES = 3
# A student only has to know what is hard.
_STUDENT = {"epochs": 4, "batch_tokens": 400, "hidden_size": 96}


def train_student(corpora: Path, work: Path, vectors: Path, threads: int | None) -> chaintag.Tagger:
    """Trains a small model of entities on the labels so far."""
    labelled = _entities(work, _treebank(corpora, "train"))
    return chaintag.train(
        labelled.train, dev=labelled.dev, vectors=vectors, settings=_STUDENT, threads=threads
    )


def train_model(corpora: Path, work: Path, vectors: Path, out: Path, threads: int | None) -> None:
    """Trains all the layers: entities from the teacher, and the others from the treebank."""
    treebank, held_out = _treebank(corpora, "train"), HeldOut(corpora)
    labelled = _entities(work, treebank)
    treebank = [sentence for sentence in treebank if not held_out.overlaps(sentence.text or "")]
    dev = _treebank(corpora, "dev")
    upos = chaintag.train(
        _first_layer(treebank),
        dev=_first_layer(dev),
        out=work / "upos",
        vectors=vectors,
        threads=threads,
        resume=True,
    )
    chaintag.train(
        [_with_upos([*labelled.train, *augmented(labelled.train)], upos), _repeated(treebank)],
        dev=[labelled.dev, dev],
        column=["entities", *TREEBANK_LAYERS],
        out=out,
        recipe=RECIPE,
        vectors=vectors,
        threads=threads,
        resume=True,
    )


def _first_layer(sentences: list[Sentence]) -> list[Sentence]:
    return [Sentence(each.tokens, each.tags, document=each.document) for each in sentences]


def _with_upos(sentences: list[Sentence], tagger: chaintag.Tagger) -> list[Sentence]:
    """The sentences with a model's parts of speech. The treebank alone is too small a share."""
    return [
        replace(sentence, layers={"entities": sentence.tags, "upos": record.tags})
        for sentence, record in zip(sentences, tagger.stream(sentences), strict=True)
    ]


def _repeated(treebank: list[Sentence]) -> list[Sentence]:
    """Copies of the treebank, each in documents of its own."""
    documents = 1 + max(sentence.document or 0 for sentence in treebank)
    return [
        replace(sentence, document=copy * documents + (sentence.document or 0))
        for copy in range(_TREEBANK_COPIES)
        for sentence in treebank
    ]


def _treebank(corpora: Path, part: str) -> list[Sentence]:
    """EWT without its multiword tokens: in "Google's", the name should have its own offsets."""
    sentences = chaintag.read(corpora / f"ud-english-ewt/{part}.conllu", column=TREEBANK_LAYERS)
    return [replace(sentence, multiwords=()) for sentence in sentences]


def _entities(work: Path, treebank: list[Sentence]) -> Corpus:
    """The teacher's labels, on tokens that are cut as the treebank's are."""
    tokenizer = Tokenizer.fit(treebank)
    # The treebank has "Monday's" whole, as a misspelt plural.
    words = frozenset(word for word in tokenizer.words if not word.endswith("'s"))
    return read_labels(sorted(work.glob("labels/[0-9]*.jsonl")), replace(tokenizer, words=words))
