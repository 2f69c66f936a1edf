"""The table of the kinds of layer."""

from dataclasses import replace

import numpy as np

import chaintag
from chaintag.data.tagset import TagSet
from chaintag.kernels.columns import Column, legend
from chaintag.layers.kind import Decoded, LayerKind, Learner
from chaintag.layers.layout import KINDS, LINEAR_MAP
from chaintag.model import Layer, read_model_folder, write_model
from tests.paths import STORED


class LogisticLoss(Learner):
    def __init__(self, layer, sentences):
        self.answers = [np.array(sentence.tags) == "yes" for sentence in sentences]

    def loss(self, scores, rows, step):
        gold = np.concatenate([self.answers[row] for row in rows])
        gaps = scores[:, 0] - step.weights["bar"]
        slopes = np.float32(step.scale * (1 / (1 + np.exp(-gaps)) - gold))
        step.gradients["bar"][...] -= slopes.sum()
        return float(np.logaddexp(0, np.where(gold, -gaps, gaps)).sum()), slopes[:, None]

    def tensor_loss(self, scores, rows, weights, random):
        raise NotImplementedError("only the native trainer is used here")


class YesOrNo(LayerKind):
    """One score for each token, which says yes if it is over a learnt bar."""

    learner = LogisticLoss

    @staticmethod
    def suits(column, sentences, tags):
        return set(tags.names) == {"no", "yes"}

    @staticmethod
    def outputs(layer):
        return ["yes"]

    @staticmethod
    def weight_axes(layer):
        return {"bar": (["yes"],)}

    def posteriors(self, scores, lengths):
        raise chaintag.ChaintagError("this layer takes no decoding options")

    def decode(self, scores, request):
        gaps = scores[:, 0] - self.weights["bar"]
        column = Column(legend(("no", "yes")), np.int64(gaps > 0), 1 / (1 + np.exp(-abs(gaps))))
        return Decoded(column, {})


def test_a_new_kind_of_layer_is_one_class_and_one_line(tmp_path, monkeypatch):
    monkeypatch.setitem(KINDS, "yes-or-no", YesOrNo)
    model, text = read_model_folder(STORED), "Marie Curie left Lisbon."
    # Its score is the old layer's for O, turned round.
    weights = {name: np.concatenate([x := model.weights[name], -x[:1]]) for name in LINEAR_MAP}
    weights["head.layers.1.bar"] = np.zeros(1, np.float32)
    named = Layer("named", "yes-or-no", TagSet(("no", "yes"), "plain"))
    layers = replace(model.layers[0], name="entities"), named
    write_model(replace(model, layers=layers, weights=model.weights | weights), tmp_path)
    record = chaintag.load(tmp_path).tag(text)
    assert record.entities == chaintag.load(STORED).tag(text).entities
    assert record.as_json()["layers"]["named"]["tags"] == ["yes", "yes", "no", "yes", "no"]
    assert chaintag.load(tmp_path, layers=["named"]).tag(text).tags == record.layers["named"].tags


def test_a_new_kind_of_layer_is_chosen_and_trained_with_no_other_change(monkeypatch):
    monkeypatch.setitem(KINDS, "yes-or-no", YesOrNo)
    layers = {"entities": ("B-PER", "O", "O"), "moves": ("no", "yes", "no")}
    corpus = [chaintag.Sentence(("Ada", "walked", "home"), layers=layers)] * 30
    tagger = chaintag.train(corpus, epochs=20, threads=1, quiet=True)
    assert [layer.kind for layer in tagger.model.layers] == ["tags", "yes-or-no"]
    answers = tagger.tag_tokens(corpus[0].tokens).layers
    assert {name: answer.tags for name, answer in answers.items()} == layers
