from dataclasses import replace

import pytest

from chaintag.data.sentence import Sentence
from chaintag.data.text.tokenizer import Tokenizer

PLAIN = Tokenizer(joins=Tokenizer().joins - {"a-a"})
LAID_OUT = replace(PLAIN, reads_layout=True)


def sentences(text, tokenizer=LAID_OUT):
    offsets, bounds = tokenizer.split(text)
    return [[text[a:b] for a, b in offsets[first:end]] for first, end in bounds]


def words(text):
    return [word for sentence in sentences(text) for word in LAID_OUT.normalise(sentence)]


def test_a_tab_ends_a_sentence_but_not_after_a_label_or_as_an_indent():
    assert sentences("Ida Roth \t\tOslo\tJ.\t4") == [["Ida", "Roth"], ["Oslo"], ["J", "."], ["4"]]
    assert sentences("Name:\tIda") == [["Name", ":", "Ida"]]
    assert sentences("She went to\n\tthe shop") == [["She", "went", "to", "the", "shop"]]


@pytest.mark.parametrize("gap", ["-\n", "-\r\n", "- \n  ", "\u00ad\n", "\u2010\n"])
def test_a_word_hyphenated_over_a_line_is_one_token(gap):
    assert sentences(f"to Nor{gap}way now") == [["to", f"Nor{gap}way", "now"]]
    assert words(f"to Nor{gap}way or SWE{gap}DEN") == ["to", "Norway", "or", "SWEDEN"]


@pytest.mark.parametrize(
    "text", ["well-\nknown", "pre-\nand post", "Roth-\nLang", "son-in-\nlaw", "state-\nof-the-art"]
)
def test_a_hyphen_that_belongs_to_the_text_stays(text):
    assert sentences(text) == sentences(text, PLAIN)


@pytest.mark.parametrize(
    "link",
    [
        "example.com/a/b-c?d=1&e=2",
        "my-shop.example.co.uk",
        "example.net:8080/",
        "https://example.com/wiki/Mercury_(planet)",
        "https://example.com/a_(b)_c",
    ],
)
@pytest.mark.parametrize(("before", "after"), [("", ""), ("(", ")"), ("", "."), ("", ",")])
def test_a_link_is_one_token_without_the_marks_around_it(link, before, after):
    assert words(f"See {before}{link}{after}") == [w for w in ("See", before, link, after) if w]


def test_what_only_looks_like_a_link_is_cut_as_before():
    text = "Node.js/React and/or 5 mg/kg, .com firms, ida@example.com's"
    assert sentences(text) == sentences(text, PLAIN)


def test_a_nickname_in_angle_brackets_is_no_tag():
    assert words("<Ruby> hello") == ["<", "Ruby", ">", "hello"]
    assert words("<Ruby> hello</Ruby><Br>") == ["hello"]


def test_the_setting_is_off_in_a_stored_tokeniser_that_lacks_it():
    assert Tokenizer.from_json(LAID_OUT.as_json()) == LAID_OUT
    stored = {key: value for key, value in LAID_OUT.as_json().items() if key != "reads_layout"}
    assert sentences("Oslo\tBergen", Tokenizer.from_json(stored)) == [["Oslo", "Bergen"]]


def test_a_fitted_tokeniser_keeps_no_private_string():
    tokens = ("Write", "to", "mailto:ida@example.com", "or", "(555)010-4477", ":-))")
    words = Tokenizer.fit([Sentence(tokens)] * 2 + [Sentence(("a", ":", "b", "(", ")"))]).words
    assert words & set(tokens) == {":-))"}
