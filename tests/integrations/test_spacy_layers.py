"""The component with several layers and with nested entities."""

import pytest
import spacy
from spacy.tokens import Span
from spacy.training import Example

import chaintag
from tests.treebank import rows

CLUB = "Ada saw FC Bonn Arena."
NESTED = [("Ada", "PER"), ("FC Bonn Arena", "FAC"), ("FC Bonn", "ORG"), ("Bonn", "LOC")]


def pipeline(model, **config):
    nlp = spacy.blank("xx")
    nlp.add_pipe("chaintag", config={"model": str(model), "threads": 1} | config)
    return nlp


def named(spans):
    return [(span.text, span.label_) for span in spans]


@pytest.mark.parametrize("fixture", ["nested_entities_model", "mixed_model"])
def test_spans_has_every_entity_and_ents_the_outermost(fixture, request):
    model = request.getfixturevalue(fixture)
    doc, record = pipeline(model)(CLUB), chaintag.load(model).tag(CLUB)
    assert (named(doc.spans["sc"]), named(doc.ents)) == (NESTED, NESTED[:2])
    entities = (record.layers["entities"] if record.layers else record).entities
    assert [span._.ent_confidence for span in doc.spans["sc"]] == [e.confidence for e in entities]


def test_each_layer_sets_its_attribute_also_in_a_saved_pipeline(mixed_model, tmp_path):
    pipeline(mixed_model).to_disk(tmp_path)
    words = [word for word, *_ in rows(1)[0]]
    space, *tokens = spacy.load(tmp_path)("\n" + " ".join(words))
    layers = chaintag.load(mixed_model).tag_tokens(words).layers
    found = [(t.pos_, str(t.morph) or "_", t.lemma_, t.tag_) for t in tokens]
    assert found == [(upos, feats, lemma, "") for _, upos, feats, lemma in rows(1)[0]]
    assert tuple(token._.lemma_confidence for token in tokens) == layers["lemma"].confidences
    assert (space.pos_, str(space.morph), space.lemma_) == ("SPACE", "", "\n")


def test_only_the_targets_that_are_named_are_set(mixed_model):
    doc = pipeline(mixed_model, target=["spans", "lemma"], spans_key="all")(CLUB)
    assert list(doc.spans) == ["all"] and doc.has_annotation("LEMMA")
    assert not any(map(doc.has_annotation, ["ENT_IOB", "POS", "MORPH"]))


@pytest.mark.parametrize("overwrite", [False, True])
def test_earlier_annotation_stays_unless_it_is_overwritten(mixed_model, overwrite):
    nlp = pipeline(mixed_model, overwrite=overwrite)
    doc = nlp.make_doc(CLUB)
    doc.ents = doc.spans["sc"] = [Span(doc, 4, 5, "WORD")]
    doc[0].lemma_ = "mine"
    doc[0].set_morph("Mine=Yes")
    doc = nlp(doc)
    earlier = [] if overwrite else [("Arena", "WORD")]
    assert named(doc.spans["sc"]) == earlier + NESTED
    assert named(doc.ents) == (NESTED[:1] + earlier if earlier else NESTED[:2])
    assert [doc[0].lemma_ == "mine", "Mine=Yes" in doc[0].morph] == [not overwrite] * 2


def test_spacy_scores_every_target(mixed_model):
    nlp = pipeline(mixed_model)
    gold = nlp(CLUB)
    gold[0].set_morph("Other=Yes")
    gold.spans["sc"] = list(gold.spans["sc"])[:2]
    scores = nlp.evaluate([Example(nlp.make_doc(CLUB), gold)])
    assert [scores[name] for name in ("ents_f", "pos_acc", "lemma_acc")] == [1, 1, 1]
    assert (scores["morph_acc"], scores["spans_sc_p"]) == pytest.approx((5 / 6, 0.5))
