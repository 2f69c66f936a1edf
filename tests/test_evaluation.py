import json

import pytest

import chaintag
from chaintag import ChaintagError
from tests.commands import output
from tests.paths import DEV, STORED

TEXT = "Maria Santos flew to Lisbon-bound friends. They left Berlin."
SPANS = [(0, 12, "PER"), (21, 25, "LOC"), (53, 59, "LOC")]


@pytest.fixture(scope="module")
def stored():
    return chaintag.load(STORED, threads=1)


def test_a_file_scores_as_on_the_command_line_and_nothing_is_printed(stored, capsys):
    scores = chaintag.evaluate(stored, DEV, rule="strict", threshold=0.9, types=["PER", "LOC"])
    assert capsys.readouterr() == ("", "")
    flags = "--rule", "strict", "--threshold", 0.9, "--types", "PER,LOC", "--json"
    assert scores.as_json() == json.loads(output(capsys, "evaluate", STORED, DEV, *flags))
    assert list(scores.types) == ["LOC", "PER"]


def test_sentences_and_pairs_of_tokens_and_tags_score_as_their_file_does(stored, dev_set):
    scores = chaintag.score(dev_set, stored.tag(dev_set))
    assert chaintag.evaluate(stored, DEV) == chaintag.evaluate(stored, iter(dev_set)) == scores
    assert chaintag.evaluate(stored, [(s.tokens, s.tags) for s in dev_set]).f1 == scores.f1


@pytest.mark.filterwarnings("ignore:.*cuts a word")
def test_pairs_of_text_and_spans_score_as_their_file_does(stored, tmp_path):
    (tmp_path / "gold.jsonl").write_text(json.dumps({"text": TEXT, "label": SPANS}) + "\n")
    scores = chaintag.evaluate(stored, [(TEXT, SPANS)])
    assert scores == chaintag.evaluate(stored, tmp_path / "gold.jsonl")
    assert 0 < scores.recall < 1


@pytest.mark.parametrize(
    ("gold", "options", "message"),
    [
        ([], {}, "the gold has no tokens"),
        (None, {}, "item 0 of the gold must be a Sentence with tags"),
        (["Ada wrote"], {}, "item 0 of the gold must be a Sentence with tags"),
        ([(["Ada", "wrote"], ["NOUN", "VERB"])], {}, "have nothing in common with the model's"),
        ([(["Ada", "wrote"], ["B-PER", "?"])], {}, "partial labels"),
        ([(["Ada"], ["B-PER"])], {"column": 2}, "column is for files"),
        (DEV, {"rule": "lenient"}, "unknown rule 'lenient'"),
        (DEV, {"types": ["PRE"]}, "PRE"),
        ("missing.conll", {}, "missing.conll"),
    ],
)
def test_what_cannot_be_scored_is_refused(stored, gold, options, message):
    with pytest.raises(ChaintagError, match=message):
        chaintag.evaluate(stored, gold, **options)


def test_a_models_folder_is_not_a_tagger():
    with pytest.raises(ChaintagError, match=r"expected a Tagger, as chaintag\.load gives"):
        chaintag.evaluate(STORED, DEV)
