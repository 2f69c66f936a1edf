import json

import pytest

import chaintag
from chaintag import ChaintagError
from chaintag.cli.main import main
from tests import treebank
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
        ([(["Ada", "wrote"], ["NOUN", "VERB"])], {}, "fit none of the model's layers"),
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


@pytest.fixture(scope="module")
def mixed(mixed_model):
    return chaintag.load(mixed_model, threads=1)


@pytest.fixture
def clubs(tmp_path):
    """Text with spans. The town in the second club is not marked."""
    records = [
        {"text": "Ada joined FC Bonn.", "label": [[0, 3, "PER"], [11, 18, "ORG"], [14, 18, "LOC"]]},
        {"text": "Eva joined FC Kiel.", "label": [[0, 3, "PER"], [11, 18, "ORG"]]},
    ]
    (tmp_path / "clubs.jsonl").write_text("".join(json.dumps(r) + "\n" for r in records))
    return tmp_path / "clubs.jsonl"


def test_a_treebank_scores_the_layers_that_it_has(mixed, mixed_model, treebank_files, capsys):
    dev = treebank_files[1]
    gold = chaintag.read(dev, column=treebank.COLUMNS)
    scores = chaintag.evaluate(mixed, dev)
    assert scores == chaintag.score(gold, mixed.tag(gold)) == chaintag.evaluate(mixed, gold)
    assert list(scores.layers) == ["upos", "feats", "lemma"]
    assert main(["evaluate", str(mixed_model), str(dev)]) == 0
    printed = capsys.readouterr()
    assert "has no labels for entities" in printed.err
    assert f"Lemmas {100 * scores.conll18['Lemmas']:.2f}" in printed.out


@pytest.mark.filterwarnings("ignore:.*was dropped")
def test_an_entity_corpus_scores_its_layer_with_every_level(mixed, clubs):
    scores = chaintag.evaluate(mixed, clubs)
    assert list(scores.layers) == ["entities"]
    assert (scores.precision, scores.recall) == (5 / 6, 1)
    assert [level.precision for level in scores.levels] == [1, 0.5]
    assert chaintag.evaluate(mixed, clubs, nested=False).f1 == 1


def test_a_column_under_another_name_finds_its_layer_by_its_tags(mixed, tmp_path):
    rows = ("".join(f"{w} {lemma} {upos}\n" for w, upos, _, lemma in s) for s in treebank.rows(9))
    (tmp_path / "gold.conll").write_text("\n".join(rows))
    assert list(chaintag.evaluate(mixed, tmp_path / "gold.conll").layers) == ["upos"]
    layers = chaintag.evaluate(mixed, tmp_path / "gold.conll", column=[2, 3]).layers
    assert list(layers) == ["upos", "lemma"] and layers["lemma"].accuracy > 0.9


def test_a_column_that_is_named_and_fits_no_layer_is_refused(mixed, tmp_path):
    (tmp_path / "gold.conll").write_text("bomup NOUN red\n. PUNCT green\n")
    with pytest.raises(ChaintagError, match=r"column 3 \(green, red\) fit none of the model's"):
        chaintag.evaluate(mixed, tmp_path / "gold.conll", column="2,3")


def test_a_layer_that_is_chosen_scores_as_among_all(mixed, mixed_model, treebank_files, capsys):
    dev = treebank_files[1]
    for name, scores in chaintag.evaluate(mixed, dev).layers.items():
        alone = output(capsys, "evaluate", mixed_model, dev, "--layers", name, "--json")
        assert json.loads(alone)["accuracy"] == scores.accuracy


def test_a_type_that_is_kept_alone_becomes_the_outermost(nested_entities_model, clubs):
    scores = chaintag.evaluate(chaintag.load(nested_entities_model), clubs, types=["LOC"])
    assert (scores.precision, scores.recall, len(scores.levels)) == (0.5, 1, 1)


def test_a_flat_model_is_scored_on_inner_entities_if_asked(stored):
    gold = [("Bayer opened an office in Lisbon.", [(0, 5, "ORG"), (0, 5, "PER")])]
    assert [level.recall for level in chaintag.evaluate(stored, gold, nested=True).levels] == [1, 0]
