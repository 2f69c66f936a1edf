import numpy as np
import pytest
import torch

from chaintag.kernels.optimiser import Pace
from chaintag.model import Settings
from chaintag.training.loop.schedule import Schedule
from chaintag.training.native.optimiser import NativeOptimiser
from chaintag.training.pytorch.optimiser import Optimiser

SHAPES = {"table": (40, 11), "matrix": (7, 9), "bias": (3,)}


def optimisers(changes, steps):
    settings, random = Settings.from_json(changes), np.random.default_rng(0)
    weights = {name: random.normal(size=shape).astype(np.float32) for name, shape in SHAPES.items()}
    model = torch.nn.ParameterDict([(name, torch.tensor(x)) for name, x in weights.items()])
    schedule = Schedule(settings.optimiser, 1, steps)
    paces = {"table": Pace(settings.recurrent.subword_rate, 0)} if "subwords" in changes else {}
    native = NativeOptimiser(weights, list(SHAPES), ["table"], schedule, 2, paces)
    return native, Optimiser(model, settings, schedule, [model[name] for name in paces])


def step_both(native, reference, random, progress):
    rows = np.minimum(random.zipf(1.5, 3), 39)  # some come often, some seldom, and row 0 never
    native.touch("table", rows)
    np.testing.assert_allclose(
        native.weights["table"][rows], reference.model["table"].detach()[rows], atol=1e-4
    )
    for name, gradient in native.gradients.items():
        place = rows if name == "table" else ...
        assert not gradient.any()
        gradient[place] = random.normal(size=gradient[place].shape) * random.uniform(0.1, 1)
        reference.model[name].grad = torch.tensor(gradient)
    native.step(progress)
    reference.step(progress)


def assert_same_state(native, reference):
    found, expected = native.state(), reference.state()
    assert found.keys() == expected.keys()
    for name, array in found.items():
        np.testing.assert_allclose(array, expected[name], 1e-4, 1e-4, err_msg=name)


@pytest.mark.native
@pytest.mark.parametrize(
    "changes", [{}, {"subwords": "any"}, {"average": 0, "clip": 0, "weight_decay": 0}]
)
def test_lazy_rows_end_where_pytorchs_dense_adamw_does(isa, changes):
    native, reference = optimisers(changes, steps := 600)
    random = np.random.default_rng(1)
    for step in range(steps):
        step_both(native, reference, random, (step + 0.5) / steps)
    assert_same_state(native, reference)


@pytest.mark.parametrize("before", [0, 5])
def test_each_optimiser_resumes_the_others_state(before):
    (first, second), (native, reference) = optimisers({}, 10), optimisers({}, 10)
    random = np.random.default_rng(1)
    for step in range(before):
        step_both(first, second, random, (step + 0.5) / 10)
    native.restore({name: tensor.numpy() for name, tensor in second.state().items()})
    reference.restore({name: torch.tensor(array) for name, array in first.state().items()})
    for step in range(before, 10):
        step_both(native, reference, random, (step + 0.5) / 10)
    assert_same_state(native, reference)
