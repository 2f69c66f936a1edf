import csv
import itertools
import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from chaintag import Sentence
from chaintag.cli.main import main
from chaintag.data.tagset import TagSet
from chaintag.layers.decoding.notation import Notation
from chaintag.layers.decoding.posterior import ChainPosterior
from chaintag.model import Layer
from chaintag.training.supervision.training_data import TrainingData
from chaintag.training.workflows.audit import _folds, audit
from tests.paths import EXAMPLES


@pytest.mark.parametrize("scheme", ["BIO", "IOB1", "IOE1", "BIOES"])
@given(st.integers(0, 10_000))
def test_the_odds_are_those_of_all_paths_and_suggestions_are_legal(scheme, seed):
    random, notation = np.random.default_rng(seed), Notation(TagSet(("O", "I-X"), scheme))
    emissions = random.normal(size=(1, 4, 5)).astype(np.float32)
    moves, start, end = notation.rules
    paths = np.array(list(itertools.product(range(5), repeat=4)))
    scores = emissions[0, range(4), paths].sum(1) + moves[paths[:, :-1], paths[:, 1:]].sum(1)
    weights = np.exp(scores + start[paths[:, 0]] + end[paths[:, -1]])
    gold, best = paths[random.choice(np.flatnonzero(weights))], paths[weights.argmax()]
    tags = [notation.written.tags[tag] for tag in notation.write(gold[None])[0]]
    data = TrainingData(
        (Layer("", "tags", notation.written),), [Sentence(tuple("abcd"), tuple(tags))], [{}]
    )
    posterior = ChainPosterior(emissions, moves, start, end, np.ones((1, 4), bool))
    for suspect in audit(data, [(np.arange(1), posterior)])[0]:
        stretch = slice(suspect.start, suspect.end)
        ours, theirs = (
            weights[(paths[:, stretch] == p[stretch]).all(1)].sum() for p in (best, gold)
        )
        evidence = (ours / (weights.sum() - ours) * (weights.sum() - theirs) / theirs) ** 0.5
        found, marked = (np.isin(p[stretch], [1, 4]).sum() for p in (best, gold))
        odds = evidence * np.exp(-4.0 * (max(found, marked) + (found == 0)))
        assert suspect.probability == pytest.approx(odds / (1 + odds), rel=1e-3)
        tags[stretch] = suspect.suggested
    assert tags == [notation.written.tags[tag] for tag in notation.write(best[None])[0]]


def test_copies_of_a_sentence_share_a_fold():
    folds = _folds([Sentence((str(number % 7),)) for number in range(21)], 0)
    assert set(folds) == set(range(5)) and folds[:7].tolist() * 3 == folds.tolist()


@pytest.fixture
def corpus(tmp_path):
    """With one wrong label, on the last line but one."""
    text = (EXAMPLES / "train.conll").read_text().rstrip() + "\n\n"
    (tmp_path / "a.conll").write_text(text + "=1+1 O\nlives O\nin O\nParis B-PER\n. O\n")
    return tmp_path / "a.conll", text.count("\n") + 4


@pytest.mark.parametrize(
    "recipe", [["--recipe", "features"], ["--epochs", "5", "--set", "hidden_size=24"]]
)
def test_a_wrong_label_is_ranked_high(corpus, train_set, capsys, recipe):
    assert main(["audit", str(corpus[0]), "--json", "--threads", "1", *recipe]) == 0
    printed = capsys.readouterr()
    rows = json.loads(printed.out)
    expected = {"sentence": len(train_set), "line": corpus[1], "start": 3, "end": 4}
    expected |= {"given": ["B-PER"], "suggested": ["B-LOC"]}
    assert any(expected.items() <= row.items() for row in rows[:20])
    assert rows == sorted(rows, key=lambda row: -row["probability"])
    assert "cross-validated F1" in printed.err


def test_a_spreadsheet_runs_none_of_the_text(corpus, tmp_path):
    assert (
        main(["audit", str(corpus[0]), "--recipe", "features", "-o", str(tmp_path / "a.csv")]) == 0
    )
    rows = list(csv.DictReader((tmp_path / "a.csv").read_text().splitlines()))
    assert "'=1+1 lives in [Paris] ." in [r["context"] for r in rows if r["line"] == str(corpus[1])]


def test_an_output_may_be_named_after_its_input(corpus):
    arguments = [
        "audit",
        str(corpus[0]),
        "--recipe",
        "features",
        "-o",
        str(corpus[0].with_suffix(".txt")),
    ]
    corpus[0].with_suffix(".txt").touch()
    assert main(arguments) == 0


def test_what_cannot_be_audited_is_refused(corpus, tmp_path, capsys):
    (tmp_path / "few").write_text("a B-X\n\nb O\n")
    (tmp_path / "partial").write_text("a B-X\n\nb ?\n")
    for arguments, cause in [
        ([tmp_path / "few"], "5 different sentences"),
        ([tmp_path / "partial"], "partial:3"),
        ([corpus[0], "-o", corpus[0]], "holds the input"),
        ([corpus[0], "--set", "head=history"], "history"),
    ]:
        assert main(["audit", *map(str, arguments)]) == 1
        assert cause in capsys.readouterr().err
