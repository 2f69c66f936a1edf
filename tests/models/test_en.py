"""The English model as it is installed."""

import pytest

import chaintag
from tests.commands import base_install
from tests.paths import ROOT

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


@pytest.mark.xfail(strict=True, reason="a weakness that the model's card lists")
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


def test_the_package_is_within_25_megabytes():
    files = (ROOT / "models/en/chaintag_en/model").iterdir()
    assert 0 < sum(file.stat().st_size for file in files) <= 25e6


def test_a_words_lemma_is_no_other_word():
    lemmas = chaintag.load("en").tag("I met Daniel and José at the café.").layers["lemma"].tags
    assert lemmas == ("I", "meet", "Daniel", "and", "José", "at", "the", "café", ".")
