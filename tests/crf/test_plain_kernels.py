"""What is particular to the kernels in plain PyTorch: their memory, launches and accuracy."""

import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode

from chaintag.crf import CRF, Chain
from chaintag.crf.backends.devices import BACKENDS
from chaintag.crf.backends.pytorch import kernels, lattice
from chaintag.crf.potentials import Potentials
from tests.crf.enumeration import INF, Case, assert_close


@pytest.fixture
def plain(monkeypatch):
    """Calls a function with the plain kernels in place of the CPU's."""

    def call(function, *arguments):
        with monkeypatch.context() as patch:
            patch.setitem(BACKENDS, "cpu", kernels)
            return function(*arguments)

    return call


class Operations(TorchDispatchMode):
    """Counts the operations that compute something, and the size of the largest result."""

    count = largest = 0

    def __torch_dispatch__(self, function, types, args=(), kwargs=None):
        result = function(*args, **(kwargs or {}))
        if not function.is_view:
            self.count += 1
            self.largest = max(self.largest, result.numel())
        return result


def operations_of_a_step(batch, time, tags):
    chain = Potentials(*Case(0, batch=batch, time=time, tags=tags).scores, None).to(torch.float32)
    gold = torch.zeros(batch, time, dtype=torch.long)
    with Operations() as operations:
        values, state = kernels.forward(chain, gold, strict=True)
        kernels.backward(chain, gold, state, values, pair_rank=2)
    return operations


def test_the_backward_pass_keeps_the_inputs_and_one_float32_number_for_each_emission(plain):
    crf, emissions = CRF(20, batch_first=True), torch.randn(4, 64, 20, requires_grad=True)
    tags, kept = torch.zeros(4, 64, dtype=torch.long), []
    with torch.autograd.graph.saved_tensors_hooks(lambda x: kept.append(x) or x, lambda x: x):
        plain(crf, emissions, tags)
    given = {x.data_ptr() for x in (emissions, tags, *crf.parameters())}
    own = [(x.shape, x.dtype) for x in kept if x.data_ptr() not in given]
    assert own == [(emissions.shape, torch.float32)]


def test_no_temporary_outgrows_the_workspace(monkeypatch):
    monkeypatch.setattr(kernels, "WORKSPACE", 20_000)
    monkeypatch.setattr(lattice, "SCAN_BUDGET", 20_000)
    assert 10_000 < operations_of_a_step(batch=2, time=200, tags=12).largest <= 20_000


def test_twice_the_length_costs_only_one_more_round_of_operations():
    shorter, longer = (operations_of_a_step(2, time, 3).count for time in (200, 400))
    assert longer - shorter < 40


def test_nothing_is_read_back_but_the_checks():
    # A meta tensor has no values, so the checks are left out and any other copy would raise.
    with torch.device("meta"):
        emissions = torch.empty(2, 5, 3, requires_grad=True)
        chain = Chain(emissions, torch.empty(3, 3))
        total = chain.log_prob(torch.empty(2, 5, dtype=torch.long)) + chain.best()[1]
        (total + chain.entropy()).sum().backward()
    assert emissions.grad.is_meta


def results(case, dtype, gold):
    scores = [x.to(dtype).clone().requires_grad_() for x in case.scores]
    chain = Chain(*scores, mask=case.mask)
    values, marginals = chain.log_prob(gold), chain.marginals()
    first = torch.autograd.grad(values, scores, torch.linspace(0.5, 2, case.batch, dtype=dtype))
    second = torch.autograd.grad(marginals[..., 0].sum(), scores)
    return [values, chain.log_partition(), marginals, *first, *second]


@pytest.mark.parametrize(
    ("case", "offset"),
    [
        (Case(0, batch=7, time=60, tags=9, holes=0.2, bans=0.3, scale=4), 0),
        (Case(1, batch=3, time=50, tags=4, holes=0.1, pairwise=True), 10_000),
        (Case(2, batch=2, time=9, tags=130, scale=20), 0),
        (Case(3, batch=1, time=3000, tags=3, holes=0.1, scale=3), 10),
    ],
    ids=repr,
)
def test_float32_agrees_with_the_native_core_in_float64(plain, case, offset):
    case.scores = [(x + offset).float().double() for x in case.scores]
    gold = case.chain().best()[0].clamp(min=0)
    found = plain(results, case, torch.float32, gold)
    for actual, expected in zip(found, results(case, torch.float64, gold), strict=True):
        scale = float(expected.detach().nan_to_num(neginf=0).abs().max())
        torch.testing.assert_close(actual.double(), expected, rtol=0, atol=2e-5 * max(scale, 1))


def test_a_tag_that_cannot_be_reached_costs_no_accuracy_however_far_ahead_it_would_be(plain):
    case = Case(0, batch=1, time=400, tags=3)
    emissions, transitions, start, _ = case.scores
    emissions[..., 0], start[0], transitions[1:, 0] = 20, -INF, -INF
    assert_close(plain(case.chain(torch.float32).marginals), case.chain().marginals())


def test_a_seeded_generator_repeats_its_samples(plain):
    chain = Case(0).chain()
    draws = [
        plain(lambda: chain.sample(9, generator=torch.Generator().manual_seed(1))) for _ in "ab"
    ]
    assert torch.equal(*draws)
