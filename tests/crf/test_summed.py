"""The summed log-likelihood, whose gradient comes from the same native call as its value."""

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from chaintag.crf import CRF, Chain
from chaintag.crf.chain import summed_log_prob
from tests.crf.enumeration import INF, Case, assert_close, cases

dtypes = st.sampled_from([torch.float32, torch.float64])


def with_gradients(total, scores, dtype=torch.float64):
    leaves = [x.to(dtype).clone().requires_grad_() for x in scores]
    value = total(leaves)
    return value.detach(), *torch.autograd.grad(-value, leaves, materialize_grads=True)


def summed(case, tags, dtype):
    return with_gradients(
        lambda scores: summed_log_prob(Chain(*scores, mask=case.mask), tags), case.scores, dtype
    )


def assert_matches_the_general_kernels(case, dtype):
    tags = case.chain().best()[0].clamp(min=0)
    expected = with_gradients(lambda x: Chain(*x, mask=case.mask).log_prob(tags).sum(), case.scores)
    for found, wanted in zip(summed(case, tags, dtype), expected, strict=True):
        assert_close(found, wanted, 10 * case.scale)


@given(cases(batch=st.sampled_from([11, 19, 2]), pairwise=st.just(False)), dtypes)
def test_the_sum_and_its_gradients_match_enumeration(isa, case, dtype):
    case.mask &= (case.chain().log_partition() > -INF)[:, None]
    tags = case.chain().sample(1, generator=torch.Generator().manual_seed(0))[:, 0]

    def enumerated(scores):
        total = sum(x.nan_to_num(0, 0, 0).sum() * 0 for x in scores)
        for b in range(case.batch):
            paths, log_probs = case.distribution(b, scores)
            total = total + log_probs[(paths == tags[b]).all(1)][0]
        return total

    expected = with_gradients(enumerated, case.scores)
    for found, wanted in zip(summed(case, tags, dtype), expected, strict=True):
        assert_close(found, wanted, 10 * case.scale)


@pytest.mark.parametrize("tags", [4, 7, 8, 9, 11, 17, 21, 45, 64, 65])
@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
def test_ragged_batches_match_the_general_kernels_for_any_number_of_tags(isa, tags, dtype):
    case = Case(tags, batch=21, time=40, tags=tags, scale=2, bans=0.03)
    case.mask = torch.arange(40) < torch.arange(21)[:, None] * 17 % 41
    case.scores[0][~case.mask] = float("nan")
    assert_matches_the_general_kernels(case, dtype)


@pytest.mark.parametrize("behind", ["start", "middle", "end"])
@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
def test_a_path_that_falls_far_behind_can_still_win(isa, behind, dtype):
    case = Case(0, batch=16, time=60, tags=2)
    emissions, transitions, start, end = case.scores
    transitions[0, 1] = transitions[1, 0] = -INF
    if behind == "start":
        start[1], emissions[5, :, 1] = -800, 20
    elif behind == "middle":
        emissions[5, :25, 1], emissions[5, 25:, 1] = -40, 40
    else:
        end[0], emissions[5, -1, 1] = -1000, -900
    assert case.chain().best()[0][5].tolist() == [1] * 60
    case.scale = 100
    assert_matches_the_general_kernels(case, dtype)


def test_a_long_chain_stays_accurate_in_float32(isa):
    case = Case(1, batch=9, time=20_000, tags=5)
    case.scores[0] += 1000
    case.scores[0] = case.scores[0].float().double()
    tags = torch.zeros(9, 20_000, dtype=torch.long)
    expected = with_gradients(lambda x: Chain(*x).log_prob(tags).sum(), case.scores)
    for found, wanted in zip(summed(case, tags, torch.float32), expected, strict=True):
        assert_close(found, wanted)


@pytest.mark.parametrize("poison", [float("nan"), INF])
@pytest.mark.parametrize("time", [0, 2, 3])
def test_an_invalid_score_reaches_only_its_own_sequence(isa, poison, time):
    case = Case(2, batch=16)
    case.scores[0][3, time, 1] = poison
    total, emissions, *_ = summed(case, torch.zeros(16, 4, dtype=torch.long), torch.float32)
    assert total.isnan()
    assert emissions.isnan().flatten(1).any(1).nonzero().tolist() == [[3]]


def test_the_sum_does_not_depend_on_the_thread_count(isa):
    case, before, results = Case(3, batch=70, time=50, tags=17), torch.get_num_threads(), []
    for threads in (1, 2):
        torch.set_num_threads(threads)
        results.append(summed(case, torch.ones(70, 50, dtype=torch.long), torch.float32))
    torch.set_num_threads(before)
    assert all(map(torch.equal, *results))


def test_any_weight_a_second_backward_and_a_second_derivative_pass_gradcheck():
    case = Case(4, batch=9, holes=0.2)
    scores, tags = [x.requires_grad_() for x in case.scores], torch.arange(36).view(9, 4) % 3
    tags[1, 1] = -100

    def total(*scores):
        return summed_log_prob(Chain(*scores, mask=case.mask), tags)

    assert torch.autograd.gradcheck(total, scores, fast_mode=True)
    assert torch.autograd.gradgradcheck(total, scores, fast_mode=True)


def test_a_retained_graph_adds_the_same_gradient_again():
    torch.manual_seed(0)
    crf, emissions = CRF(4), torch.randn(5, 12, 4, requires_grad=True)
    loss = 3 * crf(emissions, torch.randint(4, (5, 12)))
    loss.backward(retain_graph=True)
    once = [x.grad.clone() for x in (emissions, *crf.parameters())]
    loss.backward()
    for leaf, gradient in zip((emissions, *crf.parameters()), once, strict=True):
        assert_close(leaf.grad, 2 * gradient)
