"""The layer with its tensors on a GPU. `test_triton.py` also runs these in Triton's interpreter."""

import math

import pytest
import torch

from chaintag.crf import CRF, Chain
from chaintag.crf.backends.devices import BACKENDS
from chaintag.crf.backends.pytorch import kernels as plain_kernels
from chaintag.crf.potentials import Potentials
from tests.crf.enumeration import Case, assert_close
from tests.crf.gpus import GPU_BACKENDS, device_and_kernels, moved


@pytest.fixture(params=GPU_BACKENDS)
def use_gpu(request, monkeypatch):
    """Puts a GPU's backend in force, and returns its device."""

    def use():
        device, kernels = device_and_kernels(request.param)
        monkeypatch.setitem(BACKENDS, device, kernels)
        return device

    return use


@pytest.fixture
def cuda(use_gpu):
    return "cuda" if use_gpu() == "cuda" else pytest.skip("it needs a GPU")


def results(case, gold, device, dtype):
    scores = [x.to(device, dtype, copy=True).requires_grad_() for x in case.scores]
    time_major = scores[0].transpose(0, 1).contiguous().transpose(0, 1)
    chain = Chain(time_major, *scores[1:], mask=case.mask.to(device))
    values, (paths, best) = chain.log_prob(gold.to(device)), chain.best()
    weights = torch.linspace(-1, 2, case.batch).to(values)
    found = values, best, chain.score(paths.clamp(min=0))
    return [x.cpu() for x in (*found, *torch.autograd.grad(values, scores, weights))]


def further_results(case, gold, device, dtype):
    scores = [x.to(device, dtype, copy=True).requires_grad_() for x in case.scores]
    chain = Chain(*scores, mask=case.mask.to(device))
    costs = Case(1, batch=case.batch, time=case.time, tags=case.tags).scores[:2]
    risk, (paths, best) = chain.expectation(*(x.to(device) for x in costs)), chain.top_k(3)
    weights = torch.linspace(-1, 2, case.batch).to(risk)
    entropy = chain.entropy()
    gradients = torch.autograd.grad(risk + entropy + chain.log_partition(), scores, weights)
    return [x.cpu() for x in (risk, entropy, best, chain.score(paths.clamp(min=0)), *gradients)]


def assert_agrees_with_the_cpu(case, use_gpu, kinds=(results, further_results)):
    gold = case.chain().sample(1, generator=torch.Generator().manual_seed(0))[:, 0].clamp(min=0)
    expected = [x for kind in kinds for x in kind(case, gold, "cpu", torch.float64)]
    found = [x for kind in kinds for x in kind(case, gold, use_gpu(), torch.float32)]
    for actual, wanted in zip(found, expected, strict=True):
        assert_close(actual, wanted, 100)


@pytest.mark.parametrize(("tags", "pairwise"), [(17, True), (65, True), (130, False)])
def test_tags_that_fill_part_of_a_tile_or_several_agree_with_the_cpu(use_gpu, tags, pairwise):
    case = Case(0, batch=2, time=3, tags=tags, pairwise=pairwise, holes=0.1, bans=0.3, scale=3)
    assert_agrees_with_the_cpu(case, use_gpu)


@pytest.mark.parametrize("scale", [30, 10_000])
def test_a_matrix_product_that_underflows_is_taken_again_in_log_space(use_gpu, scale):
    case = Case(0, batch=2, time=6, tags=65, holes=0.2, bans=0.6, scale=scale)
    case.scores[1][:, 3] = -math.inf
    gold = case.chain().best()[0].clamp(min=0)
    expected = results(case, gold, "cpu", torch.float64)
    for actual, wanted in zip(results(case, gold, use_gpu(), torch.float32), expected, strict=True):
        assert_close(actual, wanted, 10 * scale)


def test_among_many_tags_a_path_that_falls_far_behind_can_still_win(use_gpu):
    case = Case(0, batch=1, time=5, tags=65)
    case.scores[1].masked_fill_(torch.eye(65) == 0, -math.inf)
    case.scores[0][0, :, 7] += torch.tensor([0, -200, 0, 205, 0])
    assert_agrees_with_the_cpu(case, use_gpu, [results])


def test_more_paths_than_are_traced_back_at_once_come_in_the_cpus_order(use_gpu):
    case = Case(0, batch=1, time=4, tags=3)
    scores = [x.round() for x in case.scores]  # with many ties
    expected = Chain(*scores).top_k(40)
    found = Chain(*(x.to(use_gpu()) for x in scores)).top_k(40)
    assert all(map(torch.equal, [x.cpu() for x in found], expected))


@pytest.mark.parametrize(("tags", "time", "pairwise"), [(3, 5, True), (65, 2, False)])
def test_triton_draws_each_tag_by_its_chances_given_the_later_ones(use_gpu, tags, time, pairwise):
    case = Case(2, batch=2, time=time, tags=tags, pairwise=pairwise, bans=0.1)
    case.mask[0, ::2] = False
    device = use_gpu()
    if (kernels := BACKENDS[device]) is plain_kernels:
        pytest.skip("it takes the random numbers in another order")
    uniforms = torch.rand(2, 35, time, generator=torch.Generator().manual_seed(0)).double()
    uniforms[:, 0], uniforms[:, 1] = 0, 1  # 1 stands for a sum that was rounded down
    chain = moved(Potentials(*case.scores, case.mask), device)
    found = kernels.sample(chain, kernels.forward(chain, None, False)[1], uniforms.to(device))
    for b in range(2):
        every, log_probs = case.distribution(b)
        for drawn, numbers in zip(found[b].tolist(), uniforms[b], strict=True):
            chances = log_probs.exp()
            for t in reversed(case.mask[b].nonzero()[:, 0].tolist()):
                of_tags = torch.bincount(every[:, t], chances)
                possible = of_tags.nonzero()[:, 0]
                bounds = of_tags[possible].cumsum(0)[:-1] / of_tags.sum()
                chances = chances * (every[:, t] == possible[(bounds <= numbers[t]).sum()])
            assert drawn == every[chances.argmax()].tolist()


def test_a_tiny_entropy_keeps_its_digits_in_float32(use_gpu):
    emissions, transitions = torch.tensor([[[0.0, -22], [-20, 0]]]), torch.zeros(2, 2)
    log_probs = emissions.double().log_softmax(2)
    found = Chain(emissions.to(use_gpu()), transitions.to(use_gpu())).entropy()
    assert found.item() == pytest.approx(-(log_probs.exp() * log_probs).sum().item(), rel=1e-4)


def test_an_impossible_choice_may_have_any_cost(use_gpu):
    case = Case(1, batch=2, time=3, bans=0.2)
    case.scores[1][2] = -math.inf  # so tag 2 is a dead end
    impossible, found = case.chain().marginals() == 0, []
    for device, fill in ("cpu", 0.0), (None, math.nan):
        scores = [x.to(device or use_gpu(), copy=True).requires_grad_() for x in case.scores]
        cost = torch.arange(18.0).view(2, 3, 3).masked_fill(impossible, fill)
        value = Chain(*scores).expectation(cost.to(scores[0]))
        found.append([x.cpu() for x in (value, *torch.autograd.grad(value.sum(), scores))])
    torch.testing.assert_close(*found)


@pytest.mark.parametrize(
    "shape", [(300, 50, 9), (32, 128, 17), (64, 64, 45), (16, 64, 256), (2, 5000, 5), (2, 9, 1100)]
)
def test_large_batches_agree_with_the_cpu(use_gpu, shape):
    if GPU_BACKENDS == ["interpreted-triton"]:
        pytest.skip("it needs a GPU")
    batch, time, tags = shape
    case = Case(0, batch=batch, time=time, tags=tags, holes=0.1, scale=3)
    assert_agrees_with_the_cpu(case, use_gpu)


def test_nan_in_the_padding_is_never_read(use_gpu):
    case = Case(0, batch=3, time=4, pairwise=True)
    case.mask = torch.tensor([[0, 1, 0, 1], [0, 0, 0, 0], [0, 0, 1, 0]]).bool()
    case.scores[0][~case.mask] = case.scores[1][~case.mask[:, 1:]] = math.nan
    assert_agrees_with_the_cpu(case, use_gpu)


def test_a_path_that_falls_out_of_the_range_of_float64_can_still_win(use_gpu):
    emissions = torch.tensor([[[0.0, -900], [0, 1801], [0, -900]]], device=use_gpu())
    chain = Chain(emissions, torch.eye(2).log().to(emissions))
    assert_close(chain.marginals()[0, :, 1].cpu(), torch.ones(3).double().sigmoid())


@pytest.mark.parametrize("poison", [math.nan, math.inf])
def test_an_invalid_score_of_any_kind_gives_no_path(use_gpu, poison):
    for kind in range(4):
        scores = [x.to(use_gpu()) for x in Case(0, batch=1, time=2).scores]
        scores[kind].view(-1)[1] = poison
        with pytest.raises(ValueError, match="sequence 0: a score is NaN"):
            Chain(*scores).best()
        with pytest.raises(ValueError, match="sequence 0: a score is NaN"):
            Chain(*scores).top_k(2)
        with pytest.raises(ValueError, match="sequence 0: a score is NaN"):
            Chain(*scores).sample(2)
        assert not Chain(*scores).log_partition().isfinite()
        assert not Chain(*scores).entropy().isfinite()


@pytest.mark.parametrize(("tag", "cause"), [(10**9, "between"), (-1, "between"), (2, "forbidden")])
def test_a_bad_tag_is_named(use_gpu, tag, cause):
    crf, emissions, tags = crf_and_batch(use_gpu())
    tags[:2, 1] = torch.tensor([0, tag])
    with pytest.raises(ValueError, match=f"sequence 1, position 1: tag {tag} .*{cause}"):
        crf(emissions, tags)


@pytest.mark.parametrize("pairwise", [False, True])
def test_a_forbidden_score_of_any_kind_is_found_across_a_long_gap(use_gpu, pairwise):
    device, tags = use_gpu(), torch.full((1, 140), -100)
    tags[0, [3, 5, 130]] = torch.tensor([1, 0, 2])
    mask = torch.arange(140)[None] != 5
    places = (0, 130, 2), (0, 129, 1, 2) if pairwise else (1, 2), (1,), (2,)
    for kind, (place, position) in enumerate(zip(places, [130, 130, 3, 130], strict=True)):
        scores = [x.to(device) for x in Case(0, batch=1, time=140, pairwise=pairwise).scores]
        scores[kind][place] = -math.inf
        with pytest.raises(ValueError, match=f"position {position}: tag . is forbidden"):
            Chain(*scores, mask=mask.to(device)).log_prob(tags.to(device), strict=True)


def test_plain_pytorch_can_finish_what_another_backend_began(use_gpu):
    device, case = use_gpu(), Case(0, holes=0.3, bans=0.1)
    chain = moved(Potentials(*case.scores, case.mask), device)
    values, state = BACKENDS[device].forward(chain, None, False)
    marginals = plain_kernels.backward(chain, None, state, torch.ones_like(values), 0)[0]
    assert_close(marginals.cpu(), torch.stack([case.marginals(b)[0] for b in range(3)]))


def crf_and_batch(device):
    torch.manual_seed(0)
    crf = CRF.from_tags(["O", "B-X", "I-X"]).to(device)
    emissions = torch.randn(4, 2, 3, device=device, requires_grad=True)
    return crf, emissions, torch.randint(2, (4, 2), device=device)


def test_a_compiled_graph_gives_the_same_likelihood_and_gradients(use_gpu):
    device = use_gpu()
    crf, emissions, tags = crf_and_batch(device)
    compiler = "inductor" if device == "cuda" else "aot_eager"
    values = [
        f(emissions, tags) for f in (torch.compile(crf, fullgraph=True, backend=compiler), crf)
    ]
    leaves = [emissions, *crf.parameters()]
    torch.testing.assert_close(*([value, *torch.autograd.grad(value, leaves)] for value in values))


def test_the_log_partition_and_its_gradient_never_wait_for_the_gpu(cuda):
    crf, emissions, _ = crf_and_batch(cuda)
    torch.cuda.set_sync_debug_mode("error")
    try:
        crf.chain(emissions).log_partition().sum().backward()
    finally:
        torch.cuda.set_sync_debug_mode("default")
    assert_close(emissions.grad.sum(2).cpu(), torch.ones(4, 2))


def test_a_cuda_graph_captures_the_likelihood_and_the_best_path(cuda):
    crf, emissions, tags = crf_and_batch(cuda)

    @torch.no_grad()
    def step():
        return crf(emissions, tags), *crf.chain(emissions).best()

    step()  # builds the programs
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        captured = step()
    emissions.data.normal_()
    graph.replay()
    torch.testing.assert_close(captured, step())
