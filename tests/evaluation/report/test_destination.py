import shutil
from pathlib import Path

import pytest

from chaintag.cli.main import main
from tests.paths import STORED


@pytest.fixture(autouse=True)
def inputs(folder):
    shutil.copytree(STORED, "model")
    Path("gold.conll").write_text("Lisbon B-LOC\nfell O\n")
    Path("brat").mkdir()
    Path("brat/a.1.txt").write_text("Lisbon fell")
    Path("brat/a.1.ann").write_text("T1\tLOC 0 6\tLisbon\n")
    Path("gold.html").symlink_to("gold.conll")
    Path("model.html").symlink_to("model/model.json")
    Path("alias").symlink_to("model")
    Path("model/vectors.json").rename("blob")
    Path("model/vectors.json").symlink_to("../blob")


def contents():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


@pytest.mark.parametrize(
    ("gold", "report", "message"),
    [
        ("gold.conll", "./gold.conll", "holds the input"),
        ("gold.conll", "gold.html", "holds the input"),
        ("gold.conll", "nowhere/../gold.conll", "holds the input"),
        ("-", "gold.conll", "holds the input"),
        ("brat/a.1.ann", "brat/a.1.txt", "holds the input"),
        ("brat", "brat/a.1.ann", "holds the input"),
        ("gold.conll", "model/weights.safetensors", "in the model"),
        ("gold.conll", "model/vectors.json", "in the model"),
        ("gold.conll", "model.html", "in the model"),
        ("gold.conll", "alias/new.html", "in the model"),
        ("gold.conll", "blob", "in the model"),
        ("gold.conll", "brat", "is a folder"),
        ("gold.conll", "nowhere/report.html", "cannot write there"),
        ("absent.conll", "report.html", "absent.conll"),
    ],
)
def test_a_refused_report_changes_no_file(gold, report, message, capsys, monkeypatch):
    Path("report.html").write_text("an older report")
    before = contents()
    with Path("gold.conll").open() as stdin:
        monkeypatch.setattr("sys.stdin", stdin)
        assert main(["evaluate", "model", gold, "--report", report]) == 1
    assert message in capsys.readouterr().err
    assert contents() == before


def test_a_report_replaces_an_older_one_and_leaves_the_scores_as_they_were(capsys):
    Path("brat/a.html").write_text("an older report")
    assert main(["evaluate", "model", "brat"]) == 0
    plain = capsys.readouterr()
    assert main(["evaluate", "model", "brat", "--report", "brat/a.html"]) == 0
    assert capsys.readouterr() == plain
    assert Path("brat/a.html").read_text("utf-8").startswith("<!doctype html>")


def test_standard_output_is_kept_for_the_scores():
    with pytest.raises(SystemExit, match="2"):
        main(["evaluate", "model", "gold.conll", "--report", "-"])
