"""The table of the kinds of layer."""

from dataclasses import replace

import numpy as np

import chaintag
from chaintag.data.tagset import TagSet
from chaintag.kernels.columns import Column, legend
from chaintag.layers.kind import Decoded, LayerKind
from chaintag.layers.layout import KINDS, LINEAR_MAP
from chaintag.model import Layer, read_model_folder, write_model
from tests.paths import STORED


class YesOrNo(LayerKind):
    """One score for each token, which says yes if it is over a learnt bar."""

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
