import pytest

from chaintag.crf import chain
from chaintag.crf.backends.pytorch import inference as plain_inference
from chaintag.crf.backends.pytorch import lattice
from chaintag.kernels import machine
from tests.builds import BUILDS


@pytest.fixture(params=[*BUILDS, "pytorch-scan", "pytorch-loop"])
def backend(request, monkeypatch):
    """Each instruction set, and both forms of the PyTorch path."""
    if request.param in machine.SUPPORTED:
        monkeypatch.setattr(machine, "native", machine.load_build(request.param))
    else:
        monkeypatch.setattr(chain, "inference_for", lambda _: plain_inference)
        if request.param == "pytorch-loop":
            monkeypatch.setattr(lattice, "SCAN_BUDGET", -1)
    return request.param
