"""Scores where the model and the gold name their types differently, and scores with patterns."""

import json
import warnings

import pytest

import chaintag
from chaintag import ChaintagError, ChaintagWarning
from chaintag.cli.main import main
from chaintag.scoring.type_names import common_names

ONTONOTES = ("PERSON", "ORG", "GPE", "LOC", "FAC", "DATE", "NORP")
WORDS = ["Marie", "Curie", "flew", "to", "Lisbon", "on", "Monday", "with", "Aspirin", "."]
TAGS = ["B-PER", "I-PER", "O", "O", "B-LOC", "O", "O", "O", "O", "O"]


@pytest.fixture(scope="module")
def en():
    return chaintag.load("en", threads=1)


def test_the_finer_side_takes_the_coarser_sides_names():
    coarse, fine = {"PER": 1, "LOC": 1, "MISC": 1}, dict.fromkeys(ONTONOTES, 1)
    merged = {"PERSON": "PER", "GPE": "LOC", "LOC": "LOC", "FAC": "LOC"}
    assert common_names(ONTONOTES, (), coarse) == (merged, {"PER": "PER", "LOC": "LOC"})
    ours, theirs = common_names(coarse, (), fine)
    assert ours == {"PER": "PERSON", "LOC": "LOC"} and theirs == merged | {"PERSON": "PERSON"}


def test_a_gold_lacks_types_by_chance_only_if_it_is_small():
    assert common_names(ONTONOTES, (), {"PERSON": 5, "ORG": 5}) is None
    assert common_names(("PER", "LOC", "MISC"), (), {"PER": 500, "LOC": 500, "DRUG": 9}) is None
    assert common_names(ONTONOTES, (), {"ORG": 500}) == ({"ORG": "ORG"}, {"ORG": "ORG"})


@pytest.mark.parametrize(
    ("types", "scored"), [(None, ["LOC", "PER"]), (["PERSON"], ["PER"]), ("LOC", ["LOC"])]
)
def test_en_is_scored_on_per_and_loc_and_says_how(en, types, scored):
    with pytest.warns(ChaintagWarning, match="the model's (FAC as LOC|PERSON as PER).*DATE"):
        scores = chaintag.evaluate(en, [(WORDS, TAGS)], types=types)
    assert scores.f1 == 1 and list(scores.types) == scored


def test_a_type_that_only_one_side_has_cannot_be_chosen(en):
    with pytest.raises(ChaintagError, match="types has 'DATE'"):
        chaintag.evaluate(en, [(WORDS, TAGS)], types=["DATE"])


def test_the_users_own_mapping_stands(en, tmp_path):
    gold = tmp_path / "gold.conll"
    gold.write_text("".join(f"{word} {tag}\n" for word, tag in zip(WORDS, TAGS, strict=True)))
    with warnings.catch_warnings(action="error"):
        scores = chaintag.evaluate(en, gold, map_types={"PER": "PERSON"})
    assert scores.types["LOC"].recall == 0 and scores.types["PERSON"].recall == 1


def test_a_list_of_names_is_scored_on_a_type_that_the_model_lacks(en, tmp_path, capsys):
    gold, names = tmp_path / "gold.conll", tmp_path / "chemical.txt"
    gold.write_text("Ida O\ntook O\nAspirin B-Chemical\nand O\ncodeine B-Chemical\n")
    names.write_text("aspirin\n")
    command = [
        "evaluate",
        "en",
        gold,
        "--patterns",
        names,
        "--json",
        "--report",
        tmp_path / "r.html",
    ]
    assert main(list(map(str, command))) == 0
    printed = capsys.readouterr()
    with pytest.warns(ChaintagWarning, match="CHEMICAL as Chemical"):
        scores = chaintag.evaluate(en, gold, patterns=names)
    assert (scores.precision, scores.recall) == (1, 0.5)
    assert json.loads(printed.out)["f1"] == scores.f1 and "CHEMICAL as Chemical" in printed.err


def test_types_apply_to_the_entities_though_they_are_not_the_first_layer():
    tagger = chaintag.load("en", layers="upos,entities", threads=1)
    gold = [(WORDS, [tag.replace("PER", "PERSON").replace("LOC", "GPE") for tag in TAGS])]
    scores = chaintag.evaluate(tagger, gold, types=["PERSON"])
    assert scores.f1 == 1 and list(scores.types) == ["PERSON"]
