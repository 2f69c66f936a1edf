"""CUDA's choice between Triton and plain PyTorch, made here with tensors on the CPU."""

import ctypes

import pytest
import torch

from chaintag.crf import Chain
from chaintag.crf.backends import devices
from chaintag.errors import ChaintagWarning
from tests.crf.enumeration import Case, assert_close


@pytest.fixture
def choosing(monkeypatch):
    monkeypatch.setitem(devices.BACKENDS, "cpu", type(devices.BACKENDS["cuda"])())


def assert_right_marginals():
    assert_close(Case(0).chain().marginals()[1], Case(0).marginals(1)[0])


def test_triton_is_the_default(choosing, monkeypatch):
    kernels = pytest.importorskip("chaintag.crf.backends.triton.kernels")
    monkeypatch.setattr(kernels, "best", lambda chain: ("fused", "scores"))
    assert Case(0).chain().best()[0] == "fused"


@pytest.mark.filterwarnings("error::chaintag.errors.ChaintagWarning")
def test_without_triton_plain_pytorch_runs_silently(choosing, monkeypatch):
    monkeypatch.setattr(devices, "find_spec", lambda name: None)
    assert_right_marginals()


def test_a_triton_that_cannot_be_imported_is_named(choosing, monkeypatch):
    pytest.importorskip("triton")
    monkeypatch.setattr(devices, "import_module", lambda name: ctypes.CDLL("no-libtriton"))
    with pytest.warns(ChaintagWarning, match="plain PyTorch.*libtriton"):
        assert_right_marginals()


def test_a_compiler_can_trace_the_choice(choosing, monkeypatch):
    monkeypatch.setattr(devices, "find_spec", lambda name: None)

    def entropy(*scores):
        return Chain(*scores).entropy()

    compiled = torch.compile(entropy, fullgraph=True, backend="aot_eager")
    log_probs = Case(0).distribution(1)[1]
    assert_close(compiled(*Case(0).scores)[1], -log_probs.exp() @ log_probs)


@pytest.fixture
def no_compiler(monkeypatch):
    likelihood = pytest.importorskip("chaintag.crf.backends.triton.likelihood")

    def fail(*arguments, **options):
        raise RuntimeError("no C compiler")

    monkeypatch.setattr(likelihood.forward, "run", fail)


def test_a_program_that_cannot_be_built_is_named_once(choosing, no_compiler):
    with pytest.warns(ChaintagWarning, match="plain PyTorch.*no C compiler") as caught:
        assert_right_marginals()
        assert_right_marginals()
    assert len(caught) == 1


def test_a_fault_in_the_arguments_does_not_switch_triton_off(choosing, no_compiler):
    elsewhere = torch.zeros(3, 3, device="meta")
    with pytest.raises(RuntimeError, match="device"):
        Chain(torch.zeros(1, 2, 3), elsewhere).log_partition()
    with pytest.warns(ChaintagWarning, match="no C compiler"):
        assert_right_marginals()
