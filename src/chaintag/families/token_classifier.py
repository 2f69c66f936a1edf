"""A Hugging Face token classifier as a model of the transformer family. It needs PyTorch.

Its last layer becomes the emissions of a chain that allows only legal sequences, so that the
probability of a sequence is the product of its words' softmaxes, renormalised.
"""

import json
from typing import Any

import numpy as np
import torch

from chaintag.data.annotation import UNNAMED
from chaintag.data.tagset import TagSet
from chaintag.data.text.tokenizer import Tokenizer
from chaintag.errors import ChaintagError
from chaintag.kernels.network import Float32Array
from chaintag.layers.decoding.notation import Notation
from chaintag.layers.layout import LINEAR_MAP
from chaintag.model import Layer, Model, Settings, Training
from chaintag.model.folder import ENCODER_CONFIG, SUBWORDS
from chaintag.nn.threads import using_threads
from chaintag.nn.transformer.hub import Pretrained
from chaintag.nn.transformer.labels import ClassifierLabels
from chaintag.runtime.transformer.windows import Passages

# The score of a tag that the classifier has no label for.
_NEVER = -1e4
_LONGEST_WINDOW = 512
# The `transformer` recipe's changes to the defaults, from which fine-tuning the classifier starts.
_SETTINGS = {
    "family": "transformer",
    "learning_rate": 0.001,
    "warmup": 0.08,
    "weight_decay": 0.01,
    "output_dropout": 0.1,
    "average": 0.0,
}
# Names that a classifier in any language finds, and so shows its scheme by how it starts them.
_SAMPLE = (
    "Angela Merkel met Barack Obama in Paris , and Siemens , Toyota and Microsoft opened offices "
    "in New York , London , Tokyo and Madrid , Maria Rossi told Reuters ."
)
# A classifier for another field gives a few stray tags on that sample, which prove nothing.
_STRAY_TAGS = 4


def classifier_model(name: str, licence: str | None) -> Model:
    """The classifier of this name or folder, as a model that can be run, saved and exported."""
    pretrained = Pretrained(name, classifier=True)
    network, window = pretrained.network.eval(), min(pretrained.window, _LONGEST_WINDOW)
    labels = ClassifierLabels(name, network.config)
    layer, sample_scores = _last_layer(pretrained, window)
    tagset = labels.tagset(lambda: sample_scores, margin=_STRAY_TAGS)
    head = _head(name, layer, getattr(network, "crf", None), labels, tagset)
    head_name = "pair-crf" if Notation(tagset).mark_side else "crf"
    settings = Settings.from_json(_SETTINGS | {"model": name, "window": window, "head": head_name})
    encoder = network.base_model.state_dict()
    config = network.config.to_dict() | {"_name_or_path": ""}
    return Model(
        settings=settings,
        tokenizer=Tokenizer(),
        vocabularies={},
        vectors=None,
        weights={f"encoder.network.{key}": x.contiguous().numpy() for key, x in encoder.items()}
        | {key: np.ascontiguousarray(x, np.float32) for key, x in head.items()},
        layers=(Layer(UNNAMED, "tags", tagset, head=settings.head),),
        training=Training("transformer", identity={}, epochs=(), best=0),
        files={ENCODER_CONFIG: json.dumps(config).encode(), SUBWORDS: pretrained.tokenizer},
        name=name,
        licence=licence,
    )


@torch.no_grad()
def _last_layer(pretrained: Pretrained, window: int) -> tuple[Float32Array, Float32Array]:
    """The classifier's linear map [labels, width + 1], bias last, and its scores for the sample."""
    network = pretrained.network
    windows = Passages([_SAMPLE.split()], [], pretrained.subwords, window).batch(np.arange(1))
    subwords = torch.from_numpy(windows.subwords.values).view(len(windows.subwords.lengths), -1)
    above = [module for module in network.children() if module is not network.base_model]
    layers = [module for module in above if list(module.parameters())]
    layers = [module for module in layers if module is not getattr(network, "crf", None)]
    if len(layers) != 1 or not isinstance(layer := layers[0], torch.nn.Linear):
        raise ChaintagError(
            f"{pretrained.name} has more than a linear layer on its encoder, so it cannot tag "
            "here. It can still teach a model, with `chaintag distill`."
        )
    with using_threads(pytorch=1):
        scores = layer(network.base_model(input_ids=subwords).last_hidden_state).flatten(0, 1)
    bias = torch.zeros(len(layer.weight)) if layer.bias is None else layer.bias
    return torch.column_stack([layer.weight, bias]).numpy(), scores.numpy()[windows.firsts]


def _head(
    name: str, layer: Float32Array, crf: Any, labels: ClassifierLabels, tagset: TagSet
) -> dict[str, Any]:
    """The weights of a CRF over the training tags that scores each path as the classifier does."""
    notation = Notation(tagset)
    if notation.mark_side > 0 or (crf and notation.mark_side):
        raise ChaintagError(f"{name} is in {tagset.scheme}, and cannot tag here. Train it on BIO.")
    absent = np.append(np.zeros_like(layer[0, 1:]), np.float32(_NEVER))
    rows, edges = labels.chain_rows(layer, absent, notation), labels.edges(crf, notation)
    own = {f"head.layers.0.0.{name}": scores for name, scores in edges._asdict().items()}
    return own | dict(zip(LINEAR_MAP, (rows[:, :-1], rows[:, -1]), strict=True))
