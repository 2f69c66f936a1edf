"""`score`, `select` and `audit` with several layers and with nested entities."""

import json
from pathlib import Path

import pytest

from chaintag.cli.main import main
from tests.commands import output
from tests.treebank import COLUMNS, write_treebank

CLUB = {"text": "Ada joined FC Bonn.", "label": [[0, 3, "PER"], [11, 18, "ORG"], [14, 18, "LOC"]]}


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_treebank(tmp_path / "gold.conllu", 40)
    Path("gold.jsonl").write_text(json.dumps(CLUB) + "\n")


def test_each_layer_gets_its_own_interval_and_test(capsys):
    Path("old.conllu").write_text(Path("gold.conllu").read_text().replace("Plur", "Sing"))
    files = "gold.conllu", "gold.conllu", "--against", "old.conllu"
    command = "score", *files, "--column", COLUMNS, "--samples", 200
    result = json.loads(output(capsys, *command, "--json"))
    upos, feats, _ = result["layers"].values()
    assert upos["comparison"]["p_value"] == 1 and feats["comparison"]["p_value"] < 0.01
    assert result["interval"] == upos["interval"]
    text = output(capsys, *command)
    assert text.count("by paired randomisation") == 3 and "\nNumber " in text


def test_nested_spans_are_compared_by_character(capsys):
    other = CLUB | {"label": [[0, 2, "PER"], [14, 18, "LOC"], [11, 18, "ORG"]]}
    Path("other.jsonl").write_text(json.dumps(other) + "\n")
    result = json.loads(output(capsys, "score", "gold.jsonl", "other.jsonl", "--nested", "--json"))
    assert result["recall"] == 2 / 3
    assert [level["recall"] for level in result["levels"]] == [0.5, 1]


def test_select_pre_tags_every_entity_of_the_chosen_layer(capsys, mixed_model):
    Path("text.txt").write_text(CLUB["text"])
    task = output(capsys, "select", mixed_model, "text.txt", "-n", 1, "--layers", "entities")
    assert json.loads(task)["label"] == CLUB["label"]
    task = output(capsys, "select", mixed_model, "text.txt", "-n", 1)
    assert json.loads(task)["label"][-1] == [18, 19, "PUNCT"]


@pytest.mark.parametrize("data", [("gold.conllu", "--column", COLUMNS), ("gold.jsonl", "--nested")])
def test_an_audit_refuses_them_before_any_training(capsys, data):
    assert main(["audit", *data]) == 1
    error = capsys.readouterr().err
    assert "an audit is of one flat layer" in error and "fold" not in error
