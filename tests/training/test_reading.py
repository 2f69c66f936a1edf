"""Which layer each corpus fills, and several layers of entities in one model."""

from dataclasses import replace

import pytest

import chaintag
from chaintag import ChaintagError, Sentence
from chaintag.cli.main import main
from chaintag.training.job import Job
from chaintag.training.reading import read_labelled_data
from chaintag.training.recipe import Recipe
from tests import treebank
from tests.treebank import OPTIONS, spans_of

BRIEF = OPTIONS | {"epochs": 1}


def with_shapes(sentence, name):
    """The sentence with its tags as the layer `name`, after a layer of plain tags."""
    shapes = tuple("TITLE" if token.istitle() else "OTHER" for token in sentence.tokens)
    return replace(sentence, layers={"shape": shapes, name: sentence.tags}, spans=sentence.spans)


def chunked(count):
    """Sentences whose first word is a chunk."""
    return [
        Sentence(s.tokens, ("B-NP",) + ("O",) * (len(s.tokens) - 1))
        for s in treebank.nested_sentences(count)
    ]


def levels(tagger):
    return {layer.name: layer.levels for layer in tagger.model.layers}


@pytest.fixture(scope="module")
def chunks_and_entities(tmp_path_factory):
    """A model with plain tags, flat chunks and nested entities, each learnt well."""
    folder = tmp_path_factory.mktemp("chunks_and_entities")
    corpora = [[with_shapes(s, "chunk") for s in chunked(100)], treebank.nested_sentences(100)]
    chaintag.train(corpora, column="shape,chunk,ner", out=folder, epochs=15, **OPTIONS)
    return folder


def test_fine_tuning_adds_nested_entities_beside_flat_spans(tmp_path):
    chaintag.train([with_shapes(s, "chunk") for s in chunked(30)], out=tmp_path, **BRIEF)
    corpus = [with_shapes(s, "ner") for s in treebank.nested_sentences(30)]
    tagger = chaintag.train(corpus, from_model=tmp_path, **BRIEF)
    assert levels(tagger) == {"shape": 1, "chunk": 1, "ner": 3}


def test_a_models_answers_never_replace_the_gold_entities(chunks_and_entities):
    corpus = [
        with_shapes(replace(s, spans=((0, 1, "NP"), (0, 1, "NAME"))), "names") for s in chunked(30)
    ]
    job = Job(
        recipe=Recipe.load(None, {}),
        source_model=chaintag.load(chunks_and_entities).model,
        threads=1,
        quiet=True,
    )
    train = read_labelled_data(job, corpus, corpus).train
    assert {s.layer("names").spans for s in train} == {corpus[0].spans}
    assert {s.layer("chunk").spans for s in train} == {None}
    assert any(kind == "LOC" for s in train for _, _, kind in s.layer("ner").spans)


def test_a_student_learns_flat_spans_beside_nested_entities(chunks_and_entities, tmp_path):
    text = tmp_path / "text.txt"
    text.write_text("".join(" ".join(s.tokens) + "\n" for s in treebank.nested_sentences(30)))
    command = ["distill", chunks_and_entities, text, "--out", tmp_path / "m"]
    assert main([*map(str, command), "--epochs=1", "--threads=1"]) == 0
    assert levels(chaintag.load(tmp_path / "m")) == {"shape": 1, "chunk": 1, "ner": 3}


def test_a_models_only_layer_takes_the_name_of_the_one_like_it(nested_entities_model):
    corpus = [with_shapes(s, "ner") for s in treebank.nested_sentences(30)]
    still = {"settings": {"learning_rate": 1e-9}, "epochs": 1, "threads": 1, "quiet": True}
    tagger = chaintag.train(corpus, from_model=nested_entities_model, **still)
    assert levels(tagger) == {"ner": 3, "shape": 1}
    before = chaintag.load(nested_entities_model).tag_tokens(corpus[0].tokens)
    assert spans_of(tagger.tag_tokens(corpus[0].tokens).layers["ner"]) == spans_of(before) != []


def test_corpora_of_one_column_each_take_the_names_in_order():
    entities = [replace(s, spans=None) for s in treebank.nested_sentences(30)]
    corpora = [chunked(30), entities]
    tagger = chaintag.train(corpora, dev=corpora, column="chunk,ner", **BRIEF)
    types = {layer.name: set(layer.tagset.types) for layer in tagger.model.layers}
    assert types == {"chunk": {"NP"}, "ner": {"PER", "LOC", "ORG", "FAC"}}
    assert set(tagger.info["layer_dev_scores"]) == {"chunk", "ner"}


def test_nested_corpora_that_share_one_of_several_names_say_so(capsys):
    corpora = [treebank.nested_sentences(30, seed) for seed in (0, 1)]
    chaintag.train(corpora, column="outer,inner", nested=True, **BRIEF | {"quiet": False})
    assert capsys.readouterr().err.count("fills the layer outer") == 2


@pytest.mark.parametrize("name", ["feats", "lemma"])
def test_partial_labels_among_features_and_lemmas_are_refused(name, treebank_files):
    first, *rest = chaintag.read(treebank_files[1], column=treebank.COLUMNS)
    unknown = replace(first, layers={**first.layers, name: ("?", *first.layers[name][1:])})
    with pytest.raises(ChaintagError, match=rf"conllu:\d+: the layer {name} cannot have .* \?"):
        chaintag.train([unknown, *rest], settings={"partial": True}, epochs=1, quiet=True)


def test_a_question_marks_lemma_is_no_partial_label():
    layers = {"upos": ("ADV", "?"), "lemma": ("why", "?")}
    known = {"upos": ("ADV", "PUNCT"), "lemma": ("why", "?")}
    corpus = [Sentence(("Why", "?"), each["upos"], layers=each) for each in (layers, known)] * 10
    tagger = chaintag.train(
        corpus, dev=corpus[1::2], settings={"partial": True}, epochs=1, quiet=True
    )
    assert tagger.tag_tokens(["Why", "?"]).layers["lemma"].tags[1] == "?"
