import itertools
import os
import shutil

import numpy as np
import pytest
import safetensors.numpy
import sklearn_crfsuite

from chaintag import ChaintagError
from chaintag.features.dicts import storage
from chaintag.model.manifest import StoredFolder, write_folder
from chaintag.sklearn import CRF

X = [[["a"], ["b"]]]
# A save renames five times, and twice more to take the place of a file.
STOPS = [*itertools.product(["file", "folder", None], range(5)), ("file", 5), ("file", 6)]


def fitted(tag):
    return CRF(pair_features=["b"]).fit(X, [[tag, "O"]])


@pytest.mark.parametrize(
    ("weights", "fields", "message"),
    [
        ({"states": None}, {}, "no weight states"),
        ({"extra": np.ones(1)}, {}, "no use for the weight extra"),
        ({"transitions": np.ones((1, 2), np.float32)}, {}, "transitions has the shape"),
        ({"states": np.full((2, 2), np.nan, np.float32)}, {}, "NaN"),
        ({"pair_rows": np.array([2])}, {}, "pair_rows"),
        ({}, {"tags": ["A", "A"]}, "distinct strings"),
        ({}, {"parameters": {"c3": 1}}, "unknown parameter c3"),
    ],
)
def test_a_wrong_model_is_refused_under_a_valid_checksum(tmp_path, weights, fields, message):
    fitted("A").save(tmp_path)
    folder, name = StoredFolder(tmp_path), "weights.safetensors"
    files = {file: folder.read(file) for file in folder.fields["files"]}
    arrays = safetensors.numpy.load(files[name]) | weights
    files[name] = safetensors.numpy.save({k: v for k, v in arrays.items() if v is not None})
    write_folder(tmp_path, folder.fields | fields, files)
    with pytest.raises(ChaintagError, match=f"is damaged: .*{message}"):
        CRF.load(tmp_path)


@pytest.mark.parametrize(("old", "step"), STOPS)
def test_a_save_that_stops_at_any_rename_loses_nothing(tmp_path, monkeypatch, old, step):
    (live := tmp_path / "live").mkdir()
    if old == "file":
        sklearn_crfsuite.CRF(model_filename=str(live / "m")).fit(X, [["A", "O"]])
    elif old:
        fitted("A").save(live / "m")
    renames, rename = itertools.count(), os.replace

    def failing(source, target):
        if next(renames) == step:
            shutil.copytree(live, tmp_path / "killed")  # what a kill would leave
            raise OSError(28, "No space left on device")
        rename(source, target)

    with monkeypatch.context() as patch, pytest.raises(OSError, match="No space"):
        patch.setattr(os, "replace", failing)
        patch.setattr(os, "rename", failing)
        fitted("B").save(live / "m", overwrite=True)
    for path in live / "m", tmp_path / "killed" / "m":
        found = CRF(model_filename=path).classes_
        assert found in (["A", "O"] if old else None, ["B", "O"])
        fitted("C").save(path, overwrite=found is not None)
        assert CRF.load(path).classes_ == ["C", "O"] and list(path.parent.iterdir()) == [path]


def test_a_model_that_appears_just_before_the_lock_is_not_replaced(tmp_path, monkeypatch):
    def after_a_rival(folder):
        monkeypatch.undo()
        fitted("A").save(folder)
        return storage.locked(folder)

    monkeypatch.setattr(storage, "locked", after_a_rival)
    with pytest.raises(ChaintagError, match="already holds a model"):
        fitted("B").save(tmp_path)
    assert CRF.load(tmp_path).classes_ == ["A", "O"]
