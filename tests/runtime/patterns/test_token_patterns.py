"""Token patterns match as spaCy's Matcher does."""

import random

import pytest

from chaintag import ChaintagError
from chaintag.data.sentence import spaced
from chaintag.runtime.patterns.matching import Matcher
from chaintag.runtime.patterns.token_patterns import MOST_TOKENS, token_pattern
from chaintag.runtime.patterns.word_attributes import WORD_ATTRIBUTES

WORDS = (
    "a b B mg Mg McDonald's 5 -1,000.5 1/2 3rd 12x ten Twentieth ninth tenths $ € ( ] \" ... é 語 "
    "ir@example.org @ida www.example.org https://example.org/a example.com e.g. U.S. ABCDEFG1234567"
).split()
TOKENS = [
    *({"ORTH": "a"}, {"LOWER": "b"}, {"lower": {"IN": ["a", "mg"]}}, {"TEXT": {"NOT_IN": ["b"]}}),
    *({"TEXT": {"REGEX": "^[Mm]"}}, {"LOWER": {"REGEX": {"IN": ["g$", "^a"]}}}, {"SHAPE": "d"}),
    *({"LIKE_NUM": True}, {"IS_ALPHA": True, "IS_LOWER": False}, {"LENGTH": {">": 1, "<=": 2}}, {}),
]
OPERATORS = [None, None, None, "!", "?", "+", "*", "{2}", "{1,3}", "{2,}", "{,2}"]


@pytest.fixture(scope="module")
def spacy():
    return pytest.importorskip("spacy")


@pytest.fixture(scope="module")
def vocab(spacy):
    return spacy.blank("en").vocab


def find(patterns, words):
    text, offsets = spaced(words)
    matcher = Matcher([token_pattern(kind, tokens, "a.jsonl:1") for kind, tokens in patterns])
    return [(text[a:b], kind) for a, b, kind in matcher.find(text, offsets, [], may_cut=False)]


@pytest.mark.parametrize("attribute", sorted(WORD_ATTRIBUTES))
def test_a_words_attributes_are_spacys(spacy, vocab, attribute):
    for token in spacy.tokens.Doc(vocab, WORDS):
        name = attribute.lower()
        theirs = getattr(token, f"{name}_", getattr(token, name, len(token)))
        assert WORD_ATTRIBUTES[attribute](token.text) == theirs, token


def test_the_matches_are_those_of_spacys_matcher(spacy, vocab):
    chance = random.Random(0)
    for _ in range(500):
        words = chance.choices(WORDS[:7], k=8)
        tokens = [
            chance.choice(TOKENS) | ({"OP": op} if op else {})
            for op in chance.choices(OPERATORS, k=chance.randint(1, 3))
        ]
        theirs = spacy.matcher.Matcher(vocab)
        theirs.add("X", [tokens])
        expected = {(a, b) for _, a, b in theirs(spacy.tokens.Doc(vocab, words)) if a < b}
        ours = token_pattern("X", tokens, "a.jsonl:1").matches(
            lambda name, words=words: list(map(WORD_ATTRIBUTES[name], words)), len(words)
        )
        assert {(start, end) for start, ends in ours for end in ends} == expected, (tokens, words)


def test_a_match_that_loses_its_end_to_a_longer_one_keeps_the_rest():
    patterns = [
        ("A", [{"ORTH": "a", "OP": "+"}]),
        ("B", [{"ORTH": "a"}, {"LOWER": "b", "OP": "+"}]),
    ]
    assert find(patterns, list("aaabBbb")) == [("a a", "A"), ("a b B b b", "B")]


def test_a_long_run_is_cut_into_matches_of_the_most_tokens():
    found = find([("A", [{"OP": "*"}, {"IS_ALPHA": True, "OP": "+"}])], ["a"] * 50 * MOST_TOKENS)
    assert found == [(" ".join("a" * MOST_TOKENS), "A")] * 50


def test_no_match_crosses_an_empty_line():
    matcher = Matcher([token_pattern("N", [{"LIKE_NUM": True, "OP": "+"}], "a.jsonl:1")])
    spans = matcher.find("1\n2\n\n3", [(0, 1), (2, 3), (5, 6)], [], may_cut=True)
    assert spans == [(0, 3, "N"), (5, 6, "N")]


@pytest.mark.parametrize(
    ("token", "message"),
    [
        ({"DEP": "nsubj"}, "the attributes are ORTH, .*DEP"),
        ({"IS_DIGIT": "true"}, "IS_DIGIT takes true or false"),
        ({"LOWER": {"FUZZY": "a"}}, "LOWER takes a string, IN"),
        ({"LOWER": {"IN": "abc"}}, "LOWER takes a string, IN"),
        ({"TEXT": {"REGEX": "("}}, "this is no regular expression"),
        ({"OP": "{3,2}"}, "OP must be"),
        ("acme", "expected attributes"),
    ],
)
def test_what_cannot_be_matched_is_refused_by_line(token, message):
    with pytest.raises(ChaintagError, match=rf"a\.jsonl:7: {message}"):
        token_pattern("X", [token], "a.jsonl:7")
