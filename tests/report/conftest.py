import pytest

import chaintag


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="session")
def linear(train_set, dev_set, tmp_path_factory):
    """A model folder that is quick to make."""
    folder = tmp_path_factory.mktemp("models") / "linear"
    chaintag.train(train_set, dev=dev_set, out=folder, recipe="features", threads=1, quiet=True)
    return folder
