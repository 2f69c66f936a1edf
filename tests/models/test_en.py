"""The English model as it is installed."""

import gzip
import json
import re

import pytest

import chaintag
from chaintag.data.text.private import is_private
from tests.commands import base_install
from tests.paths import ROOT

FOLDER = ROOT / "models/en/chaintag_en/model"
TEXT = "Boeing opened an office in Lisbon on Monday."
ENTITIES = [("ORG", "Boeing"), ("GPE", "Lisbon"), ("DATE", "Monday")]


def test_it_finds_entities_in_either_case():
    tagger = chaintag.load("en", threads=1)
    assert [(each.type, each.text) for each in tagger.tag(TEXT).entities] == ENTITIES
    found = tagger.tag("we met angela merkel in berlin").entities
    assert [(each.type, each.text) for each in found] == [
        ("PERSON", "angela merkel"),
        ("GPE", "berlin"),
    ]


def test_a_company_with_a_persons_name_is_an_organisation():
    record = chaintag.load("en", threads=1).tag(TEXT.replace("Boeing", "Bayer"))
    assert record.entities[0].type == "ORG"


def test_it_runs_on_the_base_install():
    result = base_install("tag", "en", "--text", TEXT, "--to", "jsonl")
    assert (result.returncode, '"GPE"' in result.stdout) == (0, True)


def test_it_cuts_clitics_as_the_treebank_does():
    tokens = chaintag.load("en", threads=1).tag("O'Hagan didn't see Monday's game").tokens
    assert tokens == ("O'Hagan", "did", "n't", "see", "Monday", "'s", "game")


def test_it_has_the_18_types_and_the_treebanks_layers():
    tagger = chaintag.load("en", threads=1)
    assert len({tag[2:] for tag in tagger.tags if tag != "O"}) == 18
    layers = tagger.tag("The children were running").layers
    assert layers["upos"].tags == ("DET", "NOUN", "AUX", "VERB")
    assert layers["lemma"].tags == ("the", "child", "be", "run")
    assert layers["feats"].tags[1] == "Number=Plur"


def test_the_package_is_within_30_megabytes():
    files = FOLDER.iterdir()
    assert 0 < sum(file.stat().st_size for file in files) < 30e6


def test_a_words_lemma_is_no_other_word():
    lemmas = chaintag.load("en").tag("I met Daniel and José at the café.").layers["lemma"].tags
    assert lemmas == ("I", "meet", "Daniel", "and", "José", "at", "the", "café", ".")


@pytest.fixture(scope="module")
def tagger():
    return chaintag.load("en", threads=1)


@pytest.mark.parametrize(
    ("text", "wanted"),
    [
        ("Dr Amara Nwosu's flat cost €310,000.", {"Amara Nwosu": "PERSON", "€310,000": "MONEY"}),
        ("Ida Roth\tOslo\t2021-03-09", {"Ida Roth": "PERSON", "Oslo": "GPE", "2021-03-09": "DATE"}),
        ("They flew to the United King-\ndom.", {"United King-\ndom": "GPE"}),
    ],
)
def test_an_entity_has_the_boundaries_that_a_reader_would_give_it(tagger, text, wanted):
    assert {each.text: each.type for each in tagger.tag(text).entities} == wanted


def test_a_word_hyphenated_over_a_line_takes_one_row_of_columns():
    result = base_install("tag", "en", "--text", "in Nor-\nway", "--layers=entities", "--to=conll")
    assert result.stdout == "in\tO\nNorway\tB-GPE\n\n"


def test_it_knows_irregular_forms(tagger):
    lemmas = tagger.tag("The mice swam, dug and hid while we sang.").layers["lemma"].tags
    assert " ".join(lemmas) == "the mouse swim , dig and hide while we sing ."


def test_street_addresses_are_found_only_when_asked_for(tagger):
    text = "The lease for 48 Tanner Road, Bristol BS5 9QT ends soon."
    assert "addresses" not in tagger.tag(text).layers
    found = chaintag.load("en", threads=1, layers=["addresses"]).tag(text).entities
    assert [each.text for each in found] == ["48 Tanner Road, Bristol BS5 9QT"]


def strings_in(value):
    if isinstance(value, dict):
        value = [*value, *value.values()]
    if isinstance(value, list):
        return [string for item in value for string in strings_in(item)]
    return [value] if isinstance(value, str) else []


def test_its_files_hold_no_private_string():
    strings = []
    for file in FOLDER.glob("*.json*"):
        data = gzip.decompress(file.read_bytes()) if file.suffix == ".gz" else file.read_bytes()
        content = json.loads(data)
        if file.name == "model.json":
            content = content["tokenizer"]  # The rest has checksums, which are long numbers.
        elif file.name.startswith("vocabularies"):
            del content["shape"]  # xxxx@xxxx.xxx is nobody's address.
        strings += strings_in(content)
    assert {"lisbon", "goose", "Dr."} <= set(strings)
    address_or_phone = re.compile(r"\w@\w+\.\w|[1-9]\d\d[-.]\d{3}[-.]\d{4}")
    assert [text for text in strings if is_private(text) or address_or_phone.search(text)] == []
