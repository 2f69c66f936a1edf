"""The manual's examples run, and its tables are whole."""

import importlib.util
import pickle
import re
import runpy
import shutil
import sys
import types

import pytest

import chaintag
from chaintag.cli.main import COMMANDS, main, parse
from chaintag.model import Settings
from tests.manual import blocks, commands
from tests.paths import EXAMPLES, ROOT, TRAIN

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
OTHER_PAGES = [ROOT / "CHANGELOG.md", *ROOT.glob("[be]*/README.md"), ROOT / "models/en/README.md"]
LETTER = "Ida Roth of Acme Rockets\nflew to Lisbon. Write to ir@example.org.\n"
# The files that the guides take their reader to have.
FILES = {
    "letters/first.txt": LETTER,
    "notes/first.txt": LETTER,
    "ticket.txt": LETTER,
    "answer.txt": "Dear [PERSON_1],\n",
    "org.txt": "Acme Rockets\n",
    "tickets.csv": "id,subject,body\n7,A late parcel,Ida Roth wrote from Lisbon.\n",
}
TREEBANK = (
    "1\tDogs\tdog\tNOUN\tNNS\tNumber=Plur\t2\tnsubj\t_\t_\n"
    "2\tbarked\tbark\tVERB\tVBD\tTense=Past\t0\troot\t_\t_\n\n"
) * 20
NESTED = "Bank\tB-ORG\tO\nof\tI-ORG\tO\nOslo\tI-ORG\tB-LOC\nfell\tO\tO\n\n" * 20


@pytest.fixture
def clone(tmp_path, monkeypatch):
    shutil.copytree(EXAMPLES, tmp_path / "examples")
    for name, text in FILES.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text)
    monkeypatch.chdir(tmp_path)
    return tmp_path


def run_command(name, *arguments):
    threads = ["--threads", "1"] if name in ("train", "distill", "audit") else []
    assert main([name, *arguments, *threads]) == 0


def run_page(page, *, but=()):
    """Runs a page's commands, but for those named, and then its Python."""
    for name, *arguments in commands(page):
        if name not in but:
            run_command(name, *arguments)
    names = {}
    for block in blocks(page, "python"):
        exec(block, names)
    return names


def test_the_readme_tags_redacts_and_trains_as_it_says(clone, capsys):
    run_page("README.md")
    printed = capsys.readouterr().out
    assert "Write to [PERSON] at [EMAIL]." in printed and "LOC Lisbon " in printed


def test_the_guide_to_documents_makes_its_tables(clone):
    run_page("docs/documents.md")
    assert "first.txt,1,PERSON,Ida Roth," in (clone / "entities.csv").read_text()
    assert ",body,7\n" in (clone / "ticket-entities.csv").read_text()
    assert ",EMAIL,ir@example.org," in (clone / "contacts.csv").read_text()
    assert ",ORG,Acme Rockets,12,24,1.0000" in (clone / "known.csv").read_text()


def test_the_guide_to_redaction_goes_there_and_back(clone, capsys):
    run_page("docs/redact.md")
    assert "Roth" not in (clone / "safe.txt").read_text()
    assert "Dear Ida Roth," in capsys.readouterr().out


def test_the_tutorial_trains_tags_and_adds_its_type(clone, capsys):
    run_page("docs/tutorial.md")
    assert "LOC Lisbon " in capsys.readouterr().out
    for name in "second", "joined":
        record = chaintag.load(name).tag("Nokia sponsored the Olympic Games in Paris.")
        assert [entity.type for entity in record.entities] == ["ORG", "EVENT", "LOC"]


def test_the_guide_to_treebanks_trains_layers_and_levels(clone):
    for part in "train", "dev", "test":
        (clone / f"{part}.conllu").write_text(TREEBANK)
        (clone / f"{part}.tsv").write_text(NESTED)
    run_page("docs/treebank.md")
    assert list(chaintag.load("both").layers) == ["upos", "lemma", "entities"]
    entities = chaintag.load("nested").tag("Bank of Oslo fell").entities
    assert [entity.text for entity in entities] == ["Bank of Oslo", "Oslo"]


def test_the_guide_to_deploying_makes_a_model_small(clone, model):
    """The tests of the integrations run this page's Python."""
    shutil.copytree(model, clone / "ner")
    run_command(*next(command for command in commands("docs/deploy.md") if "compact" in command))
    assert chaintag.load("small").tags == chaintag.load("ner").tags


@pytest.mark.parametrize("page", ["tagging", "crf", "models", "crfsuite", "scoring"])
def test_a_pages_examples_run(clone, model, page):
    shutil.copytree(model, clone / "ner")
    assert run_page(f"docs/{page}.md")


def test_the_crf_for_trainer_runs(clone, encoder):
    """This page's commands need the Hugging Face Hub."""
    shutil.copytree(encoder, clone / "encoder")
    names = run_page("docs/transformers.md", but=COMMANDS)
    assert len(names["best"]) == 3


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_command_is_well_formed(page):
    for command in commands(page) + commands(page, "console"):
        parse(command)  # exits on bad usage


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


def test_every_command_is_documented():
    page = "".join(page.read_text() for page in PAGES)
    assert [name for name in COMMANDS if f"chaintag {name}" not in page] == []


def test_every_page_that_the_source_names_exists():
    sources = [*(ROOT / "src").rglob("*.py"), ROOT / "CMakeLists.txt"]
    named = {name for path in sources for name in re.findall(r"docs/[\w-]+\.md", path.read_text())}
    assert named and [name for name in named if not (ROOT / name).exists()] == []


def test_the_readme_links_to_every_page():
    readme = PAGES[0].read_text()
    assert [page.name for page in PAGES[1:] if f"(docs/{page.name})" not in readme] == []


@pytest.mark.parametrize("page", PAGES + OTHER_PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_every_link_leads_somewhere(page):
    for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / file if file else page
        assert target.exists(), file
        if anchor:
            titles = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [
                re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in titles
            ]


def test_optuna_prunes_a_trial_and_mlflow_keeps_each_epoch(clone, monkeypatch):
    monkeypatch.setenv("MLFLOW_DISABLE_TELEMETRY", "true")
    import mlflow
    import optuna

    names = run_page("docs/training.md", but=COMMANDS)  # Its command needs the Hugging Face Hub.
    assert optuna.trial.TrialState.PRUNED in [trial.state for trial in names["study"].trials]
    run = names["run"].info.run_id
    tagger = chaintag.load(mlflow.artifacts.download_artifacts(run_id=run, artifact_path="model"))
    logged = mlflow.MlflowClient().get_metric_history(run, "dev_score")
    assert [m.value for m in logged] == [scores["dev_score"] for scores in tagger.info["epochs"]]
