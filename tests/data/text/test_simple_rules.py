import json
import random
import zlib

from chaintag.data.sentence import Sentence
from chaintag.data.text.tokenizer import Tokenizer
from tests.data.text.cutting import corpus, cut, seen

PARTS = [
    *"aB1 .'-\n!?\"s@#東²’。\t\u0301\u00ad\u200b\xa0\u2029",
    "Gov.",
    "n't",
    "<b>",
    "&amp;",
    " Ida ",
]


def test_random_texts_are_fitted_and_cut_as_the_first_release_did():
    rng = random.Random(0)
    texts = ["".join(rng.choices(PARTS, k=20)) for _ in range(2000)]
    fitted = Tokenizer.fit([Sentence(tuple(text.split())) for text in texts], simple=True)
    default = Tokenizer.simple_default()
    answers = [
        dict(list(fitted.as_json().items())[:6]),
        [(default.split(text), fitted.split(text)) for text in texts],
    ]
    # The checksum is of the answers of commit b2b7e7e.
    assert zlib.crc32(json.dumps(answers).encode()) == 1307014544


def test_it_normalises_nothing_but_takes_a_users_options():
    tokenizer = Tokenizer.simple_default().adjusted(abbreviations=["Anx."])
    assert seen("Anx. A: Nor\u00adway. <b>", tokenizer) == "Anx. A : Nor\u00adway . | < b >"
    assert cut("Go. Now", tokenizer.adjusted(split_sentences=False)) == "Go . Now"


def test_a_stored_tokenizer_keeps_its_kind_of_rules():
    for tokenizer in Tokenizer(), Tokenizer.simple_default():
        assert Tokenizer.from_json(tokenizer.as_json()) == tokenizer


def test_a_new_tokenizer_adopts_the_conventions_of_an_old_one():
    old = Tokenizer.fit(corpus("a well - known man , vgl. Gov .") * 9, simple=True)
    assert seen("Gov. Moe, vgl. Far\u2011Off", Tokenizer.adopting(old)) == (
        "Gov. Moe , vgl. Far - Off"
    )
