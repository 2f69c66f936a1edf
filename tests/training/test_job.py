import numpy as np
import pytest
import torch

import chaintag
from chaintag import ChaintagError, ChaintagWarning, Sentence
from chaintag.data.tagset import TagSet
from chaintag.training import steps
from chaintag.training.loop import epochs as loop
from chaintag.training.native.trainer import NativeTrainer
from chaintag.training.supervision.dev_set import hold_out


def same_weights(first, second):
    ours, theirs = first.model.weights, second.model.weights
    return all(np.array_equal(ours[name], theirs[name]) for name in ours)


@pytest.mark.parametrize("head", ["crf", "independent"])
def test_a_seed_repeats_a_run_and_leaves_the_callers_state_alone(train, head):
    state, threads = torch.get_rng_state(), torch.get_num_threads()
    with torch.no_grad():
        first, again, other = (
            train(seed=seed, epochs=2, settings={"head": head}) for seed in (1, 1, 2)
        )
    assert same_weights(first, again) and not same_weights(first, other)
    assert torch.equal(state, torch.get_rng_state()) and threads == torch.get_num_threads()


@pytest.mark.parametrize("recipe", ["fast", "ma-hovy"])
@pytest.mark.parametrize("saves", [1, 3, 4])
def test_a_resumed_training_ends_as_an_unbroken_one_does(
    train, train_set, tmp_path, monkeypatch, recipe, saves
):
    options, save, count = (
        {"recipe": recipe, "out": tmp_path / "m"},
        loop.save_checkpoint,
        iter(range(1, 99)),
    )

    def save_and_die(*arguments):
        save(*arguments)
        if next(count) == saves:
            raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(loop, "save_checkpoint", save_and_die)
        train(train_set[:60], **options)
    with pytest.raises(ChaintagError, match="--resume"):
        chaintag.load(tmp_path / "m")
    with pytest.raises(ChaintagError, match="--resume"):
        train(train_set[:60], **options)
    with pytest.raises(ChaintagError, match=r"other seed \(0, now 5\)"):
        train(train_set[:60], **options, resume=True, seed=5)
    with pytest.raises(ChaintagError, match="other data"):
        train(train_set[:61], **options, resume=True)
    unbroken = train(train_set[:60], recipe=recipe)
    for _ in range(2):  # the second finds it finished
        assert same_weights(train(train_set[:60], **options, resume=True), unbroken)
    assert not (tmp_path / "m" / "checkpoint.safetensors").exists()


def test_a_resumed_training_keeps_the_defaults_that_it_began_with(train, tmp_path, monkeypatch):
    def interrupt(scores):
        raise KeyboardInterrupt

    unbroken = train(epochs=2)
    with pytest.raises(KeyboardInterrupt):
        train(epochs=2, out=tmp_path, on_epoch=interrupt)
    with pytest.raises(ChaintagError, match=r"other dropout \(0.3, now 0.1\)"):
        train(epochs=2, out=tmp_path, resume=True, settings={"dropout": 0.1})
    with pytest.raises(ChaintagError, match="other recipe"):
        train(epochs=2, out=tmp_path, resume=True, recipe="ma-hovy")
    monkeypatch.setattr("chaintag.training.recipe._read", lambda path: {"character_size": 7})
    assert same_weights(train(epochs=2, out=tmp_path, resume=True), unbroken)


def test_a_damaged_checkpoint_is_refused(train, tmp_path, monkeypatch):
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(steps, "calibrated", lambda *_: 1 / 0)
        train(out=tmp_path, epochs=1)
    path = tmp_path / "checkpoint.safetensors"
    data = path.read_bytes()
    for damaged in data[:1000], data[:-4] + b"\1\2\3\4":
        path.write_bytes(damaged)
        with pytest.raises(ChaintagError, match=r"damaged.*--overwrite"):
            train(out=tmp_path, epochs=1, resume=True)


def test_out_destroys_nothing_unasked(train, tmp_path):
    first = train(out=tmp_path / "model", epochs=1)
    with pytest.raises(ChaintagError, match="already holds a model"):
        train(out=tmp_path / "model", epochs=1, seed=1)
    assert same_weights(chaintag.load(tmp_path / "model"), first)
    (tmp_path / "model" / "notes.txt").write_text("mine")
    second = train(out=tmp_path / "model", epochs=1, seed=1, overwrite=True)
    assert same_weights(chaintag.load(tmp_path / "model"), second)
    assert (tmp_path / "model" / "notes.txt").read_text() == "mine"
    (tmp_path / "model.json").write_text("{}")
    (tmp_path / "checkpoint.safetensors").write_text("another tool's")
    for out in tmp_path, tmp_path / "model.json":
        with pytest.raises(ChaintagError, match=r"not a chaintag model|is a file"):
            train(out=out, overwrite=True)
    assert (tmp_path / "model.json").read_text() == "{}"


def test_the_best_epoch_is_kept_and_training_stops_when_patience_ends(train, monkeypatch):
    scores, seen = iter([0.1, 0.6, 0.3, 0.5, 0.9]), []

    def score(self):
        seen.append(self.weights()["head.layers.0.0.transitions"])
        return {"": next(scores)}

    monkeypatch.setattr(NativeTrainer, "dev_scores", score)
    bundle = train(epochs=9, settings={"patience": 2}).model
    assert (bundle.training.best, len(bundle.training.epochs)) == (2, 4)
    assert np.array_equal(bundle.weights["head.layers.0.0.transitions"], seen[1])


@pytest.mark.parametrize("objective", ["likelihood", "max-margin"])
def test_a_training_that_diverges_says_so(train, objective):
    reckless = {"optimizer": "sgd", "learning_rate": 1000, "weight_decay": 1000, "clip": 0}
    with pytest.raises(ChaintagError, match="training diverged in epoch 1"):
        train(epochs=2, settings=reckless | {"objective": objective})


def test_the_reported_dev_score_is_the_saved_models(tagger, dev_set):
    training = tagger.model.training
    assert chaintag.score(dev_set, tagger.tag(dev_set)).f1 == pytest.approx(
        training.epochs[training.best - 1].dev, abs=0.01
    )


def test_a_dev_set_of_its_own_never_takes_a_tags_last_sentence():
    sentences = [Sentence((str(i),), ("common" if i > 90 else f"rare{i}",)) for i in range(100)]
    held = hold_out(sentences, range(100), 0)
    assert len(set(held)) == 8 and {sentences[place].tags for place in held} == {("common",)}


def test_one_sentence_is_enough_to_train_on(train):
    with pytest.warns(ChaintagWarning, match="no sentence can be spared"):
        tagger = train([(["dogs", "bark"], ["NOUN", "VERB"])], dev=None, epochs=30)
    record = tagger.tag("dogs bark", decode="marginal")
    assert (record.tags, record.entities, tagger.scheme) == (("NOUN", "VERB"), (), "plain")


@pytest.mark.parametrize("scheme", ["IOB1", "IO", "BILOU"])
def test_a_model_answers_in_the_scheme_that_it_was_given(train, train_set, dev_set, scheme):
    tagset = TagSet(("O",), scheme)
    written = [(s.tokens, tagset.encode(tagset.spans(s.tags), len(s.tags))) for s in train_set]
    tagger = train(written, settings={"learning_rate": 0.02})
    records = tagger.tag(dev_set)
    assert all(tagset.is_legal(record.tags) for record in records)
    assert chaintag.score(dev_set, records).f1 > 0.3


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"sentences": []}, "has no tokens"),
        ({"sentences": [(["a", "b"], ["O"])]}, "item 0 of the training set"),
        ({"sentences": [Sentence(("a",))]}, "with tags"),
        ({"sentences": [(["a"], ["O"])]}, "nothing to learn"),
        ({"sentences": [([str(i)], [f"t{i}"]) for i in range(5000)]}, "over the limit"),
        ({"sentences": [(["a", "b", "c"], ["B-X", "0", "O"])]}, "token 1: '0' is not a span tag"),
        ({"map_types": {"PER": None}}, "is for files"),
        ({"dev": [(["a"], ["NOUN"])]}, "nothing in common"),
        ({"vectors": "absent.txt"}, "absent.txt: cannot read"),
        ({"recipe": "slow"}, "fast, features, ma-hovy"),
        ({"settings": {"c1": 1}}, "no meaning for the recurrent"),
        ({"recipe": "features", "settings": {"family": "recurrent"}}, "'templates' has no meaning"),
        ({"seed": -1}, "seed"),
        ({"resume": True}, "needs the `out`"),
        ({"settings": {"hiden_size": 3}}, "Did you mean 'hidden_size'"),
        ({"settings": {"head": "softmax"}}, "one of crf, pair-crf"),
        ({"settings": {"objective": "hinge"}}, "one of likelihood, max-margin"),
        ({"settings": {"family": "forest"}}, "one of recurrent, features"),
        ({"settings": {"encoder": "gru"}}, "one of lstm, rnn"),
        ({"settings": {"hidden_size": 10**5000}}, "too large to show"),
        ({"threads": 10**30}, "at most 1024"),
        ({"settings": {"dropout": 2}}, "from 0 to 0.99"),
        ({"settings": {"epochs": 1.5}, "epochs": None}, "whole number"),
        ({"settings": {"device": "tpu"}}, "not available"),
        ({"settings": {"objective": "risk", "type_costs": {"DATE": 2}}}, "LOC, ORG, PER"),
        ({"settings": {"objective": "max-margin", "head": "history"}}, "cannot train the history"),
        ({"settings": {"objective": "softmax-margin", "cost": "f1"}}, "adds over positions"),
        ({"settings": {"miss_cost": 3}}, "takes no costs"),
    ],
)
def test_what_cannot_work_is_refused_before_anything_is_written(train, tmp_path, options, message):
    with pytest.raises(ChaintagError, match=message):
        train(**options, out=None if "resume" in options else tmp_path / "model")
    assert not (tmp_path / "model").exists()


def test_a_recipe_file_changes_its_base_and_set_changes_both(train, tmp_path):
    path = tmp_path / "mine.toml"
    path.write_text(
        'base = "ma-hovy"\nclip = 2\nhidden_size = 9\n[without_vectors]\ndropout = 0.1\n'
    )
    bundle = train(recipe=path, epochs=1, settings={"hidden_size": 5}).model
    settings = bundle.settings.as_json()
    assert settings == settings | {"head": "pair-crf", "clip": 2, "dropout": 0.1, "hidden_size": 5}
    path.write_text("clip = \n")
    with pytest.raises(ChaintagError, match=r"mine\.toml.*line 1"):
        train(recipe=path)


@pytest.mark.parametrize(
    "text",
    [
        "prefixes = " + "[" * 5000 + "]" * 5000,
        "type_costs" + ".a" * 5000 + " = 1",
        "base" + ".a" * 5000 + " = 1",
        "hidden_size = " + "9" * 5000,
        "hidden_size = 0x" + "f" * 5000,
    ],
    ids=["lists", "keys", "base", "digits", "hexadecimal"],
)
def test_an_absurd_recipe_is_refused_by_name(train, tmp_path, text):
    (tmp_path / "deep.toml").write_text(text)
    with pytest.raises(ChaintagError, match=r"deep\.toml"):
        train(recipe=tmp_path / "deep.toml")
