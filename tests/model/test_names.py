import json
import re
import shutil
import sys
from importlib.metadata import Distribution

import pytest

import chaintag
from chaintag import ChaintagError
from chaintag.cli.main import main
from tests.commands import output
from tests.paths import DEV, RELEASE_MODELS, STORED

TEXT = "Bayer opened an office in Lisbon."
QUICK = ("--epochs", "1", "--threads", "1")


@pytest.fixture(params=["installed", "hub"])
def name(request, install, publish, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    put, name = (install, "tiny") if request.param == "installed" else (publish, "someone/tiny")
    put(STORED, name)
    return name


def test_a_name_opens_the_model_of_its_folder(name):
    assert chaintag.load(name).tag(TEXT) == chaintag.load(STORED).tag(TEXT)


def test_every_command_takes_a_name(name, capsys):
    for command, *rest in [
        ("tag", "--text", TEXT),
        ("evaluate", DEV),
        ("inspect", "--json"),
        ("select", DEV, "-n", "2"),
    ]:
        assert output(capsys, command, name, *rest) == output(capsys, command, STORED, *rest)
    output(capsys, "compact", name, "small")
    output(capsys, "distill", name, DEV, "--out", "student", *QUICK)
    output(capsys, "train", DEV, "--from", name, "--out", "tuned", *QUICK)
    for folder in "small", "student", "tuned":
        assert chaintag.load(folder).tags == chaintag.load(STORED).tags


def test_a_model_folder_comes_before_an_installed_model_and_other_folders_do_not(
    install, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    install(STORED, "tiny")
    (tmp_path / "tiny").mkdir()
    assert chaintag.load("tiny").scheme != "plain"
    shutil.copytree(RELEASE_MODELS / "plain-tags", "tiny", dirs_exist_ok=True)
    assert chaintag.load("tiny").scheme == "plain"


def test_no_output_goes_into_an_installed_model(install, capsys):
    folder = install(STORED, "tiny")
    assert main(["tag", "tiny", "--text", TEXT, "-o", str(folder / "model.json")]) == 1
    assert main(["train", str(DEV), "--from", "tiny", "--out", str(folder), "--overwrite"]) == 1
    errors = capsys.readouterr().err
    assert "this is in the model" in errors and "stays as it is" in errors


def test_a_revision_follows_the_name(publish):
    publish(STORED, "someone/tiny")
    publish(RELEASE_MODELS / "plain-tags", "someone/tiny", branch="v1", commit="a" * 40)
    schemes = [chaintag.load(f"someone/tiny{at}").scheme for at in ("", "@v1", "@" + "a" * 40)]
    assert [scheme == "plain" for scheme in schemes] == [False, True, True]


@pytest.mark.parametrize("slip", ["nre", "runs/nre", "./a/b", "a/b/c", "a/dev.conll", "a/", ""])
def test_a_mistyped_folder_is_refused_without_asking_the_hub(slip, install, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("huggingface_hub.model_info", lambda *_, **__: pytest.fail("asked"))
    (tmp_path / "runs").mkdir()
    install(STORED, "tiny")
    cause = "does not exist.*Installed models: .*tiny" if slip else "not a chaintag model"
    with pytest.raises(ChaintagError, match=cause):
        chaintag.load(slip)


def test_a_hub_name_without_the_extra_says_how_to_install_it(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setitem(sys.modules, "huggingface_hub", None)
    with pytest.raises(ChaintagError, match=r'does not exist here.*pip install "chaintag\[hub\]"'):
        chaintag.load("someone/absent")


@pytest.mark.parametrize(
    ("origin", "place"),
    [
        (
            {"url": "https://example.org/chaintag", "vcs_info": {"vcs": "git", "commit_id": "abc"}},
            '"git+https://example.org/chaintag@abc#subdirectory=models/en"',
        ),
        ({"url": "file:///src/chaintag", "dir_info": {}}, '"file:///src/chaintag/models/en"'),
        ({"url": "file:///chaintag.whl", "archive_info": {}}, "chaintag_en-*.whl"),
    ],
)
def test_a_missing_english_model_is_installed_from_where_chaintag_came(
    origin, place, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "direct_url.json").write_text(json.dumps(origin))
    monkeypatch.setattr("importlib.metadata.entry_points", lambda **_: ())
    monkeypatch.setattr("importlib.metadata.distributions", lambda **_: [Distribution.at(tmp_path)])
    with pytest.raises(ChaintagError, match=re.escape(f"pip install {place}")):
        chaintag.load("en")
