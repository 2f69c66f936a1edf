import pickle
import shutil
import subprocess
import sys

import pytest
import spacy
from spacy.tokens import Doc, DocBin, Span
from spacy.training import Example

import chaintag
from chaintag import ChaintagError, ChaintagWarning
from chaintag.data.tagset import TagSet
from chaintag.model import read_model_folder, write_model
from tests.making import with_first_layer
from tests.manual import blocks
from tests.paths import ROOT, STORED

TEXT = "Bayer opened an office in Lisbon."
TEXTS = [TEXT, "", " \n ", "🙂 Marie  Curie left Lisbon-Porto.\n\nThey flew to Paris.", "it rained"]
# As many as the stored model has tags in training.
UNIVERSAL = ("ADJ", "ADP", "ADV", "AUX", "DET", "INTJ", "NOUN", "NUM", "PART", "PRON", "PROPN")
UNIVERSAL += ("PUNCT", "VERB")


@pytest.fixture(scope="module")
def tagger():
    return chaintag.load(STORED, threads=1)


@pytest.fixture
def renamed(tmp_path):
    """The stored model with other names for its tags."""

    def rename(tags, scheme):
        write_model(
            with_first_layer(read_model_folder(STORED), tagset=TagSet(tags, scheme)),
            tmp_path / "model",
        )
        return tmp_path / "model"

    return rename


def pipeline(model=STORED, **config):
    nlp = spacy.blank("xx")
    nlp.add_pipe("chaintag", config={"model": model and str(model), "threads": 1} | config)
    return nlp


def found(doc):
    return [(e.start_char, e.end_char, e.label_, e._.ent_confidence) for e in doc.ents]


def expected(record):
    return [(e.start_char, e.end_char, e.type, e.confidence) for e in record.entities]


def named(doc):
    return [(entity.text, entity.label_) for entity in doc.ents]


def test_the_manuals_examples_run(tmp_path, monkeypatch, capsys):
    shutil.copytree(STORED, tmp_path / "ner")
    monkeypatch.chdir(tmp_path)
    for block in blocks("docs/deploy.md", "python"):
        if "import spacy" in block:
            exec(block, {})
    printed = capsys.readouterr().out
    assert "LOC Lisbon 0.9" in printed and "[('DRUG', 'Aspirin'), ('LOC', 'Lisbon')]" in printed


@pytest.mark.parametrize("processes", [1, 2])
def test_entities_are_the_librarys(tagger, processes):
    docs = list(pipeline().pipe(TEXTS, batch_size=2, n_process=processes))
    assert list(map(found, docs)) == list(map(expected, tagger.tag(TEXTS)))
    assert named(docs[0]) == [("Bayer", "ORG"), ("Lisbon", "LOC")]
    assert all(doc.has_annotation("ENT_IOB", require_complete=True) for doc in docs)


def test_an_entity_that_takes_our_place_does_not_take_our_confidence():
    doc = pipeline()(TEXT)
    first = doc.ents[0]
    assert first._.ent_confidence > 0
    doc.ents = [doc.char_span(first.start_char, first.end_char, "DRUG")]
    assert doc.ents[0]._.ent_confidence is None


@pytest.mark.filterwarnings("error")
def test_confidences_stay_when_docs_are_joined_cut_or_stored(tagger):
    docs = list(pipeline().pipe(TEXTS))
    wanted = [entity.confidence for record in tagger.tag(TEXTS) for entity in record.entities]
    joined = Doc.from_docs(docs)
    (stored,) = DocBin(docs=[joined], store_user_data=True).get_docs(joined.vocab)
    for doc, first in (joined, 0), (stored, 0), (joined[1:].as_doc(copy_user_data=True), 1):
        assert [entity._.ent_confidence for entity in doc.ents] == wanted[first:]


def test_only_a_folder_that_holds_a_model_hides_an_installed_one(
    tagger, install, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    install(STORED, "tiny")
    (tmp_path / "tiny").mkdir()
    nlp = pipeline("tiny")
    assert nlp.pipe_labels["chaintag"] == ["LOC", "ORG", "PER"]
    assert found(nlp(TEXT)) == expected(tagger.tag(TEXT))
    write_model(
        with_first_layer(read_model_folder(STORED), tagset=TagSet(UNIVERSAL, "plain")),
        tmp_path / "tiny",
    )
    nlp = pipeline("tiny")
    monkeypatch.chdir(ROOT)
    assert nlp(TEXT).has_annotation("POS")


def test_options_reach_the_tagger():
    assert named(pipeline(options={"threshold": 0.8})(TEXT)) == [("Lisbon", "LOC")]


def test_a_saved_pipeline_loads_in_a_new_process_without_its_first_model_folder(tagger, tmp_path):
    pipeline(shutil.copytree(STORED, tmp_path / "ner")).to_disk(tmp_path / "pipeline")
    shutil.rmtree(tmp_path / "ner")
    program = f"""
import sys
sys.modules["torch"] = None
import spacy
spacy.blank("xx")
assert "chaintag.runtime" not in sys.modules
nlp = spacy.load(sys.argv[1])
print(nlp.pipe_labels["chaintag"])
print([(e.start_char, e.end_char, e.label_, e._.ent_confidence) for e in nlp({TEXT!r}).ents])
"""
    command = [sys.executable, "-c", program, tmp_path / "pipeline"]
    lines = subprocess.check_output(command, text=True).splitlines()
    assert lines == ["['LOC', 'ORG', 'PER']", str(expected(tagger.tag(TEXT)))]


def test_a_loaded_pipeline_can_be_saved_over_itself(tagger, tmp_path):
    pipeline().to_disk(tmp_path)
    spacy.load(tmp_path).to_disk(tmp_path)
    assert found(spacy.load(tmp_path)(TEXT)) == expected(tagger.tag(TEXT))


def test_bytes_and_pickles_hold_the_model(tagger, tmp_path):
    nlp = pipeline(shutil.copytree(STORED, tmp_path / "ner"))
    pickled, data = pickle.dumps(nlp), nlp.to_bytes()
    shutil.rmtree(tmp_path / "ner")
    for copy in pickle.loads(pickled), pipeline(None).from_bytes(data):
        assert found(copy(TEXT)) == expected(tagger.tag(TEXT))
    with pytest.raises(ChaintagError, match="damaged"):
        nlp.get_pipe("chaintag").from_bytes(b"not a model")


@pytest.mark.parametrize(("label", "forced"), [("PER", "PER"), ("DRUG", "O")])
def test_the_model_decodes_around_an_earlier_entity(tagger, label, forced):
    nlp, text = pipeline(), "Marie Curie left for Lisbon."
    doc = nlp.make_doc(text)
    doc.ents = [Span(doc, 1, 2, label, kb_id="Q1", span_id="curie")]
    others = [e for e in expected(tagger.tag(text, forced=[(6, 11, forced)])) if e[0] != 6]
    assert found(nlp(doc)) == sorted([*others, (6, 11, label, None)])
    assert (doc[1].ent_kb_id_, doc[1].ent_id_) == ("Q1", "curie")


def test_a_blocked_token_stays_blocked():
    nlp = pipeline()
    doc = nlp.make_doc(TEXT)
    doc.set_ents([], blocked=[doc[5:6]], default="unmodified")
    assert named(nlp(doc)) == [("Bayer", "ORG")] and doc[5].ent_iob_ == "B"


def test_an_earlier_entity_of_white_space_stays():
    nlp = pipeline()
    doc = nlp.make_doc("\n" + TEXT)
    doc.ents = [Span(doc, 0, 1, "LOC")]
    assert named(nlp(doc)) == [("\n", "LOC"), ("Bayer", "ORG"), ("Lisbon", "LOC")]


def test_earlier_entities_may_touch_though_the_models_scheme_cannot_write_that(renamed):
    nlp = pipeline(renamed(("O", "I-LOC", "I-ORG", "I-PER"), "IO"))
    doc = nlp.make_doc("in Lisbon Paris")
    doc.ents = [Span(doc, 1, 2, "LOC"), Span(doc, 2, 3, "LOC")]
    assert named(nlp(doc)) == [("Lisbon", "LOC"), ("Paris", "LOC")]


def test_overwrite_replaces_entities_and_their_links(tagger):
    nlp = pipeline(overwrite=True)
    doc = nlp.make_doc(TEXT)
    doc.ents = [Span(doc, 0, 2, "DRUG", kb_id="Q1", span_id="old")]
    assert found(nlp(doc)) == expected(tagger.tag(TEXT))
    assert not any(token.ent_kb_id or token.ent_id for token in doc)


def test_an_entity_is_widened_to_whole_tokens():
    nlp = pipeline()
    assert named(nlp(Doc(nlp.vocab, TEXT.split()))) == [("Bayer", "ORG"), ("Lisbon.", "LOC")]


def test_of_two_entities_in_one_token_the_surer_stays():
    nlp = pipeline()
    with pytest.warns(ChaintagWarning, match="left out"):
        assert named(nlp(Doc(nlp.vocab, [TEXT], [False]))) == [(TEXT, "LOC")]


def test_an_entity_with_no_type_gets_a_label(renamed):
    nlp = pipeline(renamed(("O", "B", "I", "B-ORG", "I-ORG", "B-PER", "I-PER"), "BIO"))
    assert nlp.pipe_labels["chaintag"] == ["ENTITY", "ORG", "PER"]
    assert named(nlp(TEXT))[-1] == ("Lisbon", "ENTITY")


@pytest.mark.parametrize(
    ("tags", "target", "attribute", "space"),
    [
        (UNIVERSAL, None, "pos", "SPACE"),
        (UNIVERSAL, "tag", "tag", "_SP"),
        (tuple(f"T{number}" for number in range(13)), None, "tag", "_SP"),
    ],
)
def test_plain_tags_go_to_spacys_own_tokens(renamed, tags, target, attribute, space):
    model = renamed(tags, "plain")
    empty, doc = pipeline(model, target=target).pipe(["", "She left Lisbon-Porto.\n\nThey came."])
    sentences = [["She", "left", "Lisbon", "-", "Porto", "."], ["They", "came", "."]]
    first, second = (
        list(zip(record.tags, record.confidences, strict=True))
        for record in chaintag.load(model).tag(sentences)
    )
    answers = [(getattr(t, f"{attribute}_"), t._.get(f"{attribute}_confidence")) for t in doc]
    assert answers == [*first, (space, None), *second] and not empty and not doc.ents


def test_tags_follow_the_docs_own_sentences(renamed):
    model, words = renamed(UNIVERSAL, "plain"), ["Marie", "Curie", "left", "Lisbon"]
    nlp = pipeline(model)
    doc = nlp(Doc(nlp.vocab, words, sent_starts=[True, True, False, False]))
    first, second = chaintag.load(model).tag([words[:1], words[1:]])
    assert tuple(token._.pos_confidence for token in doc) == first.confidences + second.confidences


@pytest.mark.parametrize("overwrite", [False, True])
def test_earlier_tags_are_forced_unless_overwritten(renamed, overwrite):
    model, words = renamed(UNIVERSAL, "plain"), ["Marie", "Curie", "left", "Lisbon"]
    nlp = pipeline(model, overwrite=overwrite)
    doc = nlp(Doc(nlp.vocab, words, pos=["ADJ", "", "", "SYM"]))  # The model has no SYM.
    forced = None if overwrite else ["ADJ", None, None, None]
    record = chaintag.load(model).tag_tokens(words, forced=forced)
    answers = list(zip(record.tags, record.confidences, strict=True))
    if not overwrite:
        answers[0], answers[3] = ("ADJ", None), ("SYM", None)
    assert [(token.pos_, token._.pos_confidence) for token in doc] == answers


def test_spacy_scores_entities_and_tags(renamed):
    nlp = pipeline()
    gold = {"entities": [(26, 32, "LOC")]}
    scores = nlp.evaluate([Example.from_dict(nlp.make_doc(TEXT), gold)])
    assert (scores["ents_p"], scores["ents_r"]) == pytest.approx((0.5, 1.0))
    nlp = pipeline(renamed(UNIVERSAL, "plain"))
    gold = {"pos": [nlp("They came")[0].pos_, "SYM"]}
    scores = nlp.evaluate([Example.from_dict(nlp.make_doc("They came"), gold)])
    assert scores["pos_acc"] == pytest.approx(0.5)


@pytest.mark.parametrize(
    ("config", "message"),
    [
        ({"model": None}, "has no model"),
        ({"model": "nowhere"}, "does not exist"),
        ({"target": "dep"}, "unknown target 'dep'"),
        ({"target": ["ents", "lemma"]}, "cannot set 'lemma'"),
        ({"target": "pos"}, "Use the target 'ents'"),
        ({"options": {"nbest": 2}}, "unknown option 'nbest'"),
        ({"options": {"decode": "viterbi", "theta": 0.3}}, "theta belongs"),
    ],
)
def test_a_bad_setting_is_named(config, message):
    with pytest.raises(ChaintagError, match=message):
        list(pipeline(**config).pipe([TEXT]))


def test_a_model_that_needs_further_columns_is_refused(monkeypatch):
    monkeypatch.setattr(chaintag.Tagger, "columns", ("pos",))
    with pytest.raises(ChaintagError, match=r"needs the further columns \['pos'\]"):
        pipeline()(TEXT)
