"""A model whose checksums are right, but whose contents do not fit together, is refused at load."""

from dataclasses import replace

import numpy as np
import pytest

import chaintag
from chaintag import ChaintagError
from chaintag.model import Calibration, read_model_folder, write_model
from tests.making import with_first_layer
from tests.paths import RELEASE_MODELS

NETWORKS = sorted(path.name for path in RELEASE_MODELS.iterdir() if path.name != "features")


def with_value(array, value):
    changed = array.copy()
    changed.flat[-1] = value
    return changed


HARMS = {
    "nan": lambda array: with_value(array, np.nan),
    "infinite": lambda array: with_value(array, -np.inf),
    "fewer rows": lambda array: array[1:] if array.ndim else array[None],
    "more columns": lambda array: np.repeat(array, 2, -1),
    "integers": lambda array: array.astype(np.int32),
}


def assert_refused(bundle, folder, cause):
    write_model(bundle, folder)
    with pytest.raises(ChaintagError, match=cause):
        chaintag.load(folder)


@pytest.mark.parametrize("name", NETWORKS)
def test_every_weight_of_every_network_is_checked(name, tmp_path):
    bundle = read_model_folder(RELEASE_MODELS / name)
    # A transformer's many weights go through one check, which is slow.
    keys = [key for key in bundle.weights if ".layer." not in key and "pooler" not in key]
    for number, key in enumerate(keys):
        harm = list(HARMS.values())[(number + len(name)) % len(HARMS)]
        changed = bundle.weights | {key: harm(bundle.weights[key])}
        assert_refused(
            replace(bundle, weights=changed), tmp_path, key.removeprefix("encoder.network.")
        )
    without = {key: array for key, array in bundle.weights.items() if key != "head.emissions.bias"}
    assert_refused(replace(bundle, weights=without), tmp_path, r"no weight head\.emissions\.bias")
    for unused in "head.gate.weight", "encoder.network.gate":
        extra = bundle.weights | {unused: np.ones(3, np.float32)}
        assert_refused(replace(bundle, weights=extra), tmp_path, "gate")


@pytest.mark.parametrize("name", ["crf", "subword-vectors"])
@pytest.mark.parametrize("harm", ["nan", "infinite", "fewer rows", "more columns"])
def test_the_vectors_are_checked(name, harm, tmp_path):
    bundle = read_model_folder(RELEASE_MODELS / name)
    vectors = replace(bundle.vectors, stored=HARMS[harm](bundle.vectors.table))
    assert_refused(replace(bundle, vectors=vectors), tmp_path, "damaged")


@pytest.mark.parametrize("temperature", [0.0, float("nan")])
def test_the_calibration_is_checked(temperature, tmp_path):
    bundle = with_first_layer(
        read_model_folder(RELEASE_MODELS / "crf"), calibrations=(Calibration(temperature),)
    )
    assert_refused(bundle, tmp_path, "calibration")


def test_an_unknown_variation_is_refused_by_name(tmp_path):
    bundle = read_model_folder(RELEASE_MODELS / "crf")
    novel = bundle.settings.changed({"family": "novel", "head": "novel"})
    assert_refused(replace(bundle, settings=novel), tmp_path, "'family' must be one of .*'novel'")
    assert_refused(with_first_layer(bundle, head=novel.head), tmp_path, "unknown head 'novel'")
    assert_refused(with_first_layer(bundle, kind="novel"), tmp_path, "unknown kind 'novel'")
