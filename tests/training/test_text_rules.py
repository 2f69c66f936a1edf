"""Models see normalised words on every path, unless their tokeniser is the simple one."""

import json
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import chaintag
from chaintag.data.sentence import Multiword, Sentence
from chaintag.data.text.tokenizer import Tokenizer
from chaintag.data.text.vectors import Vectors
from chaintag.model import fingerprint, read_model_folder
from chaintag.training import steps
from chaintag.training.job import Job
from chaintag.training.recipe import Recipe
from chaintag.training.vectors import with_normalised_words
from chaintag.training.workflows.distillation import open_teacher
from tests.paths import STORED

OLD_MODEL = Path(__file__).parents[1] / "release/format-1/models/crf"
SIMPLE = Tokenizer.simple_default()
PLAIN = "Siemens opened an office in Lisbon."
MESSY = "<p>Sie\u00admens opened an of\ufb01ce in \u200e<b>Lis&#98;on</b>.</p>"
FEATURES = {"recipe": "features", "epochs": 3, "threads": 1, "quiet": True}


def hyphenated(sentence):
    """With a soft hyphen in every token."""
    return replace(sentence, tokens=tuple(f"{t[:2]}\u00ad{t[2:]}" for t in sentence.tokens))


def assert_same_weights(first, second):
    assert first.vocabularies == second.vocabularies
    assert all(np.array_equal(array, second.weights[name]) for name, array in first.weights.items())


@pytest.fixture(scope="module")
def linear(train_set, dev_set):
    return chaintag.train(train_set[:80], dev=dev_set[:20], **FEATURES)


@pytest.fixture(params=["tagger", "linear", "transformer"])
def any_family(request):
    found = request.getfixturevalue(request.param)
    return chaintag.load(found, threads=1) if isinstance(found, Path) else found


def test_messy_text_and_tokens_are_tagged_as_plain_ones(any_family):
    plain, messy = any_family.tag(PLAIN), any_family.tag(MESSY)
    assert (messy.tags, messy.confidences) == (plain.tags, plain.confidences)
    assert messy.tokens == tuple(MESSY[start:end] for start, end in messy.offsets)
    listed = any_family.tag_tokens(messy.tokens)
    assert (listed.tokens, listed.confidences) == (messy.tokens, plain.confidences)
    marginals = [any_family.marginals([Sentence(record.tokens)])[0] for record in (plain, messy)]
    assert np.array_equal(*marginals)


def test_an_invisible_token_gets_a_tag(any_family):
    assert len(any_family.tag_tokens(["\u200b", "Lisbon", "\u00ad"]).tags) == 3


def test_entities_keep_the_callers_characters(tagger):
    assert [entity.text for entity in tagger.tag(MESSY).entities] == ["Sie\u00admens", "Lis&#98;on"]


def test_tagging_takes_abbreviations_and_can_leave_a_text_whole(tagger):
    text = "See Anx. B there. Then go."
    options = {}, {"abbreviations": ["Anx."]}, {"split_sentences": False}, {}
    assert [len(tagger.tag(text, **given).sentences) for given in options] == [3, 2, 1, 3]


def test_messy_corpora_train_the_same_model(linear, train_set, dev_set):
    train, dev = (list(map(hyphenated, part)) for part in (train_set[:80], dev_set[:20]))
    messy = chaintag.train(train, dev=dev, **FEATURES).model
    assert_same_weights(messy, linear.model)
    assert (messy.layers[0].calibrations, messy.tokenizer) == (
        linear.model.layers[0].calibrations,
        linear.model.tokenizer,
    )
    # The report looks up entities as the user's files spell them.
    sentence = next(sentence for sentence in train if sentence.entities)
    entity = sentence.entities[0]
    assert fingerprint(sentence.tokens[entity.start : entity.end]) in messy.layers[0].seen


def test_a_gazetteer_holds_normalised_names(train_set, tmp_path):
    (path := tmp_path / "towns.txt").write_text("Malmo\u0308\nShef\ufb01eld\n", encoding="utf-8")
    tagger = chaintag.train(train_set[:30], settings={"gazetteers": [str(path)]}, **FEATURES)
    assert tagger.model.vocabularies["entries/gazetteer:towns"] == ["malmö", "sheffield"]


def test_vectors_are_found_by_normalised_words_and_a_normal_word_keeps_its_own():
    vectors = Vectors(["l’eau", "’", "'", "l‘eau"], np.zeros((4, 2), np.float16))
    assert with_normalised_words(vectors, Tokenizer()).words == ["l'eau", "’", "'", "l‘eau"]
    assert with_normalised_words(vectors, SIMPLE) is vectors


@pytest.mark.parametrize(("rules", "is_alike"), [(Tokenizer(), True), (SIMPLE, False)])
def test_an_old_teacher_reads_words_as_its_student_will(rules, is_alike, dev_set):
    teacher = open_teacher(str(OLD_MODEL), None, rules)
    plain, messy = (teacher.score([s], 1)[0] for s in (dev_set[0], hyphenated(dev_set[0])))
    assert np.array_equal(plain, messy) == is_alike


def test_a_classifier_teaches_from_normalised_words(encoder, dev_set, tmp_path):
    import transformers

    network = transformers.AutoModelForTokenClassification.from_pretrained(
        encoder, id2label={0: "NOUN", 1: "VERB"}
    )
    network.save_pretrained(shutil.copytree(encoder, tmp_path / "classifier"))
    teacher = open_teacher(str(tmp_path / "classifier"), None, Tokenizer())
    plain, messy = (teacher.score([Sentence((word,))], 1)[0] for word in ("office", "ofﬁce"))
    assert np.array_equal(plain, messy)


def test_a_fine_tuned_model_keeps_its_tokeniser(train_set):
    tuned = chaintag.train(train_set[:30], from_model=OLD_MODEL, epochs=1, threads=1, quiet=True)
    assert tuned.model.tokenizer == read_model_folder(OLD_MODEL).tokenizer


@pytest.mark.parametrize("simple", [True, False])
def test_a_training_resumes_under_the_rules_that_it_began_with(simple, tmp_path):
    rows = [
        {"text": f"“Zoe\u0308 {n}” left <b>Malmö</b>.Then DR. Moe came.", "label": [[1, 5, "PER"]]}
        for n in range(12)
    ]
    (data := tmp_path / "spans.jsonl").write_text("\n".join(map(json.dumps, rows)))

    def interrupt(scores):
        raise KeyboardInterrupt

    recipe, rules = Recipe.load("features", {"epochs": 3}), {"simple_tokenizer": simple}
    job = Job(recipe=recipe, threads=1, quiet=True, began_with=rules)
    whole = steps.train(job, data, data)
    with pytest.raises(KeyboardInterrupt):
        steps.train(replace(job, out=tmp_path / "m", on_epoch=interrupt), data, data)
    for _ in "unfinished", "finished":
        resumed = chaintag.train(data, dev=data, out=tmp_path / "m", resume=True, **FEATURES).model
        assert resumed.tokenizer == whole.tokenizer and resumed.tokenizer.simple == simple
        assert resumed.training.identity == whole.training.identity
        assert all(np.array_equal(x, resumed.weights[name]) for name, x in whole.weights.items())


def test_fine_tuning_on_a_treebank_learns_its_multiword_tokens():
    words, tags = ("Ada", "habla", "de", "el", "mar"), ("PROPN", "VERB", "ADP", "DET", "NOUN")
    corpus = [Sentence(words, tags, multiwords=(Multiword(2, 4, "del"),))] * 20
    tagger = chaintag.train(
        corpus, from_model=STORED, replace_types=True, epochs=1, threads=1, quiet=True
    )
    assert tagger.tag("Ada habla del mar").tokens == words
