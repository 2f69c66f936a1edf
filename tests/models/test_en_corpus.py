"""The repairs of the teacher's labels, and the generated text."""

import re
from collections import defaultdict
from random import Random

import pytest

from chaintag.data.text.tokenizer import Tokenizer
from models.en.rebuild.corpus import Corpus
from models.en.rebuild.generating.grammar import Grammar
from models.en.rebuild.generating.marked import marked, unmarked
from models.en.rebuild.generating.swapping import as_headline, with_other_values
from models.en.rebuild.names import collect_names
from models.en.rebuild.repairs import repaired

WORDS = {"noun": ["kettle"], "verb": ["mend"], "adjective": ["blue"]}
SENTENCES = {"real_sentence": ["It rained in «GPE Oslo»."], "real_remark": ["no idea"]}


@pytest.fixture(scope="module")
def grammar():
    names = {name: ["Ida Roth"] for name in collect_names([])}
    return Grammar(names | WORDS | SENTENCES, Random(0))


@pytest.mark.parametrize(
    ("taught", "wanted"),
    [
        ("for US$«MONEY 5» million", "for «MONEY US$5 million»"),
        ("for £«CARDINAL 20», or «CARDINAL 30»", "for «MONEY £20», or «CARDINAL 30»"),
        ("«PERSON Dr. Ida Roth's» car", "Dr. «PERSON Ida Roth»'s car"),
        ("«PERSON Ida Roth @iroth» and @«PERSON ida»", "«PERSON Ida Roth» @iroth and @ida"),
        ("in «GPE the United States'» view", "in the «GPE United States»' view"),
        ("«ORG The Red Cross» in «GPE The Hague»", "The «ORG Red Cross» in «GPE The Hague»"),
        ("«ORG Moody's» and «ORG Fiat's»", "«ORG Moody's» and «ORG Fiat»'s"),
        ("«PERSON Ida\tOslo» «ORG **Fiat»**", "«PERSON Ida»\tOslo **«ORG Fiat»**"),
        ("«CARDINAL 3/4/2001» «DATE 9:05 PM»", "«DATE 3/4/2001» «TIME 9:05 PM»"),
        ("on «CARDINAL 555»-010-4477", "on 555-010-4477"),
        ("«ORG Opel», «PERSON Opel», «ORG Opel»", "«ORG Opel», «ORG Opel», «ORG Opel»"),
        ("«ORG Leeds», «GPE Leeds», «ORG Leeds»", "«ORG Leeds», «GPE Leeds», «ORG Leeds»"),
    ],
)
def test_the_teachers_entities_are_repaired(taught, wanted):
    text, spans = unmarked(taught)
    assert marked(text, repaired(text, spans, {"Moody's"})) == wanted


def test_a_name_keeps_a_possessive_that_it_mostly_has():
    text = "«ORG Moody's» «ORG Fiat's» «ORG Fiat» " * 3
    assert collect_names([unmarked(text)])["possessive"] == ["Moody's"]


def test_generated_documents_have_no_notation_left_and_no_empty_entity(grammar):
    found = defaultdict(set)
    for _ in range(1500):
        text, spans = unmarked(grammar.write("document"))
        assert not re.search("[{}⟦⟧¦«»]", text)
        for start, end, kind in spans:
            assert text[start:end] == text[start:end].strip() != ""
            found[kind].add(text[start:end])
    assert all(len(found[kind]) > 50 for kind in ("PERSON", "ADDRESS", "MONEY", "DATE", "TIME"))


def test_a_swapped_person_keeps_one_name(grammar):
    text, spans = unmarked(with_other_values("«PERSON Al Bo», «PERSON Bo», «PERSON Al»", grammar))
    full, last, first = (text[start:end] for start, end, _ in spans)
    assert full != "Al Bo"
    assert first in full
    assert last in full


def test_a_headline_has_capitals_but_for_small_words():
    assert as_headline("«ORG Fiat»'s sales fall in May.") == "«ORG Fiat»'s Sales Fall in May"


def test_each_line_of_an_address_is_a_span_of_its_own_layer(tmp_path):
    class OneLetter:
        def write(self, rule):
            return "«PERSON Ida»\n«ADDRESS «FAC 4 Mill Lane»\n«GPE Oslo» 0150»"

    corpus = Corpus(tmp_path, Tokenizer(), {"possessive": []})
    ((person, street, town),) = corpus.generated(OneLetter(), 1)
    assert person == (("Ida",), {"entities": ("B-PERSON",), "addresses": ("O",)})
    assert street[1]["addresses"] == ("B-ADDRESS", "I-ADDRESS", "I-ADDRESS")
    assert town[1] == {"entities": ("B-GPE", "O"), "addresses": ("B-ADDRESS", "I-ADDRESS")}
