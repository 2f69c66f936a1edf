import unicodedata

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from chaintag.data.text.tokenizer import Tokenizer
from tests.data.text.cutting import cut, fitted, seen

normalise = Tokenizer().normalise


@pytest.mark.parametrize(
    ("text", "plain"),
    [
        ("A\u030a. Lund met Zoe\u0308 in Malmo\u0308.", "Å. Lund met Zoë in Malmö."),
        (unicodedata.normalize("NFD", "서울 Việt"), "서울 Việt"),
        ("Shef\ufb01eld, see \ufb01g. 2", "Sheffield, see fig. 2"),
        ("ＩＢＭ ｶﾞｽ 𝐎𝐬𝐥𝐨 \ufefb", "IBM ガス Oslo لا"),
        ("Anne\u2011Marie of Hewlett\u2010Packard", "Anne-Marie of Hewlett-Packard"),
        ("Oslo – Bergen — or not…", "Oslo - Bergen -- or not..."),
        ("“O’Hare isn’t ‘it’,” «he» said.", "\"O'Hare isn't 'it',\" \"he\" said."),
        ("\ufeffNor\u00adway, Swe\u200bden, Fin\u200cland\u2060.", "Norway, Sweden, Finland."),
        ("To \u2066Oslo\u2069.\u200f Dr\u200e. Moe \u200e left", "To Oslo. Dr. Moe left"),
        ("New\u00a0York\u202f! I \u2764\ufe0f it", "New York ! I \u2764 it"),
    ],
)
def test_a_model_sees_typography_as_plain_text(text, plain):
    assert seen(text) == seen(plain) == cut(plain)


@pytest.mark.parametrize(
    "word", ["می\u200cروم", "क्\u200dष", "ශ්\u200dරී", "അവന്\u200d", "👩\u200d🚀", "m²", "1º", "ทำ"]
)
def test_what_carries_meaning_stays(word):
    assert seen(f"{word} x") == f"{word} x"
    assert list(normalise([word])) == [word]


def test_a_joiner_that_joins_nothing_goes():
    assert seen("\u200cتهران\u200c x") == "تهران x"


def test_a_zero_width_space_still_parts_thai_words():
    tokenizer = fitted("ตากลม ดี")
    assert cut("ตากลม", tokenizer) == "ตากลม" != cut("ตา\u200bกลม", tokenizer).replace("\u200b", "")


def test_a_token_takes_in_what_is_invisible_inside_it_and_nothing_around_it():
    assert cut("\u200eNor\u00adwa\u0301\u200e, \u00ad") == "Nor\u00adwa\u0301 ,"


def test_every_token_of_a_list_keeps_a_word():
    tokens = ["\u200b", "\u00ad\u200e", "", "<p>", "<unk>", "AT&amp;T", "New\u00a0York"]
    assert normalise(tokens) == ("\ufffd", "\ufffd", "", "<p>", "<unk>", "AT&T", "New York")


@settings(max_examples=200, deadline=None, derandomize=True)
@given(st.lists(st.text("ae \t&;<b>’ﬁ\x00\u0301\u00ad\u200dم\ud800", max_size=5)))
def test_a_word_never_depends_on_its_neighbours(tokens):
    assert list(normalise(tokens)) == [normalise([token])[0] for token in tokens]


@settings(max_examples=200, deadline=None, derandomize=True)
@given(st.lists(st.tuples(st.sampled_from([*"aBé1 .,'-\n", "Dr", "n't"]), st.integers(0, 5))))
def test_no_disguise_changes_the_words_or_the_sentences(parts):
    def disguised(part, way):
        ways = part, f"{part}\u00ad", f"\u200e{part}", f"<i>{part}</i>"
        references = "".join(f"&#{ord(character)};" for character in part)
        return (*ways, references, unicodedata.normalize("NFD", part))[way]

    assert seen("".join(disguised(*part) for part in parts)) == seen("".join(p for p, _ in parts))


@pytest.mark.parametrize("reads_layout", [False, True])
def test_many_sentences_get_the_words_that_each_would(reads_layout):
    tokenizer, letters = Tokenizer(reads_layout=reads_layout), list(map(chr, range(0x370)))
    sentences = [("Ada", f"e{letter}", letter) for letter in letters]
    sentences += [(), ("",), ("Lis-\nbon",), ("&amp;",), tuple(letters[0x100:0x130])]
    expected = [tuple(tokenizer.normalise(tokens)) for tokens in sentences]
    assert list(map(tuple, tokenizer.normalise_each(sentences))) == expected != sentences


def test_a_corpus_is_fitted_by_its_plain_spelling():
    assert cut("pág. Dez", fitted("na pa\u0301g. dez")) == "pág. Dez"


def test_a_flood_of_accents_is_sorted_in_short_runs():
    (word,) = normalise(["x" + "\u0301\u0323" * 30])
    assert word == "x" + ("\u0323" * 15 + "\u0301" * 15) * 2
