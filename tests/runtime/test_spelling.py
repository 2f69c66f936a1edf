import re

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from chaintag.data.text.vectors import Vectors
from chaintag.kernels.strings import Strings, StringTable
from chaintag.runtime.spelling import Spellings, index_of

words = st.lists(st.text("aaaaBİ7-\0東\ud800", max_size=9), max_size=30)


def test_shapes_suit_any_script():
    found = (
        Spellings(["McDonald's", "1999-2000", "ÉCOLES", "NATO", "東京"]).values("shape").unpacked()
    )
    assert found == ["XxXxxxx'x", "dddd-dddd", "XXXX", "XXXX", "xx"]


@given(words)
def test_a_words_features_are_its_own_whatever_its_neighbours(words):
    spellings, lowered = Spellings(words), [word.lower().replace("7", "0") for word in words]
    classes = [word.translate(str.maketrans("aBİ7東", "xXXdx")) for word in words]
    assert spellings.values("word").unpacked() == lowered
    assert spellings.values("prefix2").unpacked() == [word[:2] for word in lowered]
    assert spellings.values("suffix3").unpacked() == [word[-3:] for word in lowered]
    assert spellings.values("shape").unpacked() == [
        re.sub(r"((.)\2{3})\2+", r"\1", c) for c in classes
    ]


@given(words, words)
def test_a_string_table_finds_what_a_list_does(isa, keys, others):
    found = StringTable(keys).find(Strings.of(keys + others)).tolist()
    assert found == [keys.index(word) if word in keys else -1 for word in keys + others]


def test_a_word_falls_back_on_its_other_cases_and_then_on_zeros():
    vectors = Vectors(["us", "US", "Oslo", "us"], np.array([[1], [2], [3], [4]], np.float16))
    found = index_of(vectors).lookup(Spellings(["US", "Us", "OSLO", "Bergen"]))
    assert found[:, 0].tolist() == [2, 1, 3, 0]
