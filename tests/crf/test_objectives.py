import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from chaintag.crf import CRF, Chain, objectives
from chaintag.crf.costs import Costs
from tests.crf.enumeration import INF, Case, assert_close, cases

NAMES = ["O", "B-X", "I-X"]
COSTS = Costs(NAMES, miss=2.0, false_alarm=0.5)


def gold_for(case):
    return case.chain().uniform().sample(1, generator=torch.Generator().manual_seed(0))[:, 0]


def listed(case, b, gold, cost):
    """Each possible path's score and cost, and the gold one's score."""
    paths, totals = case.paths(b)
    paths, totals, live = paths[totals > -INF], totals[totals > -INF], case.mask[b]
    costs = torch.tensor([cost(gold[b, live].tolist(), path[live].tolist()) for path in paths])
    return totals, costs.double(), totals[(paths == gold[b]).all(1)][0]


@given(cases(tags=st.just(3), scale=st.just(2), time=st.integers(1, 4)))
def test_exact_objectives_match_enumeration(case):
    chain, gold = case.chain(), gold_for(case)
    feasible = chain.log_partition() > -INF
    cost, safe = COSTS.tokens(gold).double(), torch.where(feasible[:, None], gold, -100)
    for b in feasible.nonzero()[:, 0].tolist():
        totals, costs, truth = listed(case, b, gold, COSTS.hamming)
        assert_close(objectives.likelihood(chain, safe)[b], totals.logsumexp(0) - truth)
        assert_close(
            objectives.max_margin(chain, safe, cost=cost)[b], (totals + costs).max() - truth
        )
        assert_close(
            objectives.softmax_margin(chain, safe, cost=cost)[b],
            (totals + costs).logsumexp(0) - truth,
        )
        assert_close(objectives.risk(chain, safe, cost=cost)[b], totals.softmax(0) @ costs)
        expected = -(-costs / 0.7).softmax(0) @ totals.log_softmax(0)
        assert_close(objectives.raml(chain, safe, cost=cost, temperature=0.7)[b], expected)


@pytest.mark.parametrize("source", ["best", "samples"])
def test_sampled_risk_over_all_candidates_is_the_exact_risk(source):
    case = Case(0, time=2, scale=0.5, holes=0.2)
    gold = gold_for(case)
    torch.manual_seed(0)
    found = objectives.sampled_risk(
        case.chain(), gold, cost=COSTS.f1, candidates=400, source=source, sharpness=0.5
    )
    for b in range(case.batch):
        totals, costs, _ = listed(case, b, gold, COSTS.f1)
        assert float(found[b]) == pytest.approx(float((totals / 2).softmax(0) @ costs), abs=1e-6)


def test_sampled_raml_approaches_the_exact_value():
    case = Case(2, time=3)
    case.scores[1][0, 2] = -INF
    chain, gold = case.chain(), gold_for(case)
    torch.manual_seed(0)
    found = objectives.sampled_raml(
        chain, gold, cost=COSTS.f1, legal=chain, temperature=1, candidates=8000
    )
    for b in range(case.batch):
        totals, costs, _ = listed(case, b, gold, COSTS.f1)
        assert float(found[b]) == pytest.approx(
            float(-(-costs).softmax(0) @ totals.log_softmax(0)), rel=0.04
        )


def test_raml_targets_keep_to_legal_sequences():
    emissions = torch.zeros(1, 2, 3, requires_grad=True)
    gold, never = torch.tensor([[0, 0]]), torch.tensor([0, 0, -INF])
    legal = Chain(torch.zeros(1, 2, 3), torch.zeros(3, 3), never)
    chain = Chain(emissions, torch.zeros(3, 3))
    objectives.raml(chain, gold, cost=COSTS.tokens(gold), temperature=5, legal=legal).backward()
    target = 1 / 3 - emissions.grad[0]
    assert target[0, 2].item() == pytest.approx(0, abs=1e-6) and target[1, 2] > 0.3


@pytest.mark.parametrize("name", ["max_margin", "softmax_margin", "risk", "raml"])
def test_a_position_tagged_minus_100_is_as_good_as_absent(name):
    emissions, transitions = Case(0, batch=1).scores[:2]
    gold, kept = torch.tensor([[1, -100, 2, 0]]), [0, 2, 3]
    losses = [
        getattr(objectives, name)(Chain(scores, transitions), tags, cost=COSTS.tokens(tags))
        for scores, tags in ((emissions, gold), (emissions[:, kept], gold[:, kept]))
    ]
    torch.testing.assert_close(*losses)


def test_costs_weigh_types_and_misses_against_false_alarms():
    names = ["O", "B-X", "B-Y"]
    assert Costs(names).tokens(torch.tensor([[0, 1]])).tolist() == [[[0, 1, 1], [1, 0, 1]]]
    costs = Costs(names, miss=4, types={"Y": 3})
    assert costs.tokens(torch.tensor([[0, 1, 2]])).tolist() == [
        [[0, 1, 3], [4, 0, 3.5], [12, 6.5, 0]]
    ]
    assert Costs(names).f1([1, 0, 2], [1, 1, 0]) == 0.5
    assert costs.f1([1, 0, 2], [1, 1, 0]) == 13 / 15
    with pytest.raises(ValueError, match="X, Y"):
        Costs(names, types={"Z": 2})


@pytest.mark.parametrize(
    "name", ["likelihood", "max_margin", "softmax_margin", "risk", "raml", "sampled_risk"]
)
def test_a_forbidden_gold_path_is_named(name):
    chain, gold = CRF.from_tags(NAMES, True).chain(torch.zeros(1, 2, 3)), torch.tensor([[0, 2]])
    options = {"likelihood": {}, "sampled_risk": {"cost": COSTS.f1}}.get(
        name, {"cost": COSTS.tokens(gold)}
    )
    with pytest.raises(ValueError, match="sequence 0, position 1"):
        getattr(objectives, name)(chain, gold, **options)


def test_misuse_is_refused():
    chain, gold = Case(0).chain(), torch.zeros(3, 4).long()
    with pytest.raises(TypeError, match="sampled_risk"):
        objectives.risk(chain, gold, cost=COSTS.f1)
    with pytest.raises(ValueError, match="temperature"):
        objectives.raml(chain, gold, cost=COSTS.tokens(gold), temperature=0)
    with pytest.raises(ValueError, match="source"):
        objectives.sampled_risk(chain, gold, cost=COSTS.f1, source="sample")


def test_padding_of_any_number_costs_nothing():
    assert COSTS.tokens(torch.tensor([[3, 255]], dtype=torch.uint8)).sum() == 0


def test_with_span_errors_as_the_cost_raml_trains_mostly_on_the_gold_path():
    gold = torch.tensor([[1, 2, 0, 0, 0] * 5])
    emissions = torch.zeros(1, 25, 3, requires_grad=True)
    legal = CRF.from_tags(NAMES, True).chain(torch.zeros(1, 25, 3))
    torch.manual_seed(0)
    chain = Chain(emissions, torch.zeros(3, 3))
    objectives.sampled_raml(
        chain, gold, cost=Costs(NAMES).spans, legal=legal, candidates=200
    ).backward()
    assert (1 / 3 - emissions.grad).gather(2, gold[..., None]).min() > 0.95
