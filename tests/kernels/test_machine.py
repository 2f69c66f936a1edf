import os
import subprocess
import sys

import numpy as np
import pytest

from chaintag.kernels import chain_kernel, machine
from chaintag.kernels.network import argmax_rows, encoder_pass, product


def chosen(isa):
    code = "from chaintag.kernels import machine; print(machine.native.__name__)"
    environment = os.environ | {"CHAINTAG_ISA": isa}
    return subprocess.run(
        [sys.executable, "-c", code], env=environment, capture_output=True, text=True
    )


def test_the_fastest_build_is_picked_unless_the_environment_names_another():
    assert chosen("").stdout.strip().endswith(f"_{machine.SUPPORTED[-1]}")
    assert chosen("baseline").stdout.strip().endswith("_baseline")
    assert "runs only: baseline" in chosen("mmx").stderr


def test_the_kernels_refuse_arrays_that_they_would_overrun(isa):
    def zeros(*shape):
        return np.zeros(shape, np.float32)

    kernel = chain_kernel(zeros(2, 3, 4), zeros(4, 4), None, None, None, None, 1)
    cells = [zeros(8, 4), zeros(8, 2), zeros(8)] * 2
    calls = [
        lambda: chain_kernel(zeros(2, 3, 4), zeros(3, 3), None, None, None, None, 1),
        lambda: chain_kernel(zeros(2, 3, 4), zeros(4, 4), zeros(3), None, None, None, 1),
        lambda: chain_kernel(
            zeros(2, 3, 4), zeros(4, 4), None, None, np.ones((2, 2), bool), None, 1
        ),
        lambda: kernel.backward(zeros(2, 3, 2, 4), zeros(2), 2),
        lambda: kernel.top_k(0),
        lambda: encoder_pass(zeros(3, 4), *np.array([[0], [4]]), cells, bfloat16=False, threads=1),
        lambda: encoder_pass(zeros(3, 5), *np.array([[0], [3]]), cells, bfloat16=False, threads=1),
        lambda: product(zeros(2, 3), zeros(4, 2), bfloat16=False, threads=1),
        lambda: argmax_rows(zeros(3, 2), np.array([0, 2, 2])),
        lambda: argmax_rows(zeros(3, 2), np.array([0, 4])),
    ]
    for call in calls:
        with pytest.raises(ValueError):
            call()
