import json
import pickle
from itertools import pairwise

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from chaintag.data.read.record import align
from chaintag.data.sentence import Sentence
from chaintag.data.text.tokenizer import Tokenizer
from chaintag.errors import ChaintagError
from tests.data.text.cutting import cut, fitted
from tests.work import lines_run


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Dr. J. Smith's (well-known) plan isn’t.", "Dr. J. Smith 's ( well-known ) plan is n’t ."),
        ("The U.S.'s O'Hare and AT&T", "The U.S. 's O'Hare and AT&T"),
        ("Pay $1.234,56 or 5% at 10:30...", "Pay $ 1.234,56 or 5 % at 10:30 ..."),
        (
            "See (https://example.org/a?b=1), a.b@example.org.",
            "See ( https://example.org/a?b=1 ) , a.b@example.org .",
        ),
        ("#tag @name wow!!", "#tag @name wow !!"),
        ("hi👩🏽‍🚀🇵🇹🇯🇵e\u0301", "hi 👩🏽‍🚀 🇵🇹 🇯🇵 e\u0301"),
        ("我用iPhone。好！", "我 用 iPhone 。 | 好 ！"),
        ("नमस्ते दुनिया। ठीक", "नमस्ते दुनिया । | ठीक"),
        ('He said "Go." She went? yes. Plan B.', 'He said " Go . " | She went ? yes . | Plan B .'),
        ("A title\r\n\r\nA wrapped\nline", "A title | A wrapped line"),
        (" \u200b\n", ""),
        ("Bosch² and Oslo¹,² or ³Bergen", "Bosch ² and Oslo ¹,² or ³ Bergen"),
        ("5 km² or 10³ (m³)", "5 km² or 10³ ( m³ )"),
        ("J.Smith, B.Sc, of St.Ives", "J. Smith , B.Sc , of St. Ives"),
        ("Example.Com, ASP.NET, java.io.File", "Example.Com , ASP.NET , java.io.File"),
        ("Ann.Lee@example.org www.Example.org", "Ann.Lee@example.org www.Example.org"),
    ],
)
def test_the_defaults_suit_ordinary_text(text, expected):
    assert cut(text) == expected


@settings(max_examples=150, deadline=None, derandomize=True)
@given(
    st.lists(st.integers(0, 0x1FAFF).map(chr)).map("".join)
    | st.text("aB1 .'-\n\r!\"s@#東²\u0301\u0323\u00ad\u200d\u095b\ud800"),
    st.booleans(),
)
def test_tokens_cover_the_text_in_order_and_sentences_the_tokens(text, characters):
    offsets, sentences = Tokenizer(characters=characters).split(text)
    edges = [0, *(edge for pair in offsets for edge in pair), len(text)]
    assert edges == sorted(edges) and all(start < end for start, end in offsets)
    gaps = "".join(text[a:b] for a, b in zip(edges[::2], edges[1::2], strict=True))
    assert all(c.isspace() or not c.isprintable() for c in gaps)
    assert [at for start, end in sentences for at in range(start, end)] == list(range(len(offsets)))
    assert all(a[0] < b[0] for a, b in pairwise(sentences))


@pytest.mark.parametrize(
    ("corpus", "text", "expected"),
    [
        ("a well - known man", "far-off", "far - off"),
        ("I don't think it's so", "can't he's", "can't he's"),
        ("l' eau est -il", "L’ami a-t-il", "L’ ami a-t -il"),
        ("vgl. das hier :-)", "vgl. Abb :-)", "vgl. Abb :-)"),
        ("am 3. Mai und 12. Juni", "der 9. Tag", "der 9. Tag"),
        ("US$ 5 R$ 6 C$ 7", "A$8", "A$ 8"),
        ("北 京 2 0 0 8 年", "在2024年OK", "在 2 0 2 4 年 O K"),
        ("北京 大学 很 大", "我在北京大学", "我 在 北京 大学"),
        ("# tag and # other", "#new", "# new"),
    ],
)
def test_fitting_follows_the_corpus(corpus, text, expected):
    assert cut(text) != expected
    assert cut(text, fitted(corpus)) == expected


def test_raw_text_shows_cuts_that_no_mark_does():
    tokens, text = ("I", "can", "not", "-", "ever"), "I cannot - ever"
    tokenizer = Tokenizer.fit([Sentence(tokens, None, align(tokens, text), text=text)] * 9)
    assert cut("We cannot, far-off", tokenizer) == "We can not , far-off"


def test_a_tokenizer_survives_json_and_pickling_and_damage_is_refused():
    tokenizer = fitted("l' eau vgl. das")
    tokenizer.split("l'eau")
    stored = json.loads(json.dumps(tokenizer.as_json()))
    assert Tokenizer.from_json(stored) == pickle.loads(pickle.dumps(tokenizer)) == tokenizer
    for damaged in {}, stored | {"words": [1]}, stored | {"ordinals": "no"}:
        with pytest.raises(ChaintagError, match="tokenizer"):
            Tokenizer.from_json(damaged)


def test_a_very_long_token_stays_whole():
    assert Tokenizer().split("é" * 10_000 + ".") == ([(0, 10_000), (10_000, 10_001)], [(0, 2)])


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("--a!?!\ufe0f", "-- a ! ? !\ufe0f"),
        ("---\u0301", "- - -\u0301"),
        ("\u0600***", "\u0600* **"),
        ("www.a.b/==\ufe0f", "www.a.b/==\ufe0f"),
    ],
)
def test_a_run_of_marks_falls_apart_only_before_a_combining_character(text, expected):
    assert cut(text) == expected


@pytest.mark.parametrize(
    "unit",
    [
        *("!", "a.", "a-", "1,", "n't", "Dr. ", ". A", "\n\n", "中", "a@", "Ab.", "a²", ".[1]"),
        *("<b>a", "<a ", "&amp;", "a\u00ad", "\u0301\u0323", "A b\n", "Plan B. The ", "。"),
    ],
)
def test_the_loops_of_splitting_and_fitting_do_linear_work(unit):
    def work(count):
        text = unit * count + "\ufe0f"
        sentences = [Sentence((text, *text))]
        return lines_run(Tokenizer().split, text), lines_run(Tokenizer.fit, sentences)

    for few, many in zip(work(100), work(400), strict=True):
        assert many < 4.2 * few


def test_single_quotes_do_not_stop_a_corpus_from_teaching_its_negation():
    quotes = "they call it ' art ' here"
    assert cut("I didn't, can’t", fitted(quotes, "I do n't go")) == "I did n't , ca n’t"
    assert cut("I didn't", fitted(quotes, "I don ' t go")) == "I didn ' t"
