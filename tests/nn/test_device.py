"""Which device tags and trains. The meta device stands in for a GPU: it runs, but has no values."""

import os
import pickle
import shutil
from types import SimpleNamespace

import pytest
import torch

import chaintag
from chaintag.cli.main import main
from chaintag.errors import ChaintagError, ChaintagWarning
from chaintag.integrations.transformers import AutoModelWithCRF
from chaintag.nn.device import run_on_arrays
from tests.paths import RELEASE_MODELS

MODEL = RELEASE_MODELS / "transformer-history"
TEXT = "Bayer left Lisbon."


@pytest.fixture
def accelerator(monkeypatch):
    """Sets the type of GPU that PyTorch reports."""
    return lambda name: monkeypatch.setattr("chaintag.nn.device.gpu_type", lambda: name)


@pytest.fixture
def devices(monkeypatch):
    """The devices of the modules that tag. What comes back from the meta device is zeros."""
    seen = set()

    def run(module, subwords, threads):
        device = next(module.parameters()).device
        seen.add(device.type)
        if device.type == "meta":
            shape = module(torch.from_numpy(subwords).to(device)).shape
            return torch.zeros(shape).numpy()
        return run_on_arrays(module, subwords, threads)

    monkeypatch.setattr("chaintag.nn.device.run_on_arrays", run)
    return seen


@pytest.mark.parametrize("name", ["transformer-crf", "transformer-history"])
def test_a_transformer_tags_on_the_gpu(accelerator, devices, name):
    accelerator("meta")
    chaintag.load(RELEASE_MODELS / name, threads=1).tag(TEXT)
    assert devices == {"meta"}


def test_the_environment_chooses_another_device(accelerator, devices, monkeypatch):
    accelerator("meta")
    monkeypatch.setenv("CHAINTAG_DEVICE", "cpu")
    chaintag.load(MODEL, threads=1).tag(TEXT)
    assert devices == {"cpu"}
    monkeypatch.setenv("CHAINTAG_DEVICE", "cuda:99")
    with pytest.raises(ChaintagError, match="'cuda:99' is not available"):
        chaintag.load(MODEL)


def test_a_training_on_the_cpu_calibrates_there(accelerator, devices, fine_tune, train_set):
    accelerator("meta")
    fine_tune(train_set[:20], dev=train_set[:5], settings={"device": "cpu"})
    assert devices == {"cpu"}


def test_a_pickle_from_a_gpu_tags_where_there_is_none(accelerator):
    accelerator("meta")
    pickled = pickle.dumps(chaintag.load(MODEL, threads=1))
    accelerator(None)
    assert pickle.loads(pickled).tag(TEXT) == chaintag.load(MODEL, threads=1).tag(TEXT)


def test_a_forked_child_leaves_its_parents_gpu_alone(accelerator, devices, monkeypatch):
    accelerator("meta")
    tagger, child = chaintag.load(MODEL, threads=1), os.getpid() + 1
    monkeypatch.setattr(os, "getpid", lambda: child)
    tagger.tag(TEXT)
    assert devices == {"cpu"}


def test_a_full_gpu_leaves_tagging_on_the_cpu_with_a_warning(accelerator, monkeypatch):
    def fail_on_the_gpu(module, subwords, threads):
        if next(module.parameters()).is_meta:
            raise torch.OutOfMemoryError
        return run_on_arrays(module, subwords, threads)

    def fail(module):
        raise torch.OutOfMemoryError

    accelerator(None)
    expected = chaintag.load(MODEL, threads=1).tag(TEXT)
    accelerator("meta")
    for name, failing in (
        ("run_on_arrays", fail_on_the_gpu),
        ("copy", SimpleNamespace(deepcopy=fail)),
    ):
        monkeypatch.setattr(f"chaintag.nn.device.{name}", failing)
        with pytest.warns(ChaintagWarning, match="too little free memory, so .* on the CPU"):
            assert chaintag.load(MODEL, threads=1).tag(TEXT) == expected


@pytest.mark.skipif(torch.backends.mps.is_available(), reason="it relies on MPS failing")
def test_a_gpu_that_does_not_work_leaves_tagging_on_the_cpu(accelerator, devices):
    accelerator("mps")
    with pytest.warns(ChaintagWarning, match="cannot use the GPU"):
        chaintag.load(MODEL, threads=1).tag(TEXT)
    assert devices == {"cpu"}


@pytest.fixture(scope="module")
def classifier(encoder, tmp_path_factory):
    folder = shutil.copytree(encoder, tmp_path_factory.mktemp("teacher") / "classifier")
    labels = dict(enumerate(["O", "B-X", "I-X"]))
    AutoModelWithCRF.from_pretrained(encoder, id2label=labels).save_pretrained(folder)
    return folder


@pytest.mark.parametrize(("device", "used"), [("auto", "meta"), ("cpu", "cpu")])
def test_a_teacher_scores_on_the_device_of_the_training(
    accelerator, devices, classifier, tmp_path, device, used
):
    accelerator("meta")
    (tmp_path / "text").write_text(f"{TEXT}\n" * 30)
    for teacher in classifier, RELEASE_MODELS / "transformer-crf":
        options = ["--out", tmp_path / teacher.name, "--epochs", 1, "--threads", 1]
        options += ["--set", f"device={device}", "--set", "hidden_size=8"]
        assert main(["distill", *map(str, (teacher, tmp_path / "text", *options))]) == 0
        assert devices == {used}
        devices.clear()


@pytest.mark.parametrize("head", ["crf", "independent"])
def test_the_recurrent_family_never_trains_on_mps(accelerator, train, train_set, head):
    accelerator("mps")
    assert train(train_set[:20], epochs=1, settings={"head": head}).tags
    with pytest.raises(ChaintagError, match="cannot train on the device 'mps'"):
        train(train_set[:20], epochs=1, settings={"head": head, "device": "mps"})


def test_a_small_network_trains_on_the_cpu_even_if_asked_for_a_gpu(train, train_set):
    with pytest.warns(ChaintagWarning, match="faster on the CPU, so it does not use cuda:99"):
        assert train(train_set[:20], epochs=1, settings={"device": "cuda:99"}).tags
    for larger in {"hidden_size": 256}, {"batch_tokens": 20_000}:
        with pytest.raises(ChaintagError, match="'cuda:99' is not available"):
            train(train_set[:20], epochs=1, settings={"device": "cuda:99"} | larger)


@pytest.mark.skipif(not torch.cuda.is_available(), reason="it needs a GPU")
def test_on_cuda_a_transformer_trains_and_gives_the_tags_of_the_cpu(
    fine_tune, dev_set, monkeypatch
):
    tagger = fine_tune(epochs=4, settings={"device": "cuda"})
    monkeypatch.setenv("CHAINTAG_DEVICE", "cpu")
    on_cpu = pickle.loads(pickle.dumps(tagger))
    assert chaintag.score(on_cpu.tag(dev_set), tagger.tag(dev_set)).f1 > 0.99
