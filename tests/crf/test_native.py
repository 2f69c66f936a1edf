"""What is particular to the native core: its size and its threads."""

import multiprocessing
from concurrent.futures import ThreadPoolExecutor

import pytest
import torch

from chaintag.crf import Chain, chain
from chaintag.crf.backends.pytorch import inference as plain_inference
from tests.crf.enumeration import Case, assert_close


def results(case, dtype=torch.float32):
    scores = [x.to(dtype).clone().requires_grad_() for x in case.scores]
    crf = Chain(*scores, mask=case.mask)
    paths, best = case.chain().best()
    values = crf.log_prob(paths)
    weights = torch.linspace(0.5, 2, case.batch, dtype=dtype)
    first = torch.autograd.grad(values, scores, weights)
    second = torch.autograd.grad(crf.marginals()[..., 0].sum(), scores)
    return [values, crf.marginals(), crf.best()[1], best.to(dtype), *first, *second]


@pytest.fixture
def threads():
    before = torch.get_num_threads()
    yield torch.set_num_threads
    torch.set_num_threads(before)


@pytest.mark.parametrize(
    "case",
    [
        Case(0, batch=21, time=40, tags=17, holes=0.2, bans=0.3, scale=4),
        Case(1, batch=150, time=6, tags=9, holes=0.3),
        Case(2, batch=9, time=20, tags=130, scale=20),
        Case(3, batch=5, time=300, tags=6, pairwise=True, holes=0.1),
    ],
    ids=repr,
)
def test_large_batches_agree_with_the_pytorch_path(isa, case, monkeypatch, cache={}):  # noqa: B006
    found = results(case)
    if repr(case) not in cache:
        monkeypatch.setattr(chain, "inference_for", lambda: plain_inference)
        cache[repr(case)] = results(case, torch.float64)
    for actual, expected in zip(found, cache[repr(case)], strict=True):
        assert_close(actual, expected, 100)


def test_a_hundred_thousand_steps_stay_accurate_in_float32(isa):
    case = Case(0, batch=1, time=100_000, tags=5, scale=3)
    for actual, expected in zip(results(case), results(case, torch.float64), strict=True):
        scale = float(expected.detach().abs().max())
        torch.testing.assert_close(actual.double(), expected, rtol=0, atol=3e-5 * max(scale, 1))


def test_a_hundred_thousand_steps_match_the_closed_form(isa):
    emissions = torch.tensor([5.0, 0.0]).repeat(1, 100_000, 1)
    crf, odds = Chain(emissions, torch.zeros(2, 2)), torch.tensor(5.0).double()
    log_prob = crf.log_prob(torch.zeros(1, 100_000, dtype=torch.long))
    assert_close(log_prob, [100_000 * odds.sigmoid().log()])
    assert_close(crf.marginals()[0, :, 0], odds.sigmoid().expand(100_000))


@pytest.mark.parametrize("pairwise", [False, True])
def test_results_do_not_depend_on_the_thread_count(isa, threads, pairwise):
    case = Case(0, batch=37, time=60, tags=19, holes=0.2, pairwise=pairwise)
    found = []
    for count in (1, 2, 5):
        threads(count)
        found.append(results(case))
    assert all(torch.equal(a, b) and torch.equal(a, c) for a, b, c in zip(*found, strict=True))


def test_a_sequence_gets_the_same_bits_alone_as_in_a_batch(isa):
    case = Case(0, batch=13, time=30, tags=21, holes=0.3)
    whole, scores = case.chain(torch.float32), [x.float() for x in case.scores]
    for b in range(case.batch):
        alone = Chain(scores[0][b, None, case.mask[b]], *scores[1:])
        assert alone.log_partition() == whole.log_partition()[b]
        assert torch.equal(alone.marginals()[0], whole.marginals()[b, case.mask[b]])


def test_strided_and_expanded_inputs_read_as_their_copies(isa):
    torch.manual_seed(0)
    transitions, start = torch.randn(6, 6).T, torch.randn(12)[::2]
    views = (
        torch.randn(6, 5, 4).permute(2, 1, 0),
        torch.randn(4, 5, 9)[..., 2:8],
        torch.randn(6).expand(4, 5, 6),
    )
    for emissions in views:
        copies = Chain(emissions.contiguous(), transitions.contiguous(), start.contiguous())
        assert torch.equal(Chain(emissions, transitions, start).marginals(), copies.marginals())


def test_a_huge_loss_scale_does_not_overflow(isa):
    case = Case(0, batch=4, time=50, tags=5, scale=25)
    scores = [x.float().requires_grad_() for x in case.scores]
    log_z = Chain(*scores).log_partition().sum()
    plain = torch.autograd.grad(log_z, scores[1], retain_graph=True)[0]
    assert_close(torch.autograd.grad(log_z * 2.0**70, scores[1])[0] / 2.0**70, plain)


def _log_partition():
    return Case(0, batch=40, time=80, tags=20).chain(torch.float32).log_partition().tolist()


def test_several_threads_may_call_at_once(threads):
    threads(2)
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(lambda _: _log_partition(), range(16))) == [_log_partition()] * 16


@pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="needs fork")
def test_forked_data_loader_workers_can_use_it_after_the_parent_has(threads):
    threads(2)
    expected = _log_partition()
    loader = torch.utils.data.DataLoader(
        range(2),
        collate_fn=lambda _: _log_partition(),
        num_workers=1,
        multiprocessing_context="fork",
        timeout=60,
    )
    assert list(loader) == [expected] * 2
