"""The manual's examples run, and its tables are whole."""

import dataclasses
import re
import runpy
import shlex
import shutil

import pytest

from chaintag.bundle import Settings
from chaintag.cli.main import main
from tests.conftest import EXAMPLES

ROOT = EXAMPLES.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    return re.findall(
        rf"^```{language}\n(.*?)^```", (ROOT / page).read_text(), re.DOTALL | re.MULTILINE
    )


@pytest.fixture
def clone(tmp_path, monkeypatch):
    shutil.copytree(EXAMPLES, tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    return tmp_path


def test_the_readme_trains_and_tags_as_it_says(clone, capsys):
    lines = [line for block in blocks("README.md", "sh") for line in block.splitlines()]
    commands = [
        shlex.split(line, comments=True)[1:] for line in lines if line.startswith("chaintag ")
    ]
    assert [main([*command, "--threads", "1"]) for command in commands] == [0, 0, 0]
    capsys.readouterr()
    for block in blocks("README.md", "python"):
        exec(block, {})
    assert "LOC Lisbon 0.9" in capsys.readouterr().out


@pytest.mark.parametrize("page", ["training", "tagging", "crf", "models", "features", "crfsuite"])
def test_a_pages_python_runs(clone, model, page):
    shutil.copytree(model, clone / "ner")
    names, examples = {}, blocks(f"docs/{page}.md", "python")
    assert examples
    for block in examples:
        exec(block, names)


def test_the_local_model_shows_label_bias_and_the_crf_does_not(capsys):
    runpy.run_path(str(EXAMPLES / "label_bias.py"), run_name="__main__")
    local, crf = capsys.readouterr().out.splitlines()
    assert "R1 I B" in local and local.endswith("0.25") and "R2 O B" in crf


def test_two_rewards_choose_two_answers(capsys):
    runpy.run_path(str(EXAMPLES / "two_rewards.py"), run_name="__main__")
    sentence, tokens = capsys.readouterr().out.splitlines()
    assert "PER PER" in sentence and "LOC O" in tokens


def test_every_setting_is_documented():
    page = "".join((ROOT / "docs" / f"{name}.md").read_text() for name in ("training", "features"))
    assert [
        field.name for field in dataclasses.fields(Settings) if f"`{field.name}`" not in page
    ] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_leads_somewhere(page):
    for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / file if file else page
        assert target.exists()
        if anchor:
            titles = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [
                re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in titles
            ]
