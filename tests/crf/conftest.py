import pytest

from chaintag.crf import chain
from chaintag.crf.backends import cpu
from chaintag.crf.backends.devices import BACKENDS
from chaintag.crf.backends.pytorch import inference as plain_inference
from chaintag.crf.backends.pytorch import kernels as plain_kernels
from chaintag.crf.backends.pytorch import lattice
from chaintag.kernels import machine
from tests.builds import BUILDS
from tests.crf.gpus import GPU_BACKENDS, OnDevice, device_and_kernels

PYTORCH = ["plain-scan", "plain-loop", "autograd-scan", "autograd-loop"]


@pytest.fixture(params=[*BUILDS, *PYTORCH, *GPU_BACKENDS])
def backend(request, monkeypatch):
    """Each instruction set, each form of the plain kernels and of autograd's path, and a GPU's."""
    name = request.param
    if name in machine.SUPPORTED:
        monkeypatch.setattr(machine, "native", machine.load_build(name))
    elif name in GPU_BACKENDS:
        monkeypatch.setitem(BACKENDS, "cpu", OnDevice(*device_and_kernels(name)))
    elif name.startswith("plain"):
        monkeypatch.setitem(BACKENDS, "cpu", plain_kernels)
    else:
        monkeypatch.setattr(chain, "inference_for", lambda: plain_inference)
    if name == "plain-scan":  # in stretches, which chains this short would not get
        monkeypatch.setattr(lattice, "SCAN_WORKSPACE", 250)
    if name.endswith("loop"):
        monkeypatch.setattr(plain_kernels, "WORKSPACE", 60)
        monkeypatch.setattr(lattice, "SCAN_BUDGET", -1)
    return name


@pytest.fixture(params=[cpu, plain_kernels], ids=["native", "plain"])
def device_kernels(request, monkeypatch):
    """The CPU's own kernels, and on the CPU those of other devices."""
    monkeypatch.setitem(BACKENDS, "cpu", request.param)
