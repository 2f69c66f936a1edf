import io
import json
from pathlib import Path

import pytest

from chaintag.cli.main import main
from chaintag.data.read.inputs import read_inputs
from chaintag.data.write.output import open_output
from tests.answers import write_answers
from tests.making import flat_record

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


def test_two_layers_of_predictions_are_never_scored_against_each_other(capsys):
    Path("layers").write_text("Ada B-PER B-PER PROPN Ada\nsaw O O VERB see\n")
    assert main(["score", "layers"]) == 1
    out, err = capsys.readouterr()
    assert not out and "error: layers: the predicted tags (Ada, see)" in err
    assert scored(capsys, "layers", "--column", "2", "--predicted-column", "3")["recall"] == 1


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


def tag(source, target, tags, **options):
    """Writes what `tag` would, were these the model's answers."""
    answers = iter(tags.split())
    pairs = (
        (given, flat_record(given.content, tuple(next(answers) for _ in given.content), (), ()))
        for given in read_inputs(source, **options)
    )
    with open_output(target) as out:
        write_answers(pairs, out, to=None)


@pytest.mark.parametrize("separator", [",", " ", "\t"])
@pytest.mark.parametrize("old", ["predicted", "Predicted", "pred"])
@pytest.mark.parametrize("arguments", ["out", "in out", "twice", "in twice"])
def test_earlier_predictions_are_neither_side(capsys, separator, old, arguments):
    rows = f"token,tag,{old}\nAda,B-PER,O\nsaw,O,B-LOC\nRome,B-LOC,O\n"
    Path("in").write_text(rows.replace(",", separator))
    tag("in", "out", "B-PER O O")
    tag("out", "twice", "B-PER O O")
    result = scored(capsys, *arguments.split())
    assert (result["precision"], result["recall"]) == (1, 0.5)
    titles = Path("twice").read_text().splitlines()[0].split(separator)
    assert len({title.lower() for title in titles}) == 5 and titles[-1] == "predicted"


@pytest.mark.parametrize("arguments", ["out", "in out"])
def test_earlier_predictions_in_a_record_are_neither_side(capsys, arguments):
    record = {"tokens": ["a", "b"], "tags": ["B-X", "B-X"], "predicted": ["O", "B-Y"]}
    Path("in").write_text(json.dumps(record))
    tag("in", "out", "B-X O")
    result = scored(capsys, *arguments.split())
    assert (result["precision"], result["recall"]) == (1, 0.5)


def test_predictions_alone_are_not_silently_the_gold(capsys):
    Path("in").write_text("token,predicted\nAda,B-PER\nsaw,O\n")
    tag("in", "out", "B-PER O")
    assert main(["score", "out"]) == 1
    assert "a gold and a predicted column" in capsys.readouterr().err
    assert main(["score", "in", "out"]) == 0
    assert '"predicted" were read as the gold' in capsys.readouterr().err


def test_parts_of_speech_are_found_after_columns_of_span_tags(capsys):
    Path("in").write_text("Ada NNP B-NP B-PER\nsaw VBD B-VP O\n\nRome NNP B-NP B-LOC\n. . O O\n")
    tag("in", "out", "NNP NN NNP .")
    for arguments in "in out --column 2", "out --column 2", "out":
        assert scored(capsys, *arguments.split())["accuracy"] == 0.75
    assert main(["score", "in", "out"]) == 1
    assert "--column or --predicted-column" in capsys.readouterr().err


@pytest.mark.parametrize("separator", [",", " ", "\t"])
@pytest.mark.parametrize("arguments", ["out", "in out"])
@pytest.mark.filterwarnings("ignore:.*skipped as a title")
def test_a_header_in_unknown_words_gains_a_cell(capsys, separator, arguments):
    Path("in").write_text(f"Wort Marke\n{GOLD}".replace(" ", separator))
    tag("in", "out", "B-PER O O O")
    assert Path("out").read_text().startswith("Wort Marke predicted\n".replace(" ", separator))
    assert scored(capsys, *arguments.split())["recall"] == 0.5


def test_predictions_are_utf8_whatever_the_gold_is(capsys):
    Path("in").write_text(GOLD.replace("Ada", "Zoë"), encoding="latin-1")
    tag("in", "out", "B-PER O O O", encoding="latin-1")
    assert scored(capsys, "in", "out", "--encoding", "latin-1")["recall"] == 0.5
    both = ["in", "in", "--encoding", "latin-1"]
    assert main(["score", *both]) == 1
    assert "--predicted-encoding" in capsys.readouterr().err
    assert scored(capsys, *both, "--predicted-encoding", "latin-1")["f1"] == 1


@pytest.mark.parametrize("arguments", ["gold other", "gold gold --against other"])
def test_sides_that_share_no_type_are_warned_of(capsys, arguments):
    Path("other").write_text(GOLD.replace("PER", "NP").replace("LOC", "NP"))
    assert main(["score", *arguments.split()]) == 0
    assert "warning: other: the predicted tags (O, B-NP) have no type" in capsys.readouterr().err


def test_the_predictions_scheme_can_be_named(capsys):
    Path("other").write_text(GOLD.replace("B-", "I-"))
    result = scored(capsys, "gold", "other", "--rule", "strict", "--predicted-scheme", "IOB1")
    assert (result["f1"], result["accuracy"], result["interval"]["high"]) == (1, 1, 1)


def test_a_long_text_is_scored_by_its_sentences_and_joined_only_where_a_span_crosses(capsys):
    text = "Oslo-based Ada left. " * 160
    names = [[at + 11, at + 14, "P"] for at in range(0, len(text), 21)]
    Path("spans").write_text(json.dumps({"text": text, "label": names}))
    found = [[0, 4, "L"], [15, 25, "L"], *names[80:]]
    Path("out").write_text(json.dumps({"text": text, "label": found}))
    result = scored(capsys, "spans", "out")
    assert (result["sentences"], result["recall"]) == (159, 0.5)
    assert 0.05 < result["f1"] - result["interval"]["low"] < 0.1


def test_an_interval_that_says_nothing_is_called_none(capsys):
    Path("one").write_text("Ada B-PER B-PER\n")
    assert main(["score", "one", "--samples", "10"]) == 0
    printed = capsys.readouterr().out
    assert printed.startswith("1 sentence, 1 token,") and "interval of F1: none" in printed


def test_a_sentence_that_one_side_skips_is_left_out_of_both(capsys):
    rows = [json.dumps({"tokens": [f"w{n}"], "tags": ["B-PER"]}) + "\n" for n in range(9)]
    Path("gold").write_text("".join(rows).replace('"w3"', '"w3", "ran"'))
    Path("guess").write_text("".join(rows).replace('"w6"', '"w6", "ran"'))
    assert main(["score", "gold", "guess", "--skip-bad", "--json"]) == 0
    out, err = capsys.readouterr()
    assert (json.loads(out)["sentences"], json.loads(out)["f1"]) == (7, 1)
    assert err.count("skipped 1 of 9") == err.count("another file skipped them: 1") == 2
    Path("guess").write_text("".join(rows[:5]))
    assert main(["score", "gold", "guess", "--skip-bad"]) == 1


def test_other_names_for_the_golds_types_are_refused_with_the_mapping_to_use(tmp_path, capsys):
    both = tmp_path / "both.conll"
    both.write_text(
        "Ada B-PER B-PERSON\nin O O\nUlm B-LOC B-GPE\ntoday O B-DATE\nIBM B-ORG B-ORG\n"
    )
    assert main(["score", str(both)]) == 1
    advice = capsys.readouterr().err.split()[-2:]
    assert advice == ["--map-types", "DATE=,GPE=LOC,PERSON=PER"]
    assert main(["score", str(both), "--json", *advice]) == 0
    assert json.loads(capsys.readouterr().out)["f1"] == 1
