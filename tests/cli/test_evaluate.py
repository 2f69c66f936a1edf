import json
from pathlib import Path

import pytest

from chaintag import load, read
from chaintag.cli.main import main
from chaintag.data.write.converting import in_scheme, write

TEXT = "Maria Santos flew to Lisbon-bound friends. They left Berlin."
SPANS = [(0, 12, "PER"), (21, 25, "LOC"), (53, 59, "LOC")]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def result(capsys, *arguments):
    assert main([*map(str, arguments), "--json"]) == 0
    return json.loads(capsys.readouterr().out)


@pytest.fixture(scope="module")
def iob1_model(train, train_set, tmp_path_factory):
    folder = tmp_path_factory.mktemp("models") / "iob1"
    sentences = in_scheme(train_set, "IOB1")
    train(sentences, dev=sentences[:20], out=folder, epochs=8, settings={"learning_rate": 0.015})
    return folder


@pytest.mark.parametrize("scheme", ["BIO", "IOB1", "IOE", "BIOES"])
def test_a_models_own_answers_score_full_marks_in_any_scheme(capsys, iob1_model, dev_set, scheme):
    write(dev_set[:3], "few.conll", None)
    assert main(["tag", str(iob1_model), "few.conll", "-o", "out.conll"]) == 0
    write(in_scheme(read("out.conll"), scheme), "gold.conll", None)
    scores = result(capsys, "evaluate", iob1_model, "gold.conll", "--rule", "strict")
    assert (scores["f1"], scores["accuracy"]) == (1, 1)
    assert scores["predicted_scheme"] == load(iob1_model).scheme != "BIO"


def span_file(kind):
    if kind == "brat":
        Path("gold.txt").write_text(TEXT)
        rows = (f"T{a}\t{label} {a} {b}\t{TEXT[a:b]}\n" for a, b, label in SPANS)
        Path("gold.ann").write_text("".join(rows))
        return "gold.ann"
    values = [{"start": a, "end": b, "labels": [label]} for a, b, label in SPANS]
    record = {
        "doccano": {"text": TEXT, "label": SPANS},
        "prodigy": {"text": TEXT, "spans": values},
        "studio": {
            "data": {"text": TEXT},
            "annotations": [{"result": [{"value": value} for value in values]}],
        },
    }[kind]
    Path("gold.jsonl").write_text(f'{json.dumps(record)}\n{{"text": ""}}\n{json.dumps(record)}\n')
    return "gold.jsonl"


@pytest.mark.parametrize("kind", ["doccano", "prodigy", "studio", "brat"])
def test_text_with_spans_scores_as_tagging_its_raw_text_does(capsys, model, kind):
    gold = span_file(kind)
    assert main(["tag", str(model), gold, "-o", "out.jsonl"]) == 0
    scored = result(capsys, "score", gold, "out.jsonl", "--samples", 1)
    assert result(capsys, "evaluate", model, gold).items() <= scored.items()
    assert 0 < scored["recall"] < 1


def test_earlier_predictions_are_not_the_gold(capsys, model):
    Path("gold.csv").write_text("token,tag,predicted\nLisbon,B-LOC,B-PER\nfell,O,B-PER\n")
    types = result(capsys, "evaluate", model, "gold.csv")["types"]
    assert {name: row["support"] for name, row in types.items() if row["support"]} == {"LOC": 1}
