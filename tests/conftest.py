import os
import shutil
import signal

import pytest
from hypothesis import HealthCheck, settings

import chaintag
from chaintag.kernels import machine
from tests import treebank
from tests.builds import BUILDS
from tests.paths import EXAMPLES

# As on the command line. With PyTorch's threads spinning, tests crawl on a busy machine.
os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")
# A shell's background job ignores Ctrl-C, and so would the commands that the tests interrupt.
signal.signal(signal.SIGINT, signal.default_int_handler)

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=int(os.environ.get("EXAMPLES", "12")),
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")

SMALL = {"hidden_size": 24, "character_filters": 12, "word_size": 12, "batch_tokens": 150}
# A model that small has no room for the other cases, which `test_case.py` covers.
WRITTEN_CASE = {"lower_case": 0, "upper_case": 0}


@pytest.fixture(params=BUILDS)
def isa(request, monkeypatch):
    """Each build of the native core that this processor can run."""
    monkeypatch.setattr(machine, "native", machine.load_build(request.param))
    return request.param


@pytest.fixture(scope="session")
def train_set():
    return chaintag.read(EXAMPLES / "train.conll")


@pytest.fixture(scope="session")
def dev_set():
    return chaintag.read(EXAMPLES / "dev.conll")


@pytest.fixture(scope="session")
def train(train_set, dev_set):
    """Trains a small model on the example corpus."""

    def train(sentences=train_set, *, settings=None, **options):
        options = {"dev": dev_set, "epochs": 3, "threads": 1, "quiet": True} | options
        return chaintag.train(sentences, settings=SMALL | (settings or {}), **options)

    return train


@pytest.fixture(scope="session")
def model(train, tmp_path_factory):
    """A model folder. Tests that change it take a copy."""
    folder = tmp_path_factory.mktemp("models") / "ner"
    train(out=folder, epochs=25, settings={"learning_rate": 0.015} | WRITTEN_CASE)
    return folder


@pytest.fixture(scope="session")
def tagger(model):
    return chaintag.load(model, threads=1)


@pytest.fixture(scope="session")
def encoder(train_set, tmp_path_factory):
    """The folder of a tiny, untrained BERT, whose subwords split the longer words."""
    import torch
    import transformers

    letters = sorted({letter for s in train_set for token in s.tokens for letter in token})
    words = sorted({token[:5] for sentence in train_set for token in sentence.tokens} - {*letters})
    names = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *letters, *words]
    names += [f"##{letter}" for letter in letters]
    folder = tmp_path_factory.mktemp("encoder")
    vocabulary = {name: number for number, name in enumerate(names)}
    transformers.BertTokenizer(vocabulary, do_lower_case=False).save_pretrained(folder)
    sizes = {"hidden_size": 32, "intermediate_size": 64, "max_position_embeddings": 64}
    config = transformers.BertConfig(
        vocab_size=len(names), num_hidden_layers=1, num_attention_heads=2, **sizes
    )
    torch.manual_seed(0)
    transformers.BertModel(config).save_pretrained(folder)
    return folder


@pytest.fixture(scope="session")
def fine_tune(train_set, dev_set, encoder):
    """Trains the transformer recipe on that encoder."""

    def fine_tune(sentences=train_set, *, settings=None, **options):
        small = {
            "model": encoder,
            "window": 32,
            "encoder_learning_rate": 0.01,
            "learning_rate": 0.01,
        }
        options = {"dev": dev_set, "epochs": 1, "threads": 1, "quiet": True} | options
        settings = small | {"batch_tokens": 300} | (settings or {})
        return chaintag.train(sentences, recipe="transformer", settings=settings, **options)

    return fine_tune


@pytest.fixture(scope="session")
def transformer(fine_tune, tmp_path_factory):
    """A model folder."""
    folder = tmp_path_factory.mktemp("models") / "transformer"
    fine_tune(out=folder, epochs=8, settings={"context": True})
    return folder


@pytest.fixture
def install(tmp_path, monkeypatch):
    """Installs a model folder under a name, as pip would."""

    def install(folder, name, package="some_model"):
        site = tmp_path / "site"
        shutil.copytree(folder, site / package / "model")
        (site / package / "__init__.py").write_text("raise AssertionError('it was imported')")
        (record := site / f"{package}-1.0.dist-info").mkdir()
        (record / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {package}\nVersion: 1.0\n")
        (record / "entry_points.txt").write_text(f"[chaintag.models]\n{name} = {package}\n")
        monkeypatch.syspath_prepend(site)
        return site / package / "model"

    return install


@pytest.fixture
def publish(tmp_path, monkeypatch):
    """Puts a folder in an empty cache of the hub, which is offline."""
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)

    def publish(folder, name, *, branch="main", commit="0" * 40):
        repository = tmp_path / "cache" / f"models--{name.replace('/', '--')}"
        shutil.copytree(folder, repository / "snapshots" / commit)
        (repository / "refs").mkdir(exist_ok=True)
        (repository / "refs" / branch).write_text(commit)
        return repository / "snapshots" / commit

    return publish


@pytest.fixture
def page():
    """A page of the installed Chromium, through Playwright. A script's error fails the test."""
    from playwright.sync_api import sync_playwright

    found = map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))
    program = next(filter(None, found), None) or pytest.skip("Chromium is not installed")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=program,
            chromium_sandbox=not hasattr(os, "geteuid") or os.geteuid() != 0,
            args=[
                "--disable-gpu",
                "--disable-quic",
                "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
            ],
        )
        page, errors = browser.new_page(), []
        page.on("pageerror", lambda error: errors.append(error))
        yield page
        browser.close()
    assert errors == []


@pytest.fixture(scope="session")
def treebank_files(tmp_path_factory):
    """A training set and a dev set in CoNLL-U, with few stems in common."""
    folder = tmp_path_factory.mktemp("treebank")
    train = treebank.write_treebank(folder / "train.conllu", 150)
    return train, treebank.write_treebank(folder / "dev.conllu", 30, seed=1)


@pytest.fixture(scope="session")
def morphology_model(treebank_files, tmp_path_factory):
    """The folder of a model with the layers upos, feats and lemma."""
    (train, dev), folder = treebank_files, tmp_path_factory.mktemp("models") / "morphology"
    chaintag.train(
        train, dev=dev, out=folder, column=treebank.COLUMNS, epochs=20, **treebank.OPTIONS
    )
    return folder


@pytest.fixture(scope="session")
def nested_entities_model(tmp_path_factory):
    """The folder of a model whose entities lie three deep."""
    folder = tmp_path_factory.mktemp("models") / "nested"
    train, dev = treebank.nested_sentences(120), treebank.nested_sentences(20, seed=1)
    chaintag.train(train, dev=dev, out=folder, epochs=12, **treebank.OPTIONS)
    return folder


@pytest.fixture(scope="session")
def mixed_model(treebank_files, tmp_path_factory):
    """The folder of a model with the layers upos, feats and lemma, and then nested entities."""
    folder, corpora = tmp_path_factory.mktemp("models") / "mixed", [treebank_files[0]]
    corpora.append(treebank.nested_sentences(120))
    column = f"{treebank.COLUMNS},entities"
    chaintag.train(corpora, out=folder, column=column, epochs=15, **treebank.OPTIONS)
    return folder
