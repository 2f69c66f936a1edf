"""What every backend must compute, against the enumeration of all paths."""

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from chaintag.crf import CRF, Chain
from chaintag.data.tagset import TagSet
from tests.crf.enumeration import INF, Case, assert_close, cases

pytestmark = pytest.mark.usefixtures("backend")
dtypes = st.sampled_from([torch.float32, torch.float64])


@given(cases(), dtypes)
def test_partition_marginals_and_entropy_match_enumeration(case, dtype):
    chain = case.chain(dtype)
    found = chain.log_partition(), chain.marginals(), chain.pair_marginals(), chain.entropy()
    for b, (log_z, singles, pairs, entropy) in enumerate(zip(*found, strict=True)):
        assert log_z.dtype == singles.dtype == entropy.dtype == dtype
        log_probs = case.distribution(b)[1]
        assert_close(log_z, case.paths(b)[1].logsumexp(0), case.scale)
        assert_close(singles, case.marginals(b)[0], case.scale)
        assert_close(pairs, case.marginals(b)[1], case.scale)
        assert_close(entropy, -(log_probs.exp() * log_probs).sum(), case.scale)


@pytest.mark.parametrize("tags", [5, 9, 16, 17, 33, 50, 70])
@pytest.mark.parametrize("pairwise", [False, True])
@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
def test_tag_counts_on_either_side_of_a_vector_match_enumeration(tags, pairwise, dtype):
    case = Case(tags, batch=2, time=3 if tags < 20 else 2, tags=tags, pairwise=pairwise, bans=0.1)
    scores = [x.to(dtype).requires_grad_() for x in case.scores]
    chain = Chain(*scores)
    chain.log_partition().sum().backward()
    expected = [torch.stack(x) for x in zip(*map(case.marginals, range(2)), strict=True)]
    assert_close(scores[0].grad, expected[0])
    assert_close(scores[1].grad, expected[1] if pairwise else expected[1].sum((0, 1)))
    paths, totals = case.paths(1)
    assert chain.best()[0][1].tolist() == paths[totals.argmax()].tolist()


@given(cases(), dtypes)
def test_path_scores_and_probabilities_match_enumeration(case, dtype):
    chain = case.chain(dtype)
    listed = [case.paths(b) for b in range(case.batch)]
    picks = [(7 * b + 5) % len(paths) for b, (paths, _) in enumerate(listed)]
    tags = torch.stack([paths[i] for (paths, _), i in zip(listed, picks, strict=True)])
    several = chain.log_prob(torch.stack([tags, tags], 1))
    for b, (_, totals) in enumerate(listed):
        score = totals[picks[b]]
        log_prob = score - totals.logsumexp(0) if score > -INF else score
        assert_close(chain.score(tags)[b], score, case.scale)
        assert_close(chain.log_prob(tags)[b], log_prob, case.scale)
        assert_close(several[b, 1], log_prob, case.scale)


@given(cases(), dtypes, st.sampled_from([1, 3, 30]))
def test_best_paths_match_enumeration_and_missing_ones_score_minus_infinity(case, dtype, k):
    chain = case.chain(dtype)
    (best, best_scores), (top, top_scores) = chain.best(), chain.top_k(k)
    for b in range(case.batch):
        paths, totals = case.paths(b)
        order = totals.argsort(descending=True)[: min(k, int((totals > -INF).sum()))]
        found = len(order)
        assert_close(top_scores[b, :found], totals[order], case.scale)
        known = dict(zip(map(tuple, paths.tolist()), totals.tolist(), strict=True))
        distinct = list(dict.fromkeys(map(tuple, top[b, :found].tolist())))
        assert_close(top_scores[b, :found], [known[path] for path in distinct], case.scale)
        assert (top_scores[b, found:] == -INF).all() and (top[b, found:] == -1).all()
        assert_close(best_scores[b], totals.max(), case.scale)
        if found:
            assert_close(best_scores[b], known[tuple(best[b].tolist())], case.scale)
        else:
            assert (best[b] == -1).all()


def test_ties_go_to_the_lowest_tag():
    emissions = torch.zeros(2, 3, 20)
    emissions[1, :, [17, 3, 19]] = 1
    chain = Chain(emissions, torch.zeros(20, 20))
    assert chain.best()[0].tolist() == [[0, 0, 0], [3, 3, 3]]
    assert chain.top_k(2)[0][:, 0].tolist() == [[0, 0, 0], [3, 3, 3]]


@given(cases(time=st.integers(0, 3), batch=st.just(2)))
def test_samples_follow_the_distribution(case):
    count = 3000
    samples = case.chain(torch.float32).sample(count, generator=torch.Generator().manual_seed(0))
    for b in range(case.batch):
        paths, log_probs = case.distribution(b)
        shares = (samples[b, :, None] == paths).all(2).double().mean(0)
        if len(paths):
            assert float(shares.sum()) == pytest.approx(1)
            assert (shares - log_probs.exp()).abs().max() < 0.04
        else:
            assert (samples[b] == -1).all()


@given(cases(), dtypes, st.booleans())
def test_expectations_match_enumeration(case, dtype, pairwise):
    costs = Case(1, batch=case.batch, time=case.time, tags=case.tags, pairwise=pairwise).scores
    costs[2:] = torch.zeros(2, case.tags)
    found = case.chain(dtype).expectation(costs[0], costs[1])
    for b in range(case.batch):
        possible = case.paths(b)[1] > -INF
        expected = case.distribution(b)[1].exp() @ case.paths(b, costs)[1][possible]
        assert_close(found[b], expected, case.scale)


@given(cases(scale=st.just(2)), st.booleans(), st.sampled_from([0.0, 0.1]))
def test_cross_entropy_and_kl_match_enumeration(case, pairwise, bans):
    other = Case(2, batch=case.batch, time=case.time, tags=case.tags, pairwise=pairwise, bans=bans)
    other.mask = case.mask
    p, q = case.chain(), other.chain()
    for b in range(case.batch):
        possible = case.paths(b)[1] > -INF
        if not possible.any():
            continue
        ours, totals = case.distribution(b)[1], other.paths(b)[1]
        theirs = totals.log_softmax(0)[possible].nan_to_num(-INF, neginf=-INF)
        assert_close(p.cross_entropy(q)[b], -ours.exp() @ theirs)
        assert_close(p.kl_divergence(q)[b], ours.exp() @ (ours - theirs))


@given(cases(), st.integers(0, 100))
def test_a_restricted_chain_sums_over_the_allowed_paths(case, seed):
    allowed = torch.rand(case.scores[0].shape, generator=torch.Generator().manual_seed(seed)) < 0.7
    found = case.chain().restrict(allowed).log_partition()
    for b in range(case.batch):
        paths, totals = case.paths(b)
        kept = (allowed[b].gather(1, paths.clamp(min=0).T).T | ~case.mask[b]).all(1)
        assert_close(found[b], totals[kept].logsumexp(0), case.scale)


@given(cases(time=st.just(4), tags=st.just(3)), st.integers(0, 2))
def test_the_probability_of_a_run_matches_enumeration(case, start):
    found = case.chain().run_log_prob(start, [2, 1])
    for b in range(case.batch):
        paths, log_probs = case.distribution(b)
        live = case.mask[b, start : start + 2]
        holds = (paths[:, start : start + 2] == torch.tensor([2, 1]))[:, live].all(1) & live.any()
        assert_close(found[b], log_probs[holds].logsumexp(0), case.scale)


@pytest.mark.parametrize(
    "names",
    ["O B-X I-X B-Y I-Y", "O I-X I-Y", "O B-X I-X E-X S-X", "I-X E-X O", "U-X L-X I-X B-X O"],
)
def test_the_probability_of_an_entity_is_that_of_the_scorer_finding_it(names):
    names = names.split()
    case = Case(len(names), batch=2, time=4, tags=len(names))
    case.mask[1, 1] = False
    tagset, chain = TagSet.from_names(names), case.chain()
    for b in range(case.batch):
        paths, log_probs = case.distribution(b)
        times = case.mask[b].nonzero()[:, 0].tolist()
        read = [tagset.spans([names[tag] for tag in path[times]]) for path in paths]
        for first in range(len(times)):
            for last in range(first, len(times)):
                holds = torch.tensor([(first, last + 1, "X") in spans for spans in read])
                found = chain.entity_log_prob(times[first], times[last] + 1, "X", names=names)
                assert_close(found[b], log_probs[holds].logsumexp(0))


@given(cases(scale=st.sampled_from([1, 30]), time=st.integers(1, 4)), dtypes)
def test_gradients_match_those_of_the_enumeration(case, dtype):
    gold = case.chain().sample(1, generator=torch.Generator().manual_seed(0))[:, 0]
    feasible = case.chain().log_partition() > -INF
    weights = torch.linspace(-2, 3, case.batch) * feasible
    ours = [x.to(dtype).clone().requires_grad_() for x in case.scores]
    theirs = [x.clone().requires_grad_() for x in case.scores]
    chain = Chain(*ours, mask=case.mask)
    values = chain.log_prob(gold.clamp(min=0)) + 0.5 * chain.entropy() + chain.best()[1]
    total = sum(x.nan_to_num(0, 0, 0).sum() * 0 for x in theirs)
    for b in feasible.nonzero()[:, 0].tolist():
        paths, log_probs = case.distribution(b, theirs)
        value = log_probs[(paths == gold[b]).all(1)][0] - 0.5 * log_probs.exp() @ log_probs
        total = total + weights[b] * (value + case.paths(b, theirs)[1].max())
    found = torch.autograd.grad(values, ours, weights.to(dtype), materialize_grads=True)
    for actual, expected in zip(found, torch.autograd.grad(total, theirs), strict=True):
        assert_close(actual, expected, 30 * case.scale)


@pytest.mark.parametrize("pairwise", [False, True])
def test_everything_differentiable_passes_gradcheck(pairwise):
    case = Case(3, batch=2, time=4, tags=3, pairwise=pairwise)
    case.mask[0, [0, 2]] = False
    other = Case(4, batch=2, time=4, tags=3, pairwise=not pairwise)
    scores = [x.requires_grad_() for x in case.scores + other.scores]
    tags = torch.tensor([[0, 1, 2, 1], [2, -100, 0, 1]])

    def everything(*scores):
        p, q = Chain(*scores[:4], mask=case.mask), Chain(*scores[4:], mask=case.mask)
        return (
            *(p.marginals(), p.pair_marginals(), p.entropy(), p.kl_divergence(q), p.top_k(2)[1]),
            *(p.expectation(*scores[4:6]), p.expectation(scores[4]), p.run_log_prob(1, [1, 2])),
        )

    def twice(*scores):
        chain = Chain(*scores, mask=case.mask)
        return chain.log_partition(), chain.log_prob(tags), chain.entropy()

    assert torch.autograd.gradcheck(everything, scores, fast_mode=True)
    assert torch.autograd.gradcheck(twice, scores[:4], fast_mode=True)
    assert torch.autograd.gradgradcheck(twice, scores[:4], fast_mode=True)
    fixed = [x.detach() for x in scores[1:4]]
    assert torch.autograd.gradgradcheck(lambda x: twice(x, *fixed), scores[:1], fast_mode=True)


@pytest.mark.parametrize("poison", [float("nan"), -INF, INF])
@pytest.mark.parametrize("pairwise", [False, True])
def test_padding_never_changes_a_value_or_a_gradient(poison, pairwise):
    case = Case(5, batch=4, time=5, pairwise=pairwise, holes=0.4)

    def results(fill):
        scores = [x.clone() for x in case.scores]
        scores[0][~case.mask] = fill
        if pairwise:
            scores[1][~case.mask[:, 1:]] = fill
        chain = Chain(*(x.requires_grad_() for x in scores), mask=case.mask)
        tags = torch.where(case.mask, 1, 99)
        values = [chain.log_prob(tags), chain.score(tags), chain.marginals() ** 2, chain.entropy()]
        values += [
            chain.pair_marginals() ** 2,
            *chain.best(),
            *chain.top_k(3),
            chain.cross_entropy(chain),
        ]
        total = sum(x.nan_to_num(neginf=0).sum() for x in values if x.is_floating_point())
        return [*values, *torch.autograd.grad(total, scores)]

    for clean, poisoned in zip(results(0.0), results(poison), strict=True):
        assert torch.equal(clean, poisoned)


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
@pytest.mark.parametrize("pairwise", [False, True])
def test_a_path_that_underflows_early_and_late_can_still_win(dtype, pairwise):
    emissions = torch.zeros(1, 100, 2, dtype=dtype)
    emissions[0, :, 1] = torch.tensor([-40.0] * 25 + [40.0] * 50 + [-40.0] * 25)
    emissions[0, 50, 1] += 1
    apart = torch.tensor([[0, -INF], [-INF, 0]], dtype=dtype)
    chain = Chain(emissions, apart.expand(1, 99, 2, 2) if pairwise else apart)
    assert_close(chain.log_partition(), [torch.tensor(1.0).double().exp().log1p()], 100)
    assert_close(chain.marginals()[0, :, 1], torch.ones(100).double().sigmoid(), 100)
    assert chain.best()[0].tolist() == [[1] * 100]


@pytest.mark.parametrize("pairwise", [False, True])
def test_a_common_offset_of_ten_thousand_costs_no_accuracy(pairwise):
    case = Case(6, pairwise=pairwise)
    case.scores = [(x + 10_000).float().double() for x in case.scores]
    chain = case.chain(torch.float32)
    paths, log_probs = case.distribution(0)
    assert_close(chain.marginals()[0], case.marginals(0)[0])
    assert_close(chain.log_prob(paths[5].expand(3, -1))[0], log_probs[5])
    assert_close(chain.entropy()[0], -log_probs.exp() @ log_probs)


def test_nan_in_a_live_score_reaches_only_its_own_sequence():
    for pairwise in (False, True):
        case = Case(7, pairwise=pairwise)
        case.scores[0][1, 2, 0] = float("nan")
        chain = case.chain(torch.float32)
        assert chain.log_partition().isnan().tolist() == [False, True, False]
        assert chain.marginals().isnan().flatten(1).any(1).tolist() == [False, True, False]


def test_an_empty_batch_gives_empty_results():
    chain = Chain(torch.zeros(0, 4, 3), torch.zeros(3, 3))
    assert chain.log_partition().shape == chain.entropy().shape == (0,)
    assert chain.marginals().shape == (0, 4, 3) and chain.best()[0].shape == (0, 4)


def test_a_chain_is_no_distance_from_itself_whatever_the_order_of_its_tags():
    crf = CRF.from_tags(["B-X", "E-X", "I-X", "O", "S-X"], batch_first=True)
    torch.manual_seed(0)
    chain = crf.chain(torch.randn(40, 40, 5), torch.ones(40, 40).tril())
    assert_close(chain.kl_divergence(chain).detach(), torch.zeros(40))
