import itertools
import shutil
from dataclasses import replace

import numpy as np
import pytest
import torch
import transformers

import chaintag
from chaintag.cli.main import main
from chaintag.data.read.inputs import read_inputs
from chaintag.data.text.tokenizer import Tokenizer
from chaintag.layers.decoding.notation import Notation
from chaintag.model import read_model_folder
from chaintag.training.job import Job
from chaintag.training.recipe import Recipe
from chaintag.training.supervision import teachers
from chaintag.training.workflows import distillation
from chaintag.training.workflows.hub_teacher import HubTeacher
from tests.paths import EXAMPLES, RELEASE_MODELS

TRAIN, DEV = str(EXAMPLES / "train.conll"), str(EXAMPLES / "dev.conll")
SMALL = ["--threads", "1", "--set", "hidden_size=24", "--set", "batch_tokens=150"]


def distill(teacher, text, out, *options):
    return main(["distill", str(teacher), str(text), "--out", str(out), *SMALL, *options])


def chain_of(teacher, sentence):
    (scores,), lengths = teacher.score([sentence], 1), np.array([len(sentence.tokens)])
    ((_, chain),) = teacher.layers[0].posteriors(scores, lengths)
    return chain.tempered(teacher.layers[0].layer.calibrations[0].temperature)


@pytest.fixture
def classifier(encoder, tmp_path):
    def make(names):
        torch.manual_seed(0)
        kind, labels = transformers.AutoModelForTokenClassification, dict(enumerate(names))
        network = kind.from_pretrained(encoder, id2label=labels)
        network.classifier.weight.data.normal_(std=0.3)
        shutil.copytree(encoder, tmp_path / "classifier")
        network.save_pretrained(tmp_path / "classifier")
        return str(tmp_path / "classifier")

    return make


def test_a_student_of_raw_text_alone_imitates_its_teacher(model, tagger, train_set, tmp_path):
    # Twice, since with half as many held-out sentences the choice of epoch is mostly noise.
    (tmp_path / "text").write_text("".join(" ".join(s.tokens) + "\n" for s in train_set * 2))
    options = ["--epochs", "15", "--set", "learning_rate=0.015"]
    assert distill(model, tmp_path / "text", tmp_path / "m", *options) == 0
    student = chaintag.load(tmp_path / "m")
    assert (student.tags, student.scheme) == (tagger.tags, tagger.scheme)
    assert chaintag.score(tagger.tag(train_set), student.tag(train_set)).f1 > 0.8
    assert not (tmp_path / "m/teacher.safetensors").exists()


def test_labels_overrule_the_teacher_and_set_the_scheme(model, tmp_path):
    (tmp_path / "labels").write_text(
        "Siemens S-PER\nleft O\nLisbon S-ORG\nfor O\nAda S-LOC\n\n" * 80
    )
    assert (
        distill(model, DEV, tmp_path / "m", "--train", str(tmp_path / "labels"), "--epochs", "9")
        == 0
    )
    tags = chaintag.load(tmp_path / "m").tag("Siemens left Lisbon for Ada").tags
    assert tags == ("S-PER", "O", "S-ORG", "O", "S-LOC")


@pytest.mark.parametrize("head", ["crf", "pair-crf", "independent"])
def test_a_models_stored_scores_give_its_own_distribution(train, dev_set, head):
    tagger = train(settings={"head": head})
    teacher = teachers.ModelTeacher(tagger.model, Tokenizer())
    chances = np.exp(chain_of(teacher, dev_set[0]).top_k(5)[1][0])
    readings = tagger.tag(dev_set[0], nbest=5).nbest
    assert chances == pytest.approx([reading.probability for reading in readings], abs=1e-4)


@pytest.mark.parametrize(
    ("scheme", "names"),
    [
        ("BIO", ["I-X", "O", "B-X"]),
        ("IOB1", ["I-X", "O", "B-X"]),
        ("IOE1", ["O", "I-X", "E-X"]),
        ("IO", ["O", "I-X"]),
        ("plain", ["NOUN", "VERB"]),
    ],
)
def test_a_classifiers_chain_is_its_softmaxes_over_the_legal_paths(classifier, scheme, names):
    sentence = chaintag.Sentence(("Siemens", "left", "Lisbon", "today"))
    teacher = HubTeacher(classifier(names), lambda _: [sentence], Tokenizer())
    teacher.tagset = tagset = replace(teacher.tagset, scheme=scheme)
    chances = np.exp(teacher._log_chances([sentence], 1))
    expected = {
        tags: np.prod([chances[at, names.index(tag)] for at, tag in enumerate(tags)])
        for tags in itertools.product(names, repeat=4)
        if tagset.is_legal(tags)
    }
    paths, scores = chain_of(teacher, sentence).top_k(len(expected))
    notation, total = Notation(tagset), sum(expected.values())
    written = [
        tuple(notation.written.tags[tag] for tag in path) for path in notation.write(paths[0])
    ]
    found = dict(zip(written, np.exp(scores[0]) * total, strict=True))
    assert found == pytest.approx(expected, rel=1e-3)


@pytest.mark.parametrize(("best", "scheme"), [([1, 2, 0], "BIO"), ([0, 2, 0], "IOB1")])
def test_a_classifiers_scheme_is_found_from_what_it_predicts(classifier, monkeypatch, best, scheme):
    monkeypatch.setattr(HubTeacher, "_log_chances", lambda *_: np.eye(3)[best])
    assert (
        HubTeacher(classifier(["O", "B-X", "I-X"]), lambda _: [], Tokenizer()).tagset.scheme
        == scheme
    )


def test_a_classifier_with_a_crf_teaches_with_it(classifier, tmp_path):
    from chaintag.integrations.transformers import AutoModelWithCRF

    names = ["B-X", "O", "I-X"]
    network = AutoModelWithCRF.from_pretrained(classifier(names))
    for parameter in network.crf.parameters():
        parameter.data.normal_()
    network.save_pretrained(tmp_path / "classifier")
    teacher = HubTeacher(str(tmp_path / "classifier"), None, Tokenizer())
    inputs = transformers.AutoTokenizer.from_pretrained(tmp_path / "classifier")(
        "a in a", return_tensors="pt"
    )
    chain = network.chain(**inputs, word_mask=torch.tensor([[0, 1, 1, 1, 0]]))
    expected = (chain.top_k(5)[1] - chain.log_partition())[0].tolist()
    found = chain_of(teacher, chaintag.Sentence(("a", "in", "a"))).top_k(5)[1][0]
    assert found == pytest.approx(expected, abs=1e-4)


def test_a_label_for_padding_is_no_tag(classifier):
    teacher = HubTeacher(classifier(["[PAD]", "O", "I-X"]), None, Tokenizer())
    assert (teacher.tagset.tags, teacher.tagset.scheme) == (("O", "I-X"), "IO")


@pytest.mark.parametrize("head", ["crf", "independent"])
def test_the_teacher_is_not_asked_again_on_resuming(model, tmp_path, monkeypatch, head):
    asked, score = [], teachers.ModelTeacher.score
    monkeypatch.setattr(
        teachers.ModelTeacher, "score", lambda *given: asked.append(len(given[1])) or score(*given)
    )
    options = ["--dev", DEV, "--epochs", "3", "--resume", "--set", f"head={head}"]
    with monkeypatch.context() as patch:

        def stop(*_, **__):
            raise KeyboardInterrupt

        patch.setattr("chaintag.training.loop.progress.Progress.report", stop)
        assert distill(model, DEV, tmp_path / "m", *options) == 130
    assert distill(model, DEV, tmp_path / "m", *options) == 0 and asked == [60]
    assert distill(model, DEV, tmp_path / "whole", *options) == 0
    resumed, whole = (read_model_folder(tmp_path / name).weights for name in ("m", "whole"))
    assert all(np.array_equal(resumed[name], whole[name]) for name in whole)


def test_a_student_that_began_on_best_answers_is_found_finished(morphology_model, tmp_path):
    """Such a training held out other sentences, which its model must remember."""

    def texts(columns):
        return read_inputs(DEV)

    recipe = Recipe.load(None, {"epochs": 1, "hidden_size": 4})
    job = Job(recipe=recipe, out=tmp_path, threads=1, quiet=True, resume=True)
    first, again = (
        distillation.distill(
            replace(job, began_with=rules), str(morphology_model), texts, None, None
        )
        for rules in ({"labelled_text": True}, {})
    )
    assert again.training == first.training


def test_what_cannot_be_distilled_is_refused(model, encoder, tmp_path, capsys):
    (tmp_path / "empty").write_text("\n \n")
    (tmp_path / "drugs").write_text("aspirin B-DRUG\nhelps O\n")
    out = tmp_path / "m"
    for arguments, cause in [
        ((model, tmp_path / "empty", out), "text is empty"),
        ((model, DEV, out, "--train", str(tmp_path / "drugs")), "has DRUG"),
        ((model, DEV, out, "--set", "head=history"), "any head but history"),
        ((model, DEV, model, "--overwrite"), "stays as it is"),
        ((encoder, DEV, out), "no weights for classifier"),
    ]:
        assert distill(*arguments) == 1
        assert cause in capsys.readouterr().err
    assert not out.exists()


def test_a_student_writes_the_column_of_conllu_that_its_teacher_learnt(tmp_path):
    assert distill(RELEASE_MODELS / "plain-tags", DEV, tmp_path / "m", "--epochs", "1") == 0
    assert read_model_folder(tmp_path / "m").layers[0].column == "xpos"


def test_a_student_starts_from_a_source_models_encoder(model, tagger, tmp_path, capsys):
    events = tmp_path / "events"
    chaintag.train(EXAMPLES / "events.conll", from_model=model, epochs=1, out=events, quiet=True)
    command = ["distill", str(model), TRAIN, "--epochs", "1", "--set", "learning_rate=1e-9"]
    assert main([*command, "--from", str(events), "--out", str(tmp_path / "a")]) == 1
    assert "EVENT, which the teacher never gives" in capsys.readouterr().err
    for name, source, options in ("b", events, ["--replace-types"]), ("c", model, []):
        assert main([*command, "--from", str(source), "--out", str(tmp_path / name), *options]) == 0
        student = chaintag.load(tmp_path / name)
        assert student.tags == tagger.tags
        train = chaintag.read(TRAIN)
        assert chaintag.score(train, student.tag(train)).f1 > 0.9  # with next to no learning
