"""Embeddings of subwords in the recurrent family, from a pretrained table to a stored model."""

import json

import numpy as np
import pytest

import chaintag
from chaintag import ChaintagError
from chaintag.kernels.strings import Strings, StringTable
from chaintag.runtime.recurrent.weights import SUBWORD_TABLE
from chaintag.runtime.subwords import subword_texts
from chaintag.training.vectors import open_subwords

SIZES = {"depth": 2, "subword_size": 8, "noise_by_word": True}


@pytest.fixture(scope="module")
def folder(train, train_set, encoder, tmp_path_factory):
    out = tmp_path_factory.mktemp("subwords")
    train(train_set[:60], settings=SIZES | {"subwords": encoder}, epochs=2, out=out)
    return out


@pytest.mark.native
def test_a_word_is_cut_into_the_longest_subwords_that_fit():
    known = [" ", " un", " unb", "believ", "el", "iev", "able", "a", " é"]
    words = ["unbelievable", "able", "éxa", "", "a" * 1000]
    rows, bounds = StringTable(known).cut(Strings.of(words))
    assert [[["?", *known][row] for row in own] for own in np.split(rows, bounds[1:-1])] == [
        [" unb", "el", "iev", "able"],
        [" ", "able"],
        [" é", "?", "a"],
        [" "],
        [" ", *"a" * 15],
    ]


@pytest.mark.parametrize(
    ("splitter", "model"),
    [
        ("ByteLevel", {"vocab": {"<s>": 0, "s": 2, "ĠcafÃ©": 1, "Ã": 3}}),
        ("Bert", {"vocab": {"<s>": 0, "café": 1, "##s": 2}, "continuing_subword_prefix": "##"}),
        ("Metaspace", {"vocab": [["<s>", 0], ["▁café", -1], ["s", -2]]}),
    ],
)
def test_each_kind_of_tokenizer_gives_its_subwords_as_plain_text(splitter, model):
    added = [{"id": 0, "special": True}]
    parts = {"model": model, "pre_tokenizer": {"type": splitter}, "added_tokens": added}
    assert list(subword_texts(json.dumps(parts).encode()).items()) == [(" café", 1), ("s", 2)]


@pytest.mark.parametrize("objective", ["likelihood", "softmax-margin"], ids=["native", "pytorch"])
def test_the_rows_that_training_meets_are_tuned_and_the_others_kept(
    train, train_set, encoder, objective
):
    known, start = open_subwords(str(encoder), 8)
    settings = SIZES | {"subwords": encoder, "objective": objective}
    settings |= {"lower_case": 0, "upper_case": 0}
    tuned = train(train_set[:9], settings=settings, epochs=2).model.weights[SUBWORD_TABLE]
    met, _ = StringTable(known).cut(Strings.of([t for s in train_set[:9] for t in s.tokens]))
    assert set(np.flatnonzero(abs(tuned - start).max(1) > 1e-5)) == set(met)


def test_fine_tuning_needs_only_the_model(train, train_set, folder, monkeypatch):
    monkeypatch.delattr("chaintag.training.vectors._subwords_of_encoder")
    known, table = open_subwords(str(folder), 8)
    for options in ({"from_model": folder}, {"settings": SIZES | {"subwords": folder}}):
        tuned = train(train_set[60:70], epochs=1, **options).model
        assert tuned.vocabularies["subwords"] == known
        assert 0 < abs(tuned.weights[SUBWORD_TABLE] - table).max() < 0.05


def test_subwords_that_cannot_be_had_are_refused(train_set, folder, model):
    with pytest.raises(ChaintagError, match="set subword_size to 8"):
        chaintag.train(train_set[:9], settings={"subwords": folder}, quiet=True)
    with pytest.raises(ChaintagError, match="has no subwords"):
        chaintag.train(train_set[:9], settings={"subwords": model}, quiet=True)
