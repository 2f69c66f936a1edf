"""Numbered placeholders, and the way back."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

import chaintag
from tests.paths import STORED

TAGGER = chaintag.load(STORED, threads=1)
BITS = st.sampled_from(
    "[EMAIL_1]|[EMAIL_2]|[PER_1]|[|]|_1]|a@example.org|b@example.org|Marie Curie| |\r\n|\t|%41"
    "|\\u00e9|e\u0301|&amp;|<b>|-\nx|\ud800".split("|")
)


@given(st.lists(st.lists(BITS | st.text(max_size=4), max_size=12).map("".join), max_size=4))
def test_any_texts_come_back_from_one_key(texts):
    key = {}
    redacted = [TAGGER.redact(text, key=key) for text in texts]
    assert [chaintag.restore(text, key) for text in redacted] == texts


def test_each_distinct_text_keeps_its_number_and_a_lookalike_takes_none_from_it():
    key, options = {"[EMAIL_2]": "z@example.org"}, {"types": ["EMAIL"]}
    first = TAGGER.redact("a@example.org [EMAIL_1] z@example.org a@example.org", key=key, **options)
    assert first == "[EMAIL_3] [EMAIL_1] [EMAIL_2] [EMAIL_3]"
    assert TAGGER.redact("[EMAIL_3] a@example.org", key=key, **options) == "[EMAIL_4] [EMAIL_3]"
    assert (
        chaintag.restore("Ask [EMAIL_3], not [EMAIL_9].", key)
        == "Ask a@example.org, not [EMAIL_9]."
    )


def test_restore_refuses_what_is_no_key():
    with pytest.raises(chaintag.ChaintagError, match="a key maps"):
        chaintag.restore("a", "key.json")
