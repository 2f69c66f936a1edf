import pytest

import chaintag
from chaintag import ChaintagError, Sentence
from chaintag.model import read_model_folder
from tests import treebank
from tests.training.partial_labels import keeping

DRUGS = [
    Sentence((who, "took", drug, "today"), ("O", "O", "B-DRUG", "O"))
    for who in ("She", "He", "They", "We")
    for drug in ("aspirin", "ibuprofen", "βlocker", "insulin", "codeine")
]
QUIET = {"threads": 1, "quiet": True}


@pytest.fixture(params=["fast", "features"])
def source(request, model, train_set, tmp_path):
    if request.param == "fast":
        return model
    chaintag.train(train_set, recipe="features", out=tmp_path / "source", **QUIET)
    return tmp_path / "source"


def test_a_new_type_is_learnt_and_the_old_ones_are_kept(source, train_set, dev_set):
    files = {path: path.read_bytes() for path in source.iterdir()}
    unmarked = [keeping(sentence, lambda _: False) for sentence in train_set[::3]]
    tagger = chaintag.train(DRUGS + unmarked, from_model=source, **QUIET)
    assert tagger.tag("She took insulin today").tags == ("O", "O", "B-DRUG", "O")
    old = chaintag.load(source)
    before, after = (chaintag.score(dev_set, each.tag(dev_set)).f1 for each in (old, tagger))
    assert after > before - 0.05
    assert files == {path: path.read_bytes() for path in source.iterdir()}
    assert set(tagger.model.layers[0].seen) > set(old.model.layers[0].seen)


def test_the_sources_guesses_never_serve_as_a_dev_set(source):
    bundle = chaintag.train(DRUGS, from_model=source, epochs=1, **QUIET).model
    assert bundle.training.epochs[0].dev is None
    assert bundle.layers[0].calibrations == read_model_folder(source).layers[0].calibrations


def test_o_corrects_the_source_on_request(source):
    fixes = [Sentence(("Siemens", "opened", "in", "Berlin"), ("O", "O", "O", "B-LOC"))] * 60
    for unknown, tag in (True, "B-ORG"), (False, "O"):
        tagger = chaintag.train(
            fixes, from_model=source, settings={"unknown_types": unknown}, **QUIET
        )
        assert tagger.tag(fixes[0]).tags[0] == tag


def assert_starts_where_it_ended(old, new, sentences):
    """Where the new type is ruled out, the two give every reading the same odds."""
    for sentence in sentences:
        first, second = old.tag(sentence, nbest=2, calibrated=False).nbest
        found = {
            r.tags: r.probability for r in new.tag(sentence, nbest=300, calibrated=False).nbest
        }
        odds = found[first.tags] / found[second.tags]
        assert odds == pytest.approx(first.probability / second.probability, rel=0.02)


@pytest.mark.parametrize("head", ["crf", "pair-crf", "independent"])
def test_every_old_weight_keeps_its_meaning(train, head, tmp_path):
    old = train(settings={"head": head}, out=tmp_path)
    new = chaintag.train(
        DRUGS, from_model=tmp_path, settings={"learning_rate": 1e-9}, epochs=1, **QUIET
    )
    assert_starts_where_it_ended(
        old, new, [Sentence(("Siemens", "left")), Sentence(("in", "Oslo"))]
    )


def test_every_old_feature_keeps_its_meaning(train_set, encoder, tmp_path):
    old = chaintag.train(
        train_set, recipe="features", vectors=encoder, out=tmp_path, epochs=1, **QUIET
    )
    new = chaintag.train(DRUGS, from_model=tmp_path, settings={"c1": 1000}, epochs=1, **QUIET)
    assert_starts_where_it_ended(
        old, new, [Sentence(("Siemens", "left")), Sentence(("in", "Oslo"))]
    )


def test_the_history_heads_start_row_stays_last(train, train_set, tmp_path):
    without = [keeping(sentence, lambda entity: entity.type != "LOC") for sentence in train_set]
    with pytest.warns(chaintag.ChaintagWarning):
        train(without, settings={"head": "history"}, out=tmp_path, epochs=1)
    new = chaintag.train(
        train_set, from_model=tmp_path, settings={"learning_rate": 1e-9}, epochs=1, **QUIET
    )
    old, grown = (
        bundle.weights["head.layers.0.0.previous.weight"]
        for bundle in (read_model_folder(tmp_path), new.model)
    )
    assert grown == pytest.approx(old[[0, 0, 0, 0, *range(10)]], abs=1e-6)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"settings": {"hidden_size": 7}}, "must keep it"),
        ({"recipe": "features"}, "keeps its recipe"),
        ({"vectors": "glove.txt"}, "keeps its vectors"),
        ({"train": [(["dogs", "bark"], ["NOUN", "VERB"])]}, "another kind"),
    ],
)
def test_what_would_break_the_model_is_refused(model, options, cause):
    with pytest.raises(ChaintagError, match=cause):
        chaintag.train(**{"train": DRUGS, "from_model": model} | options)


def test_the_source_cannot_be_the_destination(model):
    with pytest.raises(ChaintagError, match="stays as it is"):
        chaintag.train(DRUGS, from_model=model, out=model, overwrite=True)


def test_replacing_types_starts_each_layer_from_the_old_one_that_is_like_it(mixed_model, capsys):
    """The model's entities are its last layer, and nested."""

    def renamed(sentence):
        shapes = tuple("TITLE" if token.istitle() else "OTHER" for token in sentence.tokens)
        names = tuple(tag.replace("PER", "HUMAN") for tag in sentence.tags)
        return Sentence(sentence.tokens, layers={"shape": shapes, "names": names})

    corpus = list(map(renamed, treebank.nested_sentences(30)))
    options = {"settings": {"learning_rate": 1e-9}, "epochs": 1, "threads": 1, "dev": corpus}
    tagger = chaintag.train(corpus, from_model=mixed_model, replace_types=True, **options)
    assert "HUMAN as PER" in capsys.readouterr().err
    assert tagger.layers == ("shape", "names") and tagger.info["layer_dev_scores"]["names"] > 0.9
