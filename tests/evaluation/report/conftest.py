import json
from pathlib import Path

import pytest
from playwright.sync_api import expect

import chaintag
from chaintag.cli.main import main


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="session")
def linear(train_set, dev_set, tmp_path_factory):
    """A model folder that is quick to make."""
    folder = tmp_path_factory.mktemp("models") / "linear"
    chaintag.train(train_set, dev=dev_set, out=folder, recipe="features", threads=1, quiet=True)
    return folder


@pytest.fixture
def evaluate(capsys):
    def evaluate(*arguments):
        capsys.readouterr()
        assert main(["evaluate", *map(str, arguments), "--json", "--threads", "1"]) == 0
        return json.loads(capsys.readouterr().out)

    return evaluate


@pytest.fixture
def show(page, evaluate):
    """Opens a report, and returns the scores that were printed with it."""

    def show(*arguments):
        scores = evaluate(*arguments, "--report", "report.html")
        page.goto(Path("report.html").resolve().as_uri())
        expect(page.locator("#count")).not_to_be_empty()  # so the script has run
        return scores

    return show
