import pickle
import unicodedata

import pytest

from chaintag.data.read.record import align
from chaintag.data.sentence import Multiword, Sentence
from chaintag.data.text.tokenizer import Tokenizer
from chaintag.runtime.tokenized_input import tokenize_input

STEMS = ("büyük", "küçük", "açık", "soğuk", "sıcak", "uzak", "yakın", "derin", "temiz", "zengin")


def sentence(written):
    """From tokens such as "del=de+el" or "do+n't". After a ~ there is no space."""
    tokens, multiwords, text = [], [], ""
    for token in written.split():
        form, _, words = token.rstrip("~").rpartition("=")
        form, words = form or words.replace("+", ""), words.split("+")
        if len(words) > 1:
            multiwords.append(Multiword(len(tokens), len(tokens) + len(words), form))
        tokens += words
        text += form + " " * (not token.endswith("~"))
    tags = ("X",) * len(tokens)
    layered = {"layers": {"upos": tags}, "multiwords": tuple(multiwords)}
    return Sentence(tuple(tokens), tags, align(tokens, text), text=text, **layered)


CORPUS = [
    *(sentence(f"ev {stem}+tur ve+{stem}") for stem in STEMS),
    *map(sentence, ["tur kultur kedi", "vino del=de+el mar", "the girls+' and boys+' toys"] * 2),
    *(sentence(f"{word}+'s dog is+n't '~ out~ '") for word in ("Ada", "Bo", "Cy")),
]


@pytest.fixture(scope="module")
def tokenizer():
    return Tokenizer.fit(CORPUS)


def split(tokenizer, text):
    words = tokenizer.split_words(text)
    return " ".join(words.tokens), [multiword.form for multiword in words.multiwords]


@pytest.mark.parametrize(
    ("text", "words", "forms"),
    [
        ("del mar", "de el mar", ["del"]),
        ("Del mar, DEL MAR", "De el mar , DE EL MAR", ["Del", "DEL"]),
        ("Çabuktur", "Çabuk tur", ["Çabuktur"]),
        ("vemavi", "ve mavi", ["vemavi"]),
        ("tur kultur model", "tur kultur model", []),
        ("Eve’s cats' 'go'", "Eve ’s cats ' ' go '", ["Eve’s", "cats'"]),
        ("http://a.org/çabuktur", "http://a.org/çabuktur", []),
        ("", "", []),
    ],
)
def test_known_tokens_and_reliable_affixes_are_split(tokenizer, text, words, forms):
    assert split(tokenizer, text) == (words, forms)


def test_words_have_their_own_offsets_only_where_they_spell_the_token(tokenizer):
    words = tokenizer.split_words("Çabuktur del. Mar del")
    assert words.offsets == [(0, 5), (5, 8), (9, 12), (9, 12), (12, 13), (14, 17), *[(18, 21)] * 2]
    assert words.sentences == [(0, 5), (5, 8)]


def test_decomposed_accents_and_markup_change_no_word(tokenizer):
    for text in unicodedata.normalize("NFD", "küçüktur"), "kü<b>çük</b>tur", "küçük\xadtur":
        assert split(tokenizer, text) == ("küçük tur", [text])


def test_a_corpus_with_one_column_teaches_them_too(tokenizer):
    assert Tokenizer.fit(each.layer(next(iter(each.layers))) for each in CORPUS) == tokenizer


def test_the_rules_survive_storing_and_pickling(tokenizer):
    tokenizer.split_words("del")
    assert Tokenizer.from_json(tokenizer.as_json()) == tokenizer
    assert split(pickle.loads(pickle.dumps(tokenizer)), "del") == ("de el", ["del"])


def test_a_forced_span_covers_the_words_of_its_tokens(tokenizer):
    text = "Vino del mar. Del Ada's"
    given = tokenize_input(text, [(5, 12, "LOC"), (18, 21, "PER")], tokenizer)
    assert [each.spans for each in given.forced] == [[(1, 4, "LOC")], [(2, 3, "PER")]]
    assert [multiword.form for multiword in given.multiwords] == ["del", "Del", "Ada's"]
