"""What migration does beyond `tests/release`, which checks every stored model's answers."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

import chaintag
from chaintag.api import describe
from chaintag.model import read_model_folder, write_model
from chaintag.model.manifest import FORMAT
from chaintag.model.migrate import migrated_state
from tests.paths import ROOT

RELEASES = ROOT / "tests" / "release"


def size(folder):
    return sum(file.stat().st_size for file in folder.iterdir())


def test_a_model_that_stored_no_seen_entities_tags_as_it_did():
    tagger = chaintag.load(Path(__file__).parent / "format-1-without-seen")
    record = tagger.tag("Marie Curie's 1903 trip ended in Lisbon.")
    assert record.tags == ("B-PER", "I-PER", "O", "O", "O", "O", "O", "B-LOC", "O")
    assert record.confidences == pytest.approx(
        [0.919, 0.9016, 0.7596, 1.0, 1.0, 1.0, 0.9999, 0.9344, 1.0], abs=2e-4
    )


@pytest.mark.parametrize(("format", "is_simple"), [(1, True), (2, False)])
def test_an_old_model_is_saved_in_todays_format_with_its_old_rules(format, is_simple, tmp_path):
    folder = shutil.copytree(RELEASES / f"format-{format}" / "models" / "crf", tmp_path / "model")
    seen = json.loads((folder / "seen.json").read_text())
    assert describe(folder)["format"] == format
    write_model(read_model_folder(folder), folder)
    assert describe(folder)["format"] == FORMAT and not (folder / "seen.json").exists()
    model = read_model_folder(folder)
    assert (model.tokenizer.simple, list(model.layers[0].seen)) == (is_simple, seen)


@pytest.mark.parametrize("name", ["compact", "compact-layered"])
def test_a_compact_model_stays_compact(name, tmp_path):
    old = RELEASES / "format-2" / "models" / name
    write_model(model := read_model_folder(old), tmp_path)
    assert size(tmp_path) < 1.05 * size(old)
    for key, array in read_model_folder(tmp_path).weights.items():
        np.testing.assert_array_equal(array, model.weights[key])


def test_the_optimisers_moments_follow_the_weights_that_are_joined():
    shapes = {"encoder.w": (7,), "head.transitions": (2, 2), "head.start": (2,), "head.end": (2,)}
    shapes |= {"head.emissions.weight": (2, 3), "head.emissions.bias": (2,)}
    shapes |= {"head.pairs.weight": (4, 3)}
    arrays = {}
    for number, (name, shape) in enumerate(shapes.items()):
        arrays[f"model/{name}"] = arrays[f"optimizer/{number}/exp_avg"] = np.full(shape, number + 1)
        arrays[f"optimizer/{number}/step"] = np.array(9)
    state = migrated_state({"format": 2, "identity": {"head": "pair-crf"}}, arrays)
    own = [f"head.layers.0.0.{name}" for name in ("transitions", "start", "end")]
    names = ["encoder.w", *own, "head.emissions.weight", "head.emissions.bias"]
    assert len(state) == 3 * len(names)
    assert state["model/head.emissions.weight"][:, 0].tolist() == [5, 5, 7, 7, 7, 7]
    assert state["model/head.emissions.bias"].tolist() == [6, 6, 0, 0, 0, 0]
    for number, name in enumerate(names):
        np.testing.assert_array_equal(state[f"optimizer/{number}/exp_avg"], state[f"model/{name}"])
        assert state[f"optimizer/{number}/step"] == 9
