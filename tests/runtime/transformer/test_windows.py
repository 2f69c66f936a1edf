import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from tokenizers import Tokenizer, models, pre_tokenizers, processors

from chaintag.runtime.passages import number_passages
from chaintag.runtime.subwords import Subwords
from chaintag.runtime.transformer.backend import encode_words
from chaintag.runtime.transformer.windows import Passages

words = st.text("abc", min_size=1, max_size=9)
sentences = st.lists(st.lists(words, min_size=1, max_size=12), min_size=1, max_size=5)


@pytest.fixture(scope="module")
def subwords():
    """As RoBERTa's: a space before a word is part of its first subword."""
    names = ["<s>", "</s>", "<unk>", "Ġ", *"abc<>/s", "Ġa", "Ġb", "Ġc"]
    vocabulary = {name: number for number, name in enumerate(names)}
    tokenizer = Tokenizer(models.BPE(vocabulary, [("Ġ", letter) for letter in "abc"]))
    tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    tokenizer.post_processor = processors.RobertaProcessing(("</s>", 1), ("<s>", 0))
    tokenizer.add_special_tokens(["<s>", "</s>"])
    return Subwords(tokenizer.to_str().encode())


def test_a_word_has_its_prefix_space_and_a_special_tokens_name_stays_text(subwords):
    assert subwords.split(["ab"])[0].tolist() == [11, 5]
    assert not {0, 1} & set(subwords.split(["<s>", "</s>"])[0].tolist())


def test_a_unigram_model_finds_no_special_token_either():
    tokenizer = Tokenizer(models.Unigram([("<unk>", 0), ("</s>", 0), ("a", -1), (" ", -1)], 0))
    tokenizer.add_special_tokens(["<unk>", "</s>"])
    assert Subwords(tokenizer.to_str().encode()).split(["a</s>"])[0].tolist() == [3, 2, 0]


def test_a_word_that_yields_no_subword_gets_the_unknown_one(encoder):
    subwords = Subwords((encoder / "tokenizer.json").read_bytes())
    pieces, sizes = subwords.split(["\u200b", "", "\ud800"])
    assert sizes.tolist() == [1, 1, 1] and pieces[:2].tolist() == [1, 1]


@given(sentences, st.integers(8, 20), st.booleans())
def test_each_word_is_read_at_its_first_subword_whatever_the_windows(
    subwords, batch, window, joined
):
    passages = Passages(batch, [0] * len(batch) * joined, subwords, window)
    windows = passages.batch(np.arange(len(batch)))
    assert windows.subwords.lengths.max() <= window
    for start, length in zip(windows.subwords.starts, windows.subwords.lengths, strict=True):
        assert windows.subwords.values[[start, start + length - 1]].tolist() == [0, 1]
    states = encode_words(windows, lambda ids, _: ids[..., None].astype(np.float32), 1)
    assert states[:, 0].tolist() == [11 + "abc".index(w[0]) for sentence in batch for w in sentence]


def test_a_word_is_read_in_the_window_where_it_is_furthest_from_an_edge(subwords):
    windows = Passages([["a"] * 100], [], subwords, 18).batch(np.arange(1))
    places = (windows.firsts % 18 - 1)[2:-2]
    assert places.min() >= 2 and places.max() <= 13


def test_only_neighbours_of_one_document_share_a_passage():
    assert number_passages(["a", "a", None, None, "a", "b"]) == [0, 0, 1, 2, 3, 4]
