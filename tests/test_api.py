import json
from dataclasses import asdict
from importlib.metadata import version

import pytest

import chaintag
from chaintag.cli.main import main
from tests.commands import output
from tests.paths import DEV


def test_on_epoch_gets_the_scores_that_the_model_keeps(train, tmp_path):
    seen = []
    tagger = train(on_epoch=lambda scores: seen.append(scores) or len(seen), out=tmp_path)
    info = chaintag.load(tmp_path).info
    assert info == tagger.info == json.loads(json.dumps(info))
    assert info["epochs"] == seen and [scores["epoch"] for scores in seen] == [1, 2, 3]
    assert info["dev_score"] == seen[info["best_epoch"] - 1]["dev_score"]
    assert (info["recipe"], info["layers"], info["licence"]) == ("fast", [], None)


def test_on_epoch_stops_training_by_returning_true(train, tmp_path):
    train(on_epoch=lambda scores: scores["epoch"] == 2, epochs=9, out=tmp_path)
    assert len(chaintag.load(tmp_path).info["epochs"]) == 2


def test_a_training_whose_on_epoch_raises_can_be_resumed(train, tmp_path):
    with pytest.raises(ZeroDivisionError):
        train(on_epoch=lambda scores: 1 / (scores["epoch"] - 2), out=tmp_path)
    seen = []
    train(on_epoch=lambda scores: seen.append(scores["epoch"]), out=tmp_path, resume=True)
    assert seen == [3]
    with pytest.raises(chaintag.ChaintagError, match="must be a function"):
        train(on_epoch=[print])


def test_a_licence_is_saved_and_kept_but_not_passed_on_by_training(tagger, tmp_path):
    tagger.save(tmp_path / "first", licence="CC-BY-4.0")
    chaintag.load(tmp_path / "first").save(tmp_path / "second")
    assert chaintag.load(tmp_path / "second").info["licence"] == "CC-BY-4.0"
    tuned = chaintag.train(DEV, from_model=tmp_path / "first", epochs=1, threads=1, quiet=True)
    assert tuned.info["licence"] is None


def test_audit_finds_what_the_command_finds(capsys):
    suspects = chaintag.audit(DEV, recipe="features", threads=1, quiet=True, format="conll")
    assert capsys.readouterr().err == ""
    rows = output(capsys, "audit", DEV, "--recipe", "features", "--threads", "1", "--json")
    assert suspects and json.loads(json.dumps(list(map(asdict, suspects)))) == json.loads(rows)


def test_the_version_is_the_packages(capsys):
    with pytest.raises(SystemExit, match="0"):
        main(["--version"])
    assert capsys.readouterr().out == f"chaintag {version('chaintag')}\n"
    assert chaintag.__version__ == version("chaintag")
