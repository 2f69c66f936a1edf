"""The fused kernels without a GPU: run by Triton's interpreter, and built for named GPUs."""

import os
import runpy
import subprocess
import sys
from functools import partial
from pathlib import Path
from types import SimpleNamespace

import pytest
import torch

from chaintag.crf.backends import devices
from chaintag.crf.potentials import Potentials
from tests.crf.enumeration import Case

triton = pytest.importorskip("triton")

# The interpreter takes 20 ms for a position, so these tests would take minutes. `test_gpu.py` has
# short counterparts of the last three.
LEFT_OUT = (
    "gradcheck",
    "cross_entropy",
    "entity",
    "distance",
    "underflows",
    "tag_counts",
    "padding_never",
)


def test_the_interpreted_programs_keep_the_contract():
    # Triton must know that it is interpreted before it is imported, hence a new process.
    files = [Path(__file__).with_name(f"test_{name}.py") for name in ("contract", "gpu")]
    chosen = " and not ".join(["interpreted", *LEFT_OUT])
    done = subprocess.run(
        [
            sys.executable,
            "-m",
            "pytest",
            "-q",
            "-W",
            "ignore::RuntimeWarning",
            *files,
            "-k",
            chosen,
        ],
        env=os.environ | {"EXAMPLES": "6", "TRITON_INTERPRET": "1"},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.mark.parametrize(
    ("architecture", "tags", "dtype", "is_general"),
    [(80, 17, torch.float32, False), (90, 130, torch.float32, False), (75, 3, torch.float64, True)],
    ids=["A100", "H100", "T4"],
)
def test_each_kernel_is_one_program_that_builds_for_a_gpu(
    monkeypatch, tmp_path, architecture, tags, dtype, is_general
):
    from triton.backends.compiler import GPUTarget

    from chaintag.crf.backends.triton import kernels, programs

    # With a driver that only names its GPU, a launch gets as far as `triton.compile`.
    driver = SimpleNamespace(
        get_current_device=lambda: architecture,
        get_current_stream=lambda device: 0,
        get_current_target=lambda: GPUTarget("cuda", architecture, 32),
    )
    monkeypatch.setattr("triton.runtime.jit.driver", SimpleNamespace(active=driver))
    monkeypatch.setenv("TRITON_CACHE_DIR", str(tmp_path))
    built = []

    def build(run, *arguments, **options):
        built.append(run(*arguments, **options | {"warmup": True}))

    for program in programs.forward, programs.backward, programs.viterbi:
        monkeypatch.setattr(program, "run", partial(build, program.run))
    case = Case(0, tags=tags, pairwise=is_general)
    chain = Potentials(*case.scores, None if is_general else case.mask).to(dtype)
    gold = None if is_general else torch.zeros(case.mask.shape, dtype=torch.long)
    # Nothing runs, so there are no results to check.
    monkeypatch.setattr(kernels, "has_values", lambda _: False)
    monkeypatch.setattr(kernels, "refuse_invalid_scores", lambda _: None)
    values, state = kernels.forward(chain, gold, strict=True)
    kernels.backward(chain, gold, state, values, chain.transitions.dim())
    kernels.best(chain)
    assert [program.name for program in built] == ["forward", "backward", "viterbi"]
    for program in built:
        assert f".target sm_{architecture}" in program.asm["ptx"]
        assert program.asm["cubin"].startswith(b"\x7fELF")


@pytest.mark.parametrize(("switch", "expected"), [("", "cpu"), ("1", "cpu cuda")])
def test_they_are_used_only_when_asked_for(monkeypatch, switch, expected):
    monkeypatch.setenv("CHAINTAG_TRITON", switch)
    assert " ".join(runpy.run_path(devices.__file__)["BACKENDS"]) == expected
