"""The stages that train: a tagger of parts of speech, the model, and its last short training."""

import gc
from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path
from random import Random

import chaintag
from chaintag.data.sentence import Sentence
from chaintag.data.text.tokenizer import Tokenizer
from chaintag.training.job import Job
from chaintag.training.planning import make_plan
from chaintag.training.reading import read_labelled_data
from chaintag.training.recipe import Recipe
from chaintag.training.steps import carry_out, claimed_folder
from models.en.rebuild.corpus import Passage, Row
from models.en.rebuild.morphology import TREEBANK_LAYERS, Lemmas

RECIPE = Path(__file__).with_name("en.toml")
LAYERS = ("entities", *TREEBANK_LAYERS, "addresses")
_TAGGER = {"epochs": 6, "batch_tokens": 600, "depth": 2, "lower_case": 0.1, "upper_case": 0.02}
_EXAMPLES_OF_A_FORM = 2
_LAST_STAGE = {"epochs": 1, "batch_tokens": 2400, "learning_rate": 0.001, "average": 0.3}


def train_tagger(
    treebanks: Sequence[Passage],
    dev: Sequence[Passage],
    vectors: Path,
    out: Path,
    threads: int | None,
) -> chaintag.Tagger:
    """Trains a tagger of parts of speech, whose answers the model then learns on other text."""
    train, dev = (
        [Sentence(tokens, layers["upos"]) for passage in part for tokens, layers in passage]
        for part in (treebanks, dev)
    )
    return chaintag.train(
        train, dev=dev, out=out, vectors=vectors, settings=_TAGGER, threads=threads, resume=True
    )


def add_morphology(
    passages: Sequence[Passage],
    tagger: chaintag.Tagger,
    lemmas: Lemmas,
    share: float,
    *,
    with_upos: bool,
) -> None:
    """Gives a share of the sentences the lemmas that follow from the tagger's parts of speech.

    So do the first few that have each inflected form. The treebanks alone are too small.
    """
    random, wanted, found = Random(0), lemmas.inflected_forms(), Counter[str]()
    chosen: list[Row] = []
    for row in (row for passage in passages for row in passage):
        if (forms := wanted.intersection(row[0])) or random.random() < share:
            chosen.append(row)
            found.update(forms)
            wanted -= {form for form in forms if found[form] == _EXAMPLES_OF_A_FORM}
    for (tokens, layers), record in zip(chosen, tagger.stream(t for t, _ in chosen), strict=True):
        if with_upos:
            layers["upos"] = record.tags
        layers["lemma"] = tuple(
            lemmas.of(word, upos, in_name=entity != "O")
            for word, upos, entity in zip(tokens, record.tags, layers["entities"], strict=True)
        )


def train_model(
    train: Iterable[Passage],
    dev: Iterable[Passage],
    tokenizer: Tokenizer,
    vectors: Path,
    out: Path,
    threads: int | None,
) -> None:
    """Trains all the layers. The tokeniser is given, since the corpus was cut by it."""
    job = Job(
        recipe=Recipe.load(RECIPE, {}),
        out=out,
        vectors=vectors,
        threads=threads,
        resume=True,
        reading={"column": LAYERS},
    )
    gc.disable()  # It would go through millions of sentences again and again, and free none.
    with claimed_folder(job):
        data = read_labelled_data(job, corpora_of(train), corpora_of(dev))
        plan = make_plan(job, data, tokenizer)
        gc.freeze()
        gc.enable()
        carry_out(plan)


def train_last_stage(
    train: Iterable[Passage], dev: Iterable[Passage], start: Path, out: Path, threads: int | None
) -> None:
    """Goes on training gently, and calibrates."""
    chaintag.train(
        corpora_of(train),
        dev=corpora_of(dev),
        column=LAYERS,
        from_model=start,
        out=out,
        settings=_LAST_STAGE,
        threads=threads,
        resume=True,
    )


def corpora_of(passages: Iterable[Passage]) -> list[list[Sentence]]:
    """The sentences with entities, and those of the treebanks. A passage is a document."""
    corpora: list[list[Sentence]] = [[], []]
    for number, passage in enumerate(passages):
        for tokens, layers in passage:
            corpus = corpora["entities" not in layers]
            corpus.append(Sentence(tokens, layers=layers, document=number))
    return corpora
