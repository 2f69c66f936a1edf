"""`tag` with a trained model that has several layers, nested entities and multiword tokens."""

import json
import re

import pytest

import chaintag
from tests.commands import output
from tests.data.layered import LEVELS, TREEBANK

COLUMNS = "upos,feats,lemma,misc:NER"
TEXTS = ("--text", "Vino del B-52.", "--text", "Banco de Oslo o")


@pytest.fixture(scope="module")
def gold(tmp_path_factory):
    path = tmp_path_factory.mktemp("layers") / "gold.conllu"
    path.write_text(TREEBANK)
    return path


@pytest.fixture(scope="module")
def model(gold):
    sentences = chaintag.read(gold, column=COLUMNS, nested=True)
    tagger = chaintag.train(sentences * 60, dev=sentences, epochs=8, threads=1)
    tagger.save(gold.with_name("model"))
    return gold.with_name("model")


def labels(path):
    sentences = chaintag.read(path, column=COLUMNS, nested=True)
    return [(s.text, s.tokens, s.multiwords, s.layers, s.spans) for s in sentences]


def test_raw_text_comes_back_as_the_treebank_that_was_learnt(model, gold, tmp_path, capsys):
    output(capsys, "tag", model, *TEXTS, "-o", tmp_path / "out.conllu")
    assert labels(tmp_path / "out.conllu") == labels(gold)


def test_a_treebank_gets_every_learnt_column_and_keeps_its_trees(model, gold, tmp_path, capsys):
    rows = [line.split("\t") for line in TREEBANK.splitlines()]
    for cells in (row for row in rows if row[0].isdigit()):
        cells[2] = cells[3] = cells[5] = "_"
        cells[9] = "SpaceAfter=No" if "Space" in cells[9] else "_"
    (tmp_path / "bare.conllu").write_text("".join("\t".join(row) + "\n" for row in rows))
    filled = output(capsys, "tag", model, tmp_path / "bare.conllu")
    assert filled.replace("NER=O", "_") == TREEBANK


def test_json_has_the_words_of_a_multiword_token(model, capsys):
    record = json.loads(output(capsys, "tag", model, *TEXTS[:2]))
    assert record["multiwords"] == [{"start": 1, "end": 3, "form": "del"}]
    assert record["layers"]["lemma"]["tags"][:3] == ["venir", "de", "el"]


def test_one_chosen_layer_still_has_its_ranges(model, capsys):
    text = output(capsys, "tag", model, *TEXTS[:2], "--layers", "upos", "--to", "conllu")
    assert "# text = Vino del B-52.\n" in text and "2-3\tdel\t" in text and "\tel\t_\tDET\t" in text


def test_entities_of_a_later_layer_are_listed_and_redacted(model, capsys):
    _, *rows = output(capsys, "tag", model, *TEXTS, "--to", "csv").splitlines()
    assert [row.split(",")[2] for row in rows] == ["MISC", "ORG", "LOC"]
    assert output(capsys, "tag", model, *TEXTS, "--to", "redacted") == "Vino del [MISC].\n[ORG] o\n"


@pytest.mark.parametrize("suffix", ["conllu", "conll", "csv", "jsonl"])
def test_a_tagged_file_is_scored_by_its_predictions(model, tmp_path, capsys, suffix):
    wrong = TREEBANK.replace("VERB", "AUX").replace("NER2=B-LOC", "NER2=B-SHIP")
    (tmp_path / "in.conllu").write_text(wrong)
    gold, tagged = tmp_path / f"gold.{suffix}", tmp_path / f"tagged.{suffix}"
    output(capsys, "convert", tmp_path / "in.conllu", gold, "--column", COLUMNS, "--nested")
    output(capsys, "tag", model, gold, "-o", tagged)
    options = ("--column", "2,3,4,5" if suffix == "conll" else COLUMNS, "--nested", "--json")
    upos, *_, entities = json.loads(output(capsys, "score", gold, tagged, *options))[
        "layers"
    ].values()
    assert upos["accuracy"] == pytest.approx(8 / 9)
    assert [level["f1"] for level in entities["levels"]] == [1, 0]


def test_predictions_with_no_entities_never_pass_for_levels_of_the_gold(tmp_path, capsys):
    (gold := tmp_path / "gold.conll").write_text(LEVELS)
    (tagged := tmp_path / "tagged.conll").write_text(re.sub(r"(?m)(.)$", r"\1\tO\tO", LEVELS))
    scores = json.loads(output(capsys, "score", gold, tagged, "--nested", "--json"))
    assert scores["recall"] == 0


def test_inspect_counts_each_layer_and_level(gold, capsys):
    options = ("--column", COLUMNS, "--nested")
    layers = json.loads(output(capsys, "inspect", gold, *options, "--json"))["layers"]
    assert layers["upos"]["tags"]["ADP"] == 2 and layers["misc:NER"]["levels"] == [2, 1]
    assert layers["misc:NER"]["entities"] == {"LOC": 1, "MISC": 1, "ORG": 1}
    assert "layer lemma: 8 tags, plain" in output(capsys, "inspect", gold, *options)
