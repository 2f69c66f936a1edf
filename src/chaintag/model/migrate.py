"""Turns what earlier releases stored into today's form. No other code knows format numbers.

Format 1 has the `simple` tokeniser, and lacks some settings. In formats 1 and 2, a model with one
flat layer has no list of layers, and each head has its own names for its weights.
"""

import json
import re
from collections.abc import Iterable, Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from safetensors import safe_open

from chaintag.data.annotation import UNNAMED
from chaintag.errors import ChaintagError
from chaintag.kernels.lemmas import Hashing
from chaintag.model.manifest import FORMAT, MANIFEST, StoredFolder
from chaintag.model.packing import Arrays, packed_like
from chaintag.model.settings import Settings

_SEEN = "seen.json"
OLD_FILES = (_SEEN,)  # which a model that is saved in an old one's place removes

# What the first release did, as the settings that it lacked.
_BEFORE_FORMAT_2 = {"context_size": 0, "lower_case": 0.0, "upper_case": 0.0, "int8": False}

_MAP = "head.emissions"
# A flat model's head had these weights, in this order. Its checkpoint numbered them so.
_CRF = ("transitions", "start", "end", "emissions.weight", "emissions.bias")
_HISTORY = (
    "previous.weight",
    *(f"decoder.{x}_l0" for x in ("weight_ih", "weight_hh", "bias_ih", "bias_hh")),
    "correction.weight",
    "correction.bias",
)
_FLAT_HEADS = {
    "crf": _CRF,
    "pair-crf": (*_CRF, "pairs.weight"),
    "independent": _CRF[3:],
    "history": (*_CRF[3:], "summary.weight", "summary.bias", *_HISTORY),
}
_FURTHER_MAPS = ("head.pairs", "head.summary")  # which are now further rows of the one map
_LEVEL_LAST = re.compile(r"(head\.layers\.\d+)\.([a-z]+)(\d+)")


class StoredModel(NamedTuple):
    """The parts of a model's folder that have changed between formats."""

    fields: dict[str, Any]  # of its manifest
    layers: list[dict[str, Any]]
    weights: Arrays


def stored_format(folder: Path) -> int:
    """The format of a model's folder, for a user to see. A token classifier has today's."""
    is_ours = (folder / MANIFEST).is_file()
    return int(StoredFolder(folder).fields["chaintag_format"]) if is_ours else FORMAT


def migrated_model(model: StoredModel, folder: StoredFolder) -> StoredModel:
    """A model as it would be stored today."""
    fields, layers, weights = model
    if (format := fields["chaintag_format"]) == FORMAT:
        return model
    settings, training = dict(fields["settings"]), dict(fields["training"])
    column, seen = training.pop("column", None), training.pop("seen", ())
    if not layers:
        only = {
            "name": UNNAMED,
            "kind": "tags",
            "tagset": {"tags": fields["tags"], "scheme": fields["scheme"]},
            "column": column,
            "calibrations": [fields["calibration"]],
            "seen": json.loads(folder.read(_SEEN)) if _SEEN in folder else seen,
        }
        layers = [only]
    head = Settings.from_json(settings).head
    if format == 1:
        settings = _BEFORE_FORMAT_2 | settings
    if head.name == "history":
        settings["int8"] = False  # It tagged in PyTorch, which had no such arithmetic.
    changed = {
        "settings": settings,
        # Compaction wrote format 2 even for a model whose tokeniser was of format 1.
        "tokenizer": {"simple": "openers" not in fields["tokenizer"], **fields["tokenizer"]},
        "training": training | {"identity": _comparable(training["identity"], bool(model.layers))},
    }
    layers = [layer | {"head": asdict(head)} for layer in layers]
    return StoredModel(fields | changed, layers, packed_like(weights, _renamed(weights)))


def migrated_header(header: dict[str, Any], path: Path) -> dict[str, Any]:
    """A checkpoint's header as it would be stored today.

    An old one gains `began_with`: the settings, the tokeniser and the start of each kind of layer's
    lexicon that its training must keep, although they are no longer the defaults. A student
    with layers learnt from `labelled_text`, which had its teacher's best answers.
    """
    if (format := header["format"]) > FORMAT:
        raise ChaintagError(f"{path} was written by a newer chaintag. Upgrade to resume it.")
    if format == FORMAT:
        return header
    settings = _BEFORE_FORMAT_2 if format == 1 else {}
    with safe_open(path, "np") as file:
        has_layers = _has_layers(file.keys())
    return header | {
        "format": FORMAT,
        "identity": settings | _comparable(header["identity"], has_layers),
        "began_with": {
            "settings": settings,
            "simple_tokenizer": format == 1,
            "labelled_text": has_layers and header["identity"].get("teacher") is not None,
            "lexicons": {"lemmas": {"hashing": [int(Hashing.LOOSE)]}},
        },
    }


def migrated_state(header: Mapping[str, Any], arrays: Arrays) -> dict[str, NDArray[Any]]:
    """A checkpoint's arrays as they would be stored today. `header` is as it was stored."""
    state = dict(arrays)
    if header["format"] == FORMAT:
        return state
    for part in "model/", "averaged/", "best/":
        weights = {n.removeprefix(part): state.pop(n) for n in arrays if n.startswith(part)}
        state |= {part + name: array for name, array in _renamed(weights).items()}
    if not _has_layers(arrays) and f"model/{_MAP}.weight" in arrays:
        _renumber_head(state, _FLAT_HEADS[header["identity"]["head"]])
    return state


def _has_layers(names: Iterable[str]) -> bool:
    return any(name.startswith("model/head.layers.") for name in names)


def _comparable(identity: Mapping[str, Any], has_layers: bool) -> dict[str, Any]:
    """A training's identity, without the checksums that today's training takes in another way."""
    changed = {"source model", "teacher"}
    if has_layers or identity.get("teacher") is not None:
        changed.add("data")
    return {key: value for key, value in identity.items() if key not in changed}


def _renamed(weights: Arrays) -> dict[str, NDArray[Any]]:
    """A network's weights with its head's under today's names. The others stay as they are."""
    found, own = dict(weights), {}
    for further in _FURTHER_MAPS:
        if (weight := found.pop(f"{further}.weight", None)) is not None:
            bias = found.pop(f"{further}.bias", np.zeros(len(weight), weight.dtype))
            for name, rows in (f"{_MAP}.weight", weight), (f"{_MAP}.bias", bias):
                found[name] = np.concatenate([found[name], rows])
    for name in list(found):
        if name.startswith("head.layers."):
            own[_LEVEL_LAST.sub(r"\1.\3.\2", name)] = found.pop(name)
        elif name.startswith("head.") and not name.startswith(_MAP):
            own[name.replace("head.", "head.layers.0.0.", 1)] = found.pop(name)
    linear_map = {name: found.pop(name) for name in list(found) if name.startswith(_MAP)}
    return found | own | linear_map  # the order of a network's parameters


def _renumber_head(state: dict[str, NDArray[Any]], old_names: tuple[str, ...]) -> None:
    """Moves the optimiser's state for a flat head, whose parameters are a network's last."""
    keys = [name.split("/") for name in state if name.startswith("optimizer/")]
    end = max((int(number) + 1 for _, number, _ in keys), default=0)
    first = end - len(old_names)
    for moment in {moment for _, _, moment in keys}:
        old = {
            f"head.{name}": state.pop(f"optimizer/{number}/{moment}")
            for number, name in enumerate(old_names, first)
        }
        if moment == "step":  # a count, which is the same for every parameter
            count = len([name for name in old if not name.startswith(_FURTHER_MAPS)])
            new = list(old.values())[:count]
        else:
            new = list(_renamed(old).values())
        state |= {f"optimizer/{number}/{moment}": x for number, x in enumerate(new, first)}
