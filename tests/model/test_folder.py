import json
import shutil

import pytest

import chaintag
from chaintag import ChaintagError
from chaintag.api import describe
from chaintag.runtime.recurrent.lexicon import Lexicon

TEXT = "Zorblat opened an office in Lisbon."


@pytest.fixture(scope="module")
def original(train, train_set, tmp_path_factory):
    folder = tmp_path_factory.mktemp("bundle")
    (folder / "vectors.txt").write_text("office 0.5 1.0\nzorblat 3.0 -2.0\nin 1.0 0.0\n")
    train(train_set[:40], out=folder / "model", vectors=folder / "vectors.txt", epochs=1)
    (folder / "vectors.txt").unlink()
    return folder / "model"


@pytest.fixture
def folder(original, tmp_path):
    return shutil.copytree(original, tmp_path / "moved")


def test_a_moved_model_tags_as_it_did_and_holds_only_json_and_safetensors(original, folder):
    assert chaintag.load(folder).tag(TEXT) == chaintag.load(original).tag(TEXT)
    assert {path.suffix for path in folder.iterdir()} == {".json", ".safetensors"}


def test_a_word_that_training_never_saw_still_gets_its_vector(folder):
    bundle = chaintag.load(folder).model
    assert "zorblat" not in bundle.vocabularies["word"]
    assert Lexicon(bundle.vocabularies, bundle.vectors).describe(["Zorblat"]).vectors.tolist() == [
        [3, -2]
    ]


@pytest.mark.parametrize("harm", ["delete", "cut", "flip"])
@pytest.mark.parametrize(
    "name",
    [
        "model.json",
        "layers.json",
        "weights.safetensors",
        "vocabularies.json",
        "vectors.json",
        "vectors.safetensors",
    ],
)
def test_any_damage_is_named(folder, name, harm):
    data = (folder / name).read_bytes()
    (folder / name).unlink()
    if harm == "cut":
        (folder / name).write_bytes(data[: len(data) // 2])
    if harm == "flip":
        place = data.index(b"recipe") if name == "model.json" else len(data) - 4
        (folder / name).write_bytes(data[:place] + bytes([data[place] ^ 1]) + data[place + 1 :])
    with pytest.raises(ChaintagError, match=name):
        chaintag.load(folder)


def test_a_newer_format_asks_for_an_upgrade(folder):
    manifest = json.loads((folder / "model.json").read_text())
    (folder / "model.json").write_text(json.dumps(manifest | {"chaintag_format": 99}))
    with pytest.raises(ChaintagError, match=r"format 99.*Upgrade"):
        chaintag.load(folder)


def test_a_manifest_with_other_line_ends_still_loads(folder):
    (folder / "model.json").write_bytes(
        (folder / "model.json").read_bytes().replace(b"\n", b"\r\n")
    )
    assert describe(folder)["recipe"] == "fast"


def test_what_is_no_model_is_said_to_be_none(tmp_path):
    (tmp_path / "file").touch()
    for name, message in (
        ("gone", "does not exist"),
        ("file", "is a file"),
        (".", "not a chaintag model"),
    ):
        with pytest.raises(ChaintagError, match=message):
            chaintag.load(tmp_path / name)


def test_save_writes_a_copy_and_never_over_anything(folder, tmp_path):
    tagger = chaintag.load(folder)
    tagger.save(tmp_path / "copy")
    assert chaintag.load(tmp_path / "copy").tag(TEXT) == tagger.tag(TEXT)
    with pytest.raises(ChaintagError, match="not an empty folder"):
        tagger.save(folder)
