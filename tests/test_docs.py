"""The manual's examples run, and its tables are whole."""

import importlib.util
import pickle
import re
import runpy
import shlex
import shutil
import sys
import types

import pytest

import chaintag
from chaintag.cli.main import main
from chaintag.model import Settings
from tests.manual import blocks
from tests.paths import EXAMPLES, ROOT, TRAIN

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


@pytest.fixture
def clone(tmp_path, monkeypatch):
    shutil.copytree(EXAMPLES, tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    return tmp_path


def run_commands(page):
    lines = [line for block in blocks(page, "sh") for line in block.splitlines()]
    commands = [shlex.split(line, comments=True) for line in lines if line.startswith("chaintag ")]
    for _, name, *rest in commands:
        assert main([name, *rest, *["--threads", "1"] * (name != "inspect")]) == 0
    return len(commands)


@pytest.mark.parametrize("page", ["README.md", "docs/tutorial.md"])
def test_a_first_page_trains_and_tags_as_it_says(clone, capsys, page):
    assert run_commands(page) >= 3
    capsys.readouterr()
    for block in blocks(page, "python"):
        exec(block, {})
    assert "LOC Lisbon " in capsys.readouterr().out


def test_the_loop_of_imperfect_labels_runs_and_adds_its_type(clone):
    assert run_commands("docs/labels.md") == 8
    for name in "second", "joined":
        record = chaintag.load(name).tag("Nokia sponsored the Olympic Games in Paris.")
        assert [entity.type for entity in record.entities] == ["ORG", "EVENT", "LOC"]


@pytest.mark.parametrize(
    "page",
    [
        "training",
        "tagging",
        "layers",
        "text",
        "patterns",
        "crf",
        "models",
        "features",
        "crfsuite",
        "transformers",
        "contributing",
        "scoring",
    ],
)
def test_a_pages_python_runs(clone, model, encoder, page):
    shutil.copytree(model, clone / "ner")
    shutil.copytree(encoder, clone / "encoder")
    names, examples = {}, blocks(f"docs/{page}.md", "python")
    assert examples
    for block in examples:
        exec(block, names)


@pytest.mark.parametrize(
    ("setting", "name"), [("head", "gated"), ("objective", "smoothed"), ("family", "counts")]
)
def test_a_variation_is_its_code_and_a_line_of_its_table(
    setting, name, dev_set, tmp_path, monkeypatch
):
    def names_in(path):
        module = f"chaintag/{path}".removesuffix("/__init__").replace("/", ".")
        if module not in sys.modules and not importlib.util.find_spec(module):
            monkeypatch.setitem(sys.modules, module, types.ModuleType(module))
        return vars(importlib.import_module(module))

    page = "docs/contributing.md"
    for source in blocks(page, "python"):
        if name in source.lower() and (home := re.match(r"# in src/chaintag/(.+)\.py", source)):
            names = names_in(home[1])
            exec(source, added := dict(names))
            for key in added.keys() - names.keys():
                monkeypatch.setitem(names, key, added[key])
    line = rf'to `(\w+)` in `(.+?)\.py`.*\n\n    "{name}": (.+),'
    for table, path, entry in re.findall(line, (ROOT / page).read_text()):
        monkeypatch.setitem(names_in(path)[table], name, eval(entry, names_in(path)))

    options = {"dev": dev_set, "epochs": 3, "threads": 1, "quiet": True}
    chaintag.train(TRAIN, settings={setting: name}, out=tmp_path, **options)
    tagger = pickle.loads(pickle.dumps(chaintag.load(tmp_path)))
    assert tagger.model.settings.as_json()[setting] == name
    assert chaintag.score(dev_set, tagger.tag(dev_set)).f1 > 0.3
    if setting == "family":
        with pytest.raises(chaintag.ChaintagError, match="cannot be fine-tuned"):
            chaintag.train(TRAIN, from_model=tmp_path, **options)
        with pytest.raises(chaintag.ChaintagError, match="needs every tag"):
            chaintag.train([TRAIN, EXAMPLES / "events.conll"], settings={"family": name}, **options)


def test_the_local_model_shows_label_bias_and_the_crf_does_not(capsys):
    runpy.run_path(str(EXAMPLES / "label_bias.py"), run_name="__main__")
    local, crf = capsys.readouterr().out.splitlines()
    assert "R1 I B" in local and local.endswith("0.25") and "R2 O B" in crf


def test_two_rewards_choose_two_answers(capsys):
    runpy.run_path(str(EXAMPLES / "two_rewards.py"), run_name="__main__")
    sentence, tokens = capsys.readouterr().out.splitlines()
    assert "PER PER" in sentence and "LOC O" in tokens


def test_every_setting_is_documented():
    page = "".join(page.read_text() for page in PAGES)
    assert [key for key in Settings().as_json() if f"`{key}`" not in page] == []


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


def test_optuna_prunes_a_trial_and_mlflow_keeps_each_epoch(clone, monkeypatch):
    monkeypatch.setenv("MLFLOW_DISABLE_TELEMETRY", "true")
    import mlflow
    import optuna

    names = {}
    for block in blocks("docs/tracking.md", "python"):
        exec(block, names)
    assert optuna.trial.TrialState.PRUNED in [trial.state for trial in names["study"].trials]
    run = names["run"].info.run_id
    tagger = chaintag.load(mlflow.artifacts.download_artifacts(run_id=run, artifact_path="model"))
    logged = mlflow.MlflowClient().get_metric_history(run, "dev_score")
    assert [m.value for m in logged] == [scores["dev_score"] for scores in tagger.info["epochs"]]
