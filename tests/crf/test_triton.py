"""The fused kernels without a GPU: run by Triton's interpreter, and built for named GPUs."""

import os
import subprocess
import sys
from functools import partial
from pathlib import Path
from types import SimpleNamespace

import pytest
import torch
from torch.profiler import profile, record_function

from chaintag.crf import CRF
from chaintag.crf.backends.devices import BACKENDS
from chaintag.crf.potentials import Potentials
from tests.crf.enumeration import Case

pytest.importorskip("triton")

from triton.backends.compiler import GPUTarget

from chaintag.crf.backends.triton import kernels, likelihood, moments, paths

# The interpreter takes 20 ms for a position, so these tests would take minutes. `test_gpu.py` has
# short counterparts of the last four.
LEFT_OUT = (
    "gradcheck",
    "cross_entropy",
    "entity",
    "distance",
    "underflows",
    "tag_counts",
    "padding_never",
    "samples_follow",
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


PROGRAMS = {
    likelihood: ["find_bad_tags", "forward", "backward"],
    moments: ["expectation", "covariances"],
    paths: ["viterbi", "top_k", "sample"],
}


def replace_launches(monkeypatch, launch):
    """Has `launch(name, run, *arguments, **options)` called in place of each program's `run`."""
    for module, names in PROGRAMS.items():
        for name in names:
            program = getattr(module, name)
            monkeypatch.setattr(program, "run", partial(launch, name, program.run))
    # Nothing runs, so there are no results to check.
    monkeypatch.setattr(kernels, "gold_scores", lambda *_: None)
    monkeypatch.setattr(kernels, "refuse_invalid_scores", lambda _: None)


@pytest.mark.parametrize(
    ("architecture", "tags", "dtype", "is_general"),
    [
        (90, 17, torch.float32, False),
        (90, 130, torch.float32, False),
        (80, 65, torch.float64, False),
        (75, 3, torch.float64, True),
    ],
    ids=["H100", "H100-products", "A100", "T4"],
)
def test_every_program_builds_for_a_gpu(
    monkeypatch, tmp_path, architecture, tags, dtype, is_general
):
    # With a driver that only names its GPU, a launch gets as far as `triton.compile`.
    driver = SimpleNamespace(
        get_current_device=lambda: architecture,
        get_current_stream=lambda device: 0,
        get_current_target=lambda: GPUTarget("cuda", architecture, 32),
    )
    monkeypatch.setattr("triton.runtime.jit.driver", SimpleNamespace(active=driver))
    monkeypatch.setenv("TRITON_CACHE_DIR", str(tmp_path))
    built = []

    def build(name, run, *arguments, **options):
        built.append((name, run(*arguments, **options | {"warmup": True})))

    replace_launches(monkeypatch, build)
    case = Case(0, tags=tags, pairwise=is_general)
    chain = Potentials(*case.scores, None if is_general else case.mask).to(dtype)
    gold = torch.zeros(case.mask.shape, dtype=torch.long)
    values, state = kernels.forward(chain, gold, strict=True)
    kernels.backward(chain, None if is_general else gold, state, values, chain.transitions.dim())
    for costs in (chain.emissions, chain.transitions if is_general else None), (None, None):
        kernels.expectation(chain, state, *costs)
        kernels.covariances(chain, state, *costs, values)
    kernels.best(chain)
    kernels.top_k(chain, 5)
    kernels.sample(chain, state, state)
    assert {name for name, _ in built} == {name for names in PROGRAMS.values() for name in names}
    for _, program in built:
        assert program.metadata.shared <= 48 * 1024  # which every GPU has
        assert "tf32" not in program.asm["ptx"]  # The interpreter would not round as that does.
        assert f".target sm_{architecture}" in program.asm["ptx"]
        assert program.asm["cubin"].startswith(b"\x7fELF")


# PyTorch's operations that launch nothing.
VIEWS = {"select", "slice", "expand", "unsqueeze", "detach", "resolve_conj", "resolve_neg"}


def work_of(call, monkeypatch):
    """The launches, allocations and copies to the host that a call would ask of a GPU, in order."""

    def note(name):
        with record_function(f"aten::{name}"):
            pass

    def launch(name, run, *arguments, **options):
        note(name)
        for result in arguments:  # The checks read results, so those need values.
            if isinstance(result, torch.Tensor) and result.dim() in (1, 2):
                result.detach().numpy().fill(0)

    def copying(method):
        return lambda *arguments, **options: note("copy") or method(*arguments, **options)

    replace_launches(monkeypatch, launch)
    monkeypatch.setitem(BACKENDS, "cpu", kernels)
    monkeypatch.setattr(torch.Tensor, "tolist", copying(torch.Tensor.tolist))
    monkeypatch.setattr(torch.Tensor, "cpu", copying(torch.Tensor.cpu))
    monkeypatch.setattr(kernels, "refuse_invalid_scores", lambda _: note("copy"))
    with profile() as profiler:
        call()
    names = [
        event.name.removeprefix("aten::")
        for event in profiler.events()
        if event.name.startswith("aten::")
        and not (event.cpu_parent and event.cpu_parent.name.startswith("aten::"))
        and (event.name != "aten::to" or event.cpu_children)
    ]
    return [name for name in names if name not in VIEWS]


@pytest.mark.parametrize(
    ("task", "allocations", "expected"),
    [
        ("likelihood", 4, "find_bad_tags copy forward sum backward sum"),
        ("expectation", 7, "forward expectation covariances sum"),
        ("entropy", 7, "forward expectation covariances sum"),
        ("decode", 3, "viterbi copy copy"),
        ("top_k", 4, "top_k copy"),
        ("sample", 5, "uniform_ forward sample copy"),
    ],
)
def test_a_call_and_its_gradient_take_only_these_launches(monkeypatch, task, allocations, expected):
    crf, emissions = CRF(17, batch_first=True), torch.randn(4, 50, 17, requires_grad=True)
    tags, mask = torch.zeros(4, 50, dtype=torch.long), torch.ones(4, 50, dtype=torch.bool)
    leaves, weights, cost = [emissions, *crf.parameters()], torch.ones(4), torch.rand(4, 50, 17)
    chain = crf.chain(emissions, mask)
    calls = {
        "likelihood": lambda: torch.autograd.grad(crf(emissions, tags, mask), leaves, weights[0]),
        "expectation": lambda: torch.autograd.grad(chain.expectation(cost), leaves, weights),
        "entropy": lambda: torch.autograd.grad(chain.entropy(), leaves, weights),
        "sample": lambda: chain.sample(8),
        "decode": lambda: crf.decode(emissions, mask),
        "top_k": torch.no_grad()(lambda: chain.top_k(5)),
    }
    work = work_of(calls[task], monkeypatch)
    assert [name for name in work if name != "new_empty"] == expected.split()
    assert work.count("new_empty") == allocations
