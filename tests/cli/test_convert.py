from pathlib import Path

import pytest

from chaintag.cli.main import main

CORPUS = "La NNP I-LOC\nPaz NNP I-LOC\nwon VBD O\n"


@pytest.fixture(autouse=True)
def corpus(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("in.txt").write_text(CORPUS)


def test_the_name_gives_the_format_and_unwritten_columns_are_warned_of(capsys):
    assert main(["convert", "in.txt", "out.jsonl.gz", "--scheme", "biluo"]) == 0
    assert "left out: column 2" in capsys.readouterr().err
    assert main(["convert", "out.jsonl.gz", "-"]) == 0
    assert capsys.readouterr() == ("La\tB-LOC\nPaz\tL-LOC\nwon\tO\n\n", "")


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("in.txt", "the input file"),
        ("out.ann", "brat cannot"),
        ("out --column 2 --scheme BIO", "plain"),
    ],
)
def test_a_refusal_leaves_the_folder_as_it_was(capsys, arguments, cause):
    assert main(["convert", "in.txt", *arguments.split()]) == 1
    assert cause in capsys.readouterr().err
    assert [path.read_text() for path in Path().iterdir()] == [CORPUS]
