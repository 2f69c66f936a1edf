"""A tagger with layers or nested entities, as its user sees it."""

import json
import pickle
from dataclasses import replace

import numpy as np
import pytest

import chaintag
from chaintag import ChaintagError
from chaintag.api import compact, describe
from chaintag.data.annotation import Annotation
from chaintag.families.loading import open_tagger
from tests import treebank
from tests.commands import base_install
from tests.making import with_first_layer
from tests.treebank import spans_of

WORDS = ["zomuplardan", "kutosiyor", "."]


@pytest.fixture(scope="module")
def morphology(morphology_model):
    return chaintag.load(morphology_model, threads=1)


@pytest.fixture(scope="module")
def nested(nested_entities_model):
    return chaintag.load(nested_entities_model, threads=1)


def test_one_pass_fills_every_layer_for_words_that_were_never_seen(morphology):
    record = morphology.tag_tokens(WORDS)
    assert morphology.layers == tuple(record.layers) == ("upos", "feats", "lemma")
    assert record.tags == record.layers["upos"].tags == ("NOUN", "VERB", "PUNCT")
    assert record.layers["feats"].tags == ("Case=Abl|Number=Plur", "Tense=Pres", "_")
    assert record.layers["lemma"].tags == ("zomup", "kutosmek", ".")
    assert all(0.5 < p <= 1 for layer in record.layers.values() for p in layer.confidences)
    assert record.as_json()["layers"]["lemma"]["tags"] == ["zomup", "kutosmek", "."]


def test_an_answer_does_not_depend_on_the_batch_or_the_threads(morphology_model, morphology):
    inputs = [
        [],
        "",
        " ",
        WORDS,
        " ".join(WORDS * 2),
        *([w for w, *_ in s] for s in treebank.rows(1200, 2)),
    ]
    together = chaintag.load(morphology_model, threads=2).tag(inputs)
    assert together[:40] == [morphology.tag([each])[0] for each in inputs[:40]]
    assert together == pickle.loads(pickle.dumps(morphology)).tag(inputs)
    assert together[0].layers["lemma"] == Annotation((), (), scheme="plain")
    assert morphology.tag([]) == []


def test_some_of_the_layers_give_the_same_answers_as_all(morphology_model, morphology):
    whole = morphology.tag_tokens(WORDS).layers
    two = chaintag.load(morphology_model, layers=["lemma", "upos"]).tag_tokens(WORDS)
    assert two.layers == {name: whole[name] for name in ("lemma", "upos")}
    assert two.tags == whole["lemma"].tags
    for name, layer in whole.items():
        alone = chaintag.load(morphology_model, layers=[name]).tag_tokens(WORDS)
        assert (alone.tags, alone.confidences, alone.layers) == (*layer[:2], None)
    with pytest.raises(ChaintagError, match=r"no layer 'xpos'. Choose among: upos, feats, lemma"):
        chaintag.load(morphology_model, layers=["xpos"])


def test_decoding_options_apply_to_the_first_layer(morphology_model, morphology):
    record = morphology.tag_tokens(WORDS, forced=["VERB", None, None], nbest=2)
    assert record.tags[0] == record.layers["upos"].tags[0] == record.nbest[1].tags[0] == "VERB"
    assert record.layers["lemma"] == morphology.tag_tokens(WORDS).layers["lemma"]
    features = chaintag.load(morphology_model, layers=["feats"])
    plain, ranked = features.tag_tokens(WORDS), features.tag_tokens(WORDS, nbest=3)
    assert ranked.nbest[0].tags == plain.tags
    assert ranked.nbest[0].probability == pytest.approx(np.prod(plain.confidences), rel=1e-4)
    with pytest.raises(ChaintagError, match="lemma holds lemmas"):
        chaintag.load(morphology_model, layers=["lemma"]).tag_tokens(WORDS, nbest=2)


def test_entities_come_by_their_start_and_the_longer_first(nested):
    text = "Eva saw FC Kiel Arena. Max said Ulm won."
    record = nested.tag(text)
    assert nested.is_nested and nested.layers == () and record.layers is None
    assert [(e.type, e.text) for e in record.entities] == [
        *[("PER", "Eva"), ("FAC", "FC Kiel Arena"), ("ORG", "FC Kiel"), ("LOC", "Kiel")],
        *[("PER", "Max"), ("ORG", "Ulm"), ("TEAM", "Ulm")],
    ]
    assert record.tags[:5] == ("B-PER", "O", "B-FAC", "I-FAC", "I-FAC")
    assert all(
        text[e.start_char : e.end_char] == e.text and e.confidence > 0.5 for e in record.entities
    )


def test_an_inner_entity_becomes_outermost_when_its_parents_type_is_dropped(nested):
    record = nested.tag_tokens(["Eva", "saw", "FC", "Kiel", "Arena", "."], types=["ORG", "LOC"])
    assert spans_of(record) == [(2, 4, "ORG"), (3, 4, "LOC")]
    assert record.tags == ("O", "O", "B-ORG", "I-ORG", "O", "O")


def test_each_level_has_its_own_calibration_and_the_threshold_holds_for_all(nested):
    (layer,), tokens = nested.model.layers, ["Eva", "joined", "FC", "Kiel", "."]
    halved = replace(layer.calibrations[1], knots=(0.0, 1.0), values=(0.0, 0.5))
    calibrations = (layer.calibrations[0], halved, *layer.calibrations[2:])
    tagger = open_tagger(with_first_layer(nested.model, calibrations=calibrations), 1)
    assert [e.confidence > 0.5 for e in tagger.tag_tokens(tokens).entities] == [True, True, False]
    assert spans_of(tagger.tag_tokens(tokens, threshold=0.5)) == [(0, 1, "PER"), (2, 4, "ORG")]
    assert tagger.tag_tokens(tokens, calibrated=False).entities[2].confidence > 0.5


def test_a_saved_or_compacted_model_keeps_its_layers(morphology_model, morphology, tmp_path):
    morphology.save(tmp_path / "copy")
    assert chaintag.load(tmp_path / "copy").tag_tokens(WORDS) == morphology.tag_tokens(WORDS)
    compact(morphology_model, tmp_path / "small")
    assert chaintag.load(tmp_path / "small").tag_tokens(WORDS).layers["lemma"].tags[1] == "kutosmek"
    described = describe(tmp_path / "small")
    assert [layer["kind"] for layer in described["layers"].values()] == [
        "tags",
        "features",
        "lemmas",
    ]


def test_the_base_install_trains_and_tags_with_layers(treebank_files, tmp_path):
    options = ["--column", treebank.COLUMNS, "--epochs", 1, "--threads", 1, "--out", tmp_path / "m"]
    trained = base_install("train", treebank_files[0], *options)
    assert trained.returncode == 0, trained.stderr
    tagged = base_install("tag", tmp_path / "m", "--text", " ".join(WORDS), "--to", "jsonl")
    assert list(json.loads(tagged.stdout)["layers"]) == ["upos", "feats", "lemma"]


@pytest.mark.parametrize("names", [["upos"], ["lemma", "feats"]])
def test_the_dev_score_of_some_layers_leaves_out_the_others(morphology_model, morphology, names):
    scores = [morphology.info["layer_dev_scores"][name] for name in names]
    info = chaintag.load(morphology_model, layers=names).info
    assert info["dev_score"] == sum(scores) / len(scores)
    scored = [epoch["epoch"] for epoch in info["epochs"] if epoch["dev_score"] is not None]
    assert scored == [info["best_epoch"]]
