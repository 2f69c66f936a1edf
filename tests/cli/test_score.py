import io
import json
from pathlib import Path

import pytest

from chaintag.cli.main import main

GOLD = "Ada B-PER\nsaw O\n\nRome B-LOC\nfell O\n"
BOTH = "Ada B-PER B-PER\nsaw O O\n\nRome B-LOC O\nfell O O\n"


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("gold").write_text(GOLD)
    Path("both").write_text(BOTH)


def scored(capsys, *arguments):
    assert main(["score", *arguments, "--json"]) == 0
    return json.loads(capsys.readouterr().out)


@pytest.mark.parametrize(
    "arguments",
    ["both", "-", "gold both", "gold both --column 2", "both both --column 2 --predicted-column 3"],
)
def test_predictions_are_found_in_the_last_column(capsys, monkeypatch, arguments):
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(BOTH.encode())))
    result = scored(capsys, *arguments.split())
    assert (result["rule"], result["precision"], result["recall"]) == ("conlleval", 1, 0.5)
    assert result["types"]["LOC"]["support"] == 1


def test_a_column_applies_to_both_files_when_they_are_laid_out_alike(capsys):
    Path("other").write_text(BOTH.replace("B-LOC O", "B-LOC B-ORG"))
    assert scored(capsys, "both", "other", "--column", "2")["f1"] == 1


def test_one_file_of_tagged_records_holds_both_sides(capsys):
    Path("out").write_text(
        '{"tokens": ["a", "b"], "input_tags": ["B-X", "B-X"], "tags": ["B-X", "O"]}'
    )
    assert scored(capsys, "out")["recall"] == 0.5


def test_spans_in_raw_text_are_compared_however_it_was_tokenised(capsys):
    text = "Oslo-based Ada. Go"
    Path("spans").write_text(json.dumps({"text": text, "label": [[0, 4, "L"], [11, 14, "P"]]}))
    tagged = {
        "text": text,
        "tokens": ["Oslo-based", "Ada", ".", "Go"],
        "tags": ["B-L", "B-P", "O", "O"],
    }
    Path("out").write_text(json.dumps(tagged))
    result = scored(capsys, "spans", "out")
    assert (result["f1"], result["errors"]["wrong_boundary"]) == (0.5, 1)


def test_the_report_names_its_rule_and_gives_the_interval_and_the_test(capsys):
    assert main(["score", "gold", "both", "--rule", "strict", "--against", "gold"]) == 0
    report = " ".join(capsys.readouterr().out.split())
    for part in "rule strict", "micro 100.00 50.00 66.67 2", "1 missed", "95% interval", "-33.33":
        assert part in report


@pytest.mark.parametrize(
    ("predicted", "message"),
    [
        (
            "\n" + GOLD.replace("fell", "rose"),
            'other:6: the files do not line up: found "rose", but gold:5 has "fell"',
        ),
        (
            GOLD.replace("saw O\n", ""),
            "other:2: the files do not line up: found the end of the sentence",
        ),
        ("Ada O\nsaw O\n", "gold:4: the files do not line up: a sentence starts here"),
    ],
)
def test_files_that_differ_are_refused_at_the_first_such_line(capsys, predicted, message):
    Path("other").write_text(predicted)
    assert main(["score", "gold", "other"]) == 1
    assert message in capsys.readouterr().err


def test_one_file_with_one_column_of_tags_is_refused(capsys):
    assert main(["score", "gold"]) == 1
    assert "a gold and a predicted column" in capsys.readouterr().err


def test_an_exact_half_is_rounded_as_conlleval_rounds_it(capsys):
    # 23 of 160 is 14.375 exactly, but 100 * (23 / 160) falls just short of it.
    Path("half").write_text("a B-X B-X\n\n" * 23 + "a B-X O\n\n" * 137)
    assert main(["score", "half"]) == 0
    assert "X 100.00 14.38" in " ".join(capsys.readouterr().out.split())
