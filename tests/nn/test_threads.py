"""Which threads and devices PyTorch is given."""

import numpy as np
import pytest
import torch

import chaintag
from chaintag.kernels import machine
from tests.paths import RELEASE_MODELS


@pytest.fixture
def pytorch_threads():
    """The thread counts under which PyTorch's modules run, where its own default is 3."""
    seen, before = set(), torch.get_num_threads()
    hook = torch.nn.modules.module.register_module_forward_pre_hook(
        lambda *_: seen.add(torch.get_num_threads())
    )
    torch.set_num_threads(3)
    yield seen
    assert torch.get_num_threads() == 3
    torch.set_num_threads(before)
    hook.remove()


@pytest.mark.parametrize(("head", "in_pytorch"), [("crf", set()), ("pair-crf", {1})])
def test_a_recurrent_training_gives_its_threads_to_the_native_core(
    train, train_set, pytorch_threads, monkeypatch, head, in_pytorch
):
    native, product = set(), machine.native.product
    monkeypatch.setattr(machine.native, "product", lambda *a: native.add(a[-1]) or product(*a))
    weights = train(train_set[:60], epochs=1, threads=2, settings={"head": head}).model.weights
    assert (pytorch_threads, native) == (in_pytorch, {2})
    alone = train(train_set[:60], epochs=1, threads=1, settings={"head": head}).model.weights
    assert all(np.array_equal(weights[name], alone[name]) for name in alone)


@pytest.mark.parametrize(("name", "expected"), [("history", set()), ("transformer-history", {1})])
def test_pytorch_runs_only_a_transformer_and_on_the_taggers_threads(
    name, expected, pytorch_threads
):
    chaintag.load(RELEASE_MODELS / name, threads=1).tag("Bayer left Lisbon.", nbest=2)
    assert pytorch_threads == expected


@pytest.mark.parametrize("device", ["cpu", "auto"])
def test_a_gpu_with_an_old_driver_does_not_stop_training_on_the_cpu(train, monkeypatch, device):
    def fail(*_, **__):
        raise RuntimeError("The NVIDIA driver on your system is too old")

    # Such a GPU is counted, but is not available, and any use of it fails.
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 2)
    for name in "get_rng_state", "manual_seed_all", "_lazy_init":
        monkeypatch.setattr(torch.cuda, name, fail)
    assert train(epochs=1, settings={"device": device, "head": "independent"}).tags
