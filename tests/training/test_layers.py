"""Training with layers: corpora, gradients, resuming, fine-tuning, distillation and refusals."""

import random
import sys
from dataclasses import replace

import numpy as np
import pytest
import torch

import chaintag
from chaintag import ChaintagError, Sentence
from chaintag.api import export
from chaintag.cli.main import main
from chaintag.training.job import Job
from chaintag.training.native.trainer import NativeTrainer
from chaintag.training.planning import make_plan
from chaintag.training.pytorch.recurrent import RecurrentTrainer
from chaintag.training.reading import read_labelled_data
from chaintag.training.recipe import Recipe
from chaintag.training.targets import Targets
from tests import treebank
from tests.paths import EXAMPLES, TRAIN
from tests.training.partial_labels import keeping
from tests.treebank import COLUMNS, OPTIONS, spans_of

WORDS, LEMMAS = ["zomuplardan", "kutosiyor", "."], ("zomup", "kutosmek", ".")
CLUB, CLUB_SPANS = (
    ["Eva", "joined", "FC", "Kiel", "."],
    [(0, 1, "PER"), (2, 4, "ORG"), (3, 4, "LOC")],
)
NOISES = ("word", "rare", "affix", "vector", "context", "character", "output")


def kinds(tagger):
    return {layer.name: layer.kind for layer in tagger.model.layers}


@pytest.fixture(scope="module")
def mixed_plan(treebank_files):
    """Of corpora with different layers, and with no dropout in the encoder."""
    quiet = {f"{name}_dropout": 0 for name in NOISES} | {"dropout": 0, "precision": "float32"}
    job = Job(
        recipe=Recipe.load(None, OPTIONS["settings"] | quiet),
        threads=1,
        quiet=True,
        reading={"column": f"{COLUMNS},ner"},
    )
    corpora = [chaintag.read(treebank_files[1], column=COLUMNS)[:12], treebank.nested_sentences(12)]
    return make_plan(job, read_labelled_data(job, corpora, corpora))


def trainer_with_random_head(plan):
    trainer, draws = NativeTrainer(plan), np.random.default_rng(0)
    for name, array in trainer.optimiser.weights.items():
        if name.startswith("head.layers"):
            array[...] = 0.3 * draws.normal(size=array.shape)
    return trainer


def loss_and_gradients(trainer, rows):
    trainer._noise = np.random.default_rng(0)
    for gradient in trainer.optimiser.gradients.values():
        gradient.fill(0)
    trainer.add_gradients(trainer.batches.batch(rows), trainer.targets, rows)
    tokens = sum(len(sentence.tokens) for sentence in trainer.plan.train)
    loss = trainer.targets.end_epoch(trainer.gather) * tokens / trainer.loss_divisor
    return loss, {name: array.copy() for name, array in trainer.optimiser.gradients.items()}


@pytest.mark.native
def test_each_gradient_is_the_slope_of_the_layers_loss(isa, mixed_plan):
    trainer, rows = trainer_with_random_head(mixed_plan), np.random.default_rng(0).permutation(24)
    for name, gradient in loss_and_gradients(trainer, rows)[1].items():
        weights, norm = trainer.optimiser.weights[name], np.linalg.norm(gradient)
        kept, losses = weights.copy(), []
        for step in (0.01, -0.01):
            weights[...] = kept + step * gradient / norm
            losses.append(loss_and_gradients(trainer, rows)[0])
        weights[...] = kept
        assert (losses[0] - losses[1]) / 0.02 == pytest.approx(norm, rel=0.02, abs=2e-3), name


def test_pytorch_gets_the_native_gradients(mixed_plan, monkeypatch):
    monkeypatch.setattr("chaintag.layers.lemmas._FEATURE_DROPOUT", 0)
    native, reference, rows = (
        trainer_with_random_head(mixed_plan),
        RecurrentTrainer(mixed_plan),
        np.arange(24),
    )
    reference.restore(native.state())
    network = reference.optimiser.model.train()
    scores = network(reference.batches.batch(rows))
    expected = reference.loss.of_batch(network.head, scores, reference.targets, rows, 0, 1)
    (expected / native.loss_divisor).backward()
    loss, gradients = loss_and_gradients(native, rows)
    assert loss == pytest.approx(expected.item() / native.loss_divisor, rel=1e-5)
    assert list(gradients) == [name for name, _ in network.named_parameters()]
    for name, parameter in network.named_parameters():
        np.testing.assert_allclose(gradients[name], parameter.grad, 1e-4, 2e-5, err_msg=name)


def test_the_losses_of_features_and_lemmas_stay_on_their_device(mixed_plan):
    """Nothing can be copied out of a tensor on the meta device."""
    rows, layers = np.arange(12), Targets(mixed_plan).others
    assert [each.layout.layer.kind for each in layers] == ["features", "lemmas"]
    for each in layers:
        shapes = each.layout.own(each.layout.shapes)
        weights = {name: torch.zeros(shape, device="meta") for name, shape in shapes.items()}
        size = mixed_plan.lengths[rows].sum(), len(each.layout.outputs)
        scores = torch.zeros(size, device="meta", requires_grad=True)
        loss = each.learner.tensor_loss(scores, rows, weights, np.random.default_rng(0))
        assert loss.is_meta and loss.requires_grad


def test_a_student_takes_the_columns_of_its_dev_set(morphology_model, treebank_files, tmp_path):
    text, dev = treebank_files
    command = ["distill", morphology_model, text, "--dev", dev, "--column", COLUMNS]
    assert main([*map(str, command), "--out", str(tmp_path), "--epochs=1", "--threads=1"]) == 0
    assert chaintag.load(tmp_path).layers == ("upos", "feats", "lemma")


@pytest.mark.parametrize(
    "settings",
    [
        {"head": "pair-crf", "objective": "softmax-margin", "type_costs": {"PER": 2, "NOUN": 2}},
        {"head": "independent", "objective": "max-margin"},
        {"head": "history", "objective": "risk", "cost": "f1", "risk_warmup": 0.85},
    ],
    ids=lambda settings: settings["head"],
)
def test_every_chain_of_a_model_takes_the_head_and_the_objective(treebank_files, settings):
    corpora = [chaintag.read(treebank_files[0], column=COLUMNS), treebank.nested_sentences(100)]
    options = OPTIONS | {"settings": OPTIONS["settings"] | settings, "column": f"{COLUMNS},ner"}
    tagger = chaintag.train(corpora, dev=corpora, epochs=8, **options)
    assert {layer.head.name for layer in tagger.model.layers} == {settings["head"]}
    assert min(tagger.info["layer_dev_scores"].values()) > 0.7
    assert spans_of(tagger.tag_tokens(CLUB).layers["ner"]) == CLUB_SPANS


def test_unknown_o_finds_missed_entities_in_a_later_layer_without_pytorch(
    train, train_set, dev_set, monkeypatch
):
    def with_shapes(sentence):
        shapes = tuple("TITLE" if token.istitle() else "OTHER" for token in sentence.tokens)
        return Sentence(sentence.tokens, layers={"shape": shapes, "ner": sentence.tags})

    def recall(**settings):
        tagger = train(half, dev=None, epochs=12, settings=settings)
        found = [record.layers["ner"].tags for record in tagger.tag(dev_set)]
        return chaintag.score(dev_set, found).recall

    monkeypatch.setitem(sys.modules, "torch", None)
    chance = random.Random(0)
    half = [with_shapes(keeping(s, lambda _: chance.random() < 0.4)) for s in train_set]
    share = round(float(np.mean([tag != "O" for s in train_set for tag in s.tags])), 2)
    assert recall(unknown_o=True, entity_ratio=share) > recall() + 0.2


def test_a_treebank_and_an_entity_corpus_train_together(treebank_files, tmp_path, capsys):
    command = [
        "train",
        treebank_files[0],
        TRAIN,
        "--dev",
        EXAMPLES / "dev.conll",
        "--out",
        tmp_path,
    ]
    command += ["--column", "ner,upos,lemma", "--epochs", 12, "--threads", 1]
    assert (
        main([*map(str, command), *(f"--set={k}={v}" for k, v in OPTIONS["settings"].items())]) == 0
    )
    said, tagger = capsys.readouterr().err, chaintag.load(tmp_path)
    assert "fills the layer ner" in said and "no dev set has upos: 15 training sentences" in said
    assert list(kinds(tagger).items()) == [("ner", "tags"), ("upos", "tags"), ("lemma", "lemmas")]
    assert min(tagger.info["layer_dev_scores"].values()) > 0.5
    assert tagger.tag_tokens(WORDS).layers["lemma"].tags == LEMMAS


@pytest.mark.parametrize(("column", "kind"), [("lemma", "lemmas"), ("feats", "features")])
def test_one_column_of_lemmas_or_features_is_a_layer_unless_a_head_is_set(
    treebank_files, column, kind
):
    options = OPTIONS | {"column": column, "epochs": 1}
    tagger = chaintag.train(treebank_files[0], **options)
    assert [(layer.kind, layer.column) for layer in tagger.model.layers] == [(kind, column)]
    assert tagger.tag_tokens(WORDS).layers is None
    flat = chaintag.train(
        treebank_files[0], **options | {"settings": {"head": "crf", "hidden_size": 4}}
    )
    assert kinds(flat) == {"": "tags"}


def test_hundreds_of_tags_are_learnt_without_a_chain():
    words = [chr(0x4E00 + number) for number in range(300)]
    sentences = [(words[n : n + 5], [f"T{ord(w)}" for w in words[n : n + 5]]) for n in range(296)]
    tagger = chaintag.train(sentences, dev=sentences, epochs=20, **OPTIONS)
    assert kinds(tagger) == {"": "many-tags"}
    assert tagger.info["dev_score"] > 0.9


def test_a_resumed_training_ends_with_the_same_weights(treebank_files, tmp_path):
    options = OPTIONS | {"column": COLUMNS, "dev": treebank_files[1], "epochs": 3}
    whole = chaintag.train(treebank_files[0], **options)

    def interrupt(scores):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        chaintag.train(treebank_files[0], out=tmp_path, on_epoch=interrupt, **options)
    with pytest.raises(ChaintagError, match="other data"):
        chaintag.train(
            treebank_files[0], out=tmp_path, resume=True, **options | {"column": "upos,lemma"}
        )
    resumed = chaintag.train(treebank_files[0], out=tmp_path, resume=True, **options)
    np.testing.assert_equal(dict(resumed.model.weights), dict(whole.model.weights))


def test_fine_tuning_starts_from_every_old_weight(morphology_model, tmp_path):
    more = treebank.write_treebank(tmp_path / "more.conllu", 20, seed=3)
    more.write_text(more.read_text().replace("Case=Loc", "Case=Dat").replace("PUNCT", "ADP"))
    still = {"settings": {"learning_rate": 1e-9}, "epochs": 1, "threads": 1, "quiet": True}
    tagger = chaintag.train(more, from_model=morphology_model, **still)
    assert "ADP" in tagger.tags and "Case=Dat" in tagger.model.layers[1].lexicon["parts"]
    before, after = chaintag.load(morphology_model).tag_tokens(WORDS), tagger.tag_tokens(WORDS)
    assert [x.tags for x in after.layers.values()] == [x.tags for x in before.layers.values()]


def test_fine_tuning_adds_a_layer_and_keeps_those_that_the_data_lacks(morphology_model):
    options = {"settings": {"learning_rate": 0.02}, "threads": 1, "quiet": True}
    words = [
        Sentence(tuple(w for w, *_ in s), ("O",) * len(s), spans=()) for s in treebank.rows(40, 4)
    ]
    tagger = chaintag.train(
        treebank.nested_sentences(100) + words, from_model=morphology_model, **options
    )
    assert tagger.layers == ("upos", "feats", "lemma", "entities")
    assert spans_of(tagger.tag_tokens(CLUB).layers["entities"]) == CLUB_SPANS
    assert tagger.tag_tokens(WORDS).layers["lemma"].tags == LEMMAS


def test_a_flat_model_goes_on_to_nested_entities_and_keeps_its_types(model):
    options = {"settings": {"learning_rate": 0.01}, "threads": 1, "quiet": True}
    tagger = chaintag.train(treebank.nested_sentences(100), from_model=model, **options)
    assert spans_of(tagger.tag_tokens(CLUB)) == CLUB_SPANS
    assert set(chaintag.load(model).tags) < set(tagger.tags)


@pytest.mark.parametrize("teacher", ["morphology_model", "nested_entities_model"])
def test_a_student_learns_all_its_teachers_layers(teacher, request, tmp_path, monkeypatch):
    monkeypatch.setattr("chaintag.training.workflows.distillation.PART_TOKENS", 400)
    monkeypatch.setattr("chaintag.training.supervision.training_data._RUN_TOKENS", 200)
    folder, is_nested = request.getfixturevalue(teacher), "nested" in teacher
    sentences = (
        [s.tokens for s in treebank.nested_sentences(150)]
        if is_nested
        else [[w for w, *_ in s] for s in treebank.rows(180, 5)]
    )
    (tmp_path / "text.txt").write_text("".join(" ".join(tokens) + "\n" for tokens in sentences))
    command = [
        "distill",
        folder,
        tmp_path / "text.txt",
        "--out",
        tmp_path / "m",
        "--epochs",
        15,
        "--threads",
        1,
    ]
    assert (
        main([*map(str, command), *(f"--set={k}={v}" for k, v in OPTIONS["settings"].items())]) == 0
    )
    student = chaintag.load(tmp_path / "m")
    assert kinds(student) == kinds(chaintag.load(folder))
    if is_nested:
        assert spans_of(student.tag_tokens(CLUB)) == CLUB_SPANS
    else:
        assert student.tag_tokens(WORDS).layers["lemma"].tags == LEMMAS


def test_a_transformer_learns_layers_and_exports_them(fine_tune, treebank_files, tmp_path):
    corpora = [chaintag.read(treebank_files[0], column=COLUMNS), treebank.nested_sentences(100)]
    with pytest.warns(chaintag.ChaintagWarning, match="subwords for a word"):
        tagger = fine_tune(
            corpora,
            dev=corpora,
            column=f"{COLUMNS},ner",
            epochs=8,
            out=tmp_path / "m",
            settings={"batch_tokens": 150},
        )
    assert min(tagger.info["layer_dev_scores"].values()) > 0.5
    export(tmp_path / "m", tmp_path / "onnx")
    records = [each.tag_tokens(CLUB).layers for each in (tagger, chaintag.load(tmp_path / "onnx"))]
    assert spans_of(records[0]["ner"]) == spans_of(records[1]["ner"]) == CLUB_SPANS


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"recipe": "features"}, "the features family cannot learn them"),
        ({"column": "feats,lemma", "settings": {"objective": "risk"}}, "this training has none"),
        ({"settings": {"objective": "risk", "type_costs": {"PER": 2}}}, "the types are: ADJ|NOUN"),
        ({"settings": {"unknown_o": True}}, "unknown_o is about spans"),
        ({"column": "upos", "nested": True}, "none can be nested"),
        ({"dev": EXAMPLES / "dev.conll"}, "has none of the layers upos, feats, lemma"),
    ],
)
def test_what_cannot_be_combined_is_refused_before_training(
    treebank_files, tmp_path, options, message
):
    with pytest.raises(ChaintagError, match=message):
        chaintag.train(treebank_files[0], out=tmp_path, quiet=True, **{"column": COLUMNS} | options)
    assert not list(tmp_path.iterdir())


def test_a_corpus_that_fills_no_layer_and_a_layer_that_no_corpus_fills_are_refused(treebank_files):
    with pytest.raises(ChaintagError, match="--column upos,lemma,entities"):
        chaintag.train([treebank_files[0], TRAIN], column="upos,lemma", quiet=True)
    with pytest.raises(ChaintagError, match="no corpus has the column lema"):
        chaintag.train(list(treebank_files), column="upos,lema", quiet=True)


def test_a_lemma_that_is_not_given_is_not_learnt(treebank_files):
    sentences = chaintag.read(treebank_files[0], column="upos,lemma")
    blanked = [replace(s, layers={**s.layers, "lemma": ("_",) * len(s.tokens)}) for s in sentences]
    tagger = chaintag.train(
        sentences + blanked * 2, dev=sentences[:20] + blanked[:20], epochs=6, **OPTIONS
    )
    assert tagger.info["layer_dev_scores"]["lemma"] > 0.95
