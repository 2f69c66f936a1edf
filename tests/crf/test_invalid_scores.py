"""NaN and +inf never give a path."""

import itertools
import math

import pytest
import torch

from chaintag.crf import CRF, Chain
from chaintag.crf.backends.devices import BACKENDS
from chaintag.crf.backends.pytorch import kernels as plain_kernels
from chaintag.errors import ChaintagError
from tests.crf.enumeration import Case

poisons = pytest.mark.parametrize("poison", [math.nan, math.inf])


def assert_refused(chain, sequence):
    for method in chain.best, lambda: chain.top_k(2), lambda: chain.sample(2):
        with pytest.raises(ChaintagError, match=rf"sequence {sequence}: a score is NaN or \+inf"):
            method()


@poisons
@pytest.mark.parametrize("pairwise", [False, True])
def test_a_score_is_refused_exactly_if_some_path_would_include_it(backend, poison, pairwise):
    case = Case(0, batch=3, time=4, tags=2, pairwise=pairwise, bans=0.2)
    case.mask = torch.tensor([[0, 0, 0, 0], [0, 0, 1, 0], [0, 1, 0, 1]]).bool()
    expected = case.chain().best()[0], case.chain().top_k(2)[0]
    for scores in case.scores:
        for place in itertools.product(*map(range, scores.shape)):
            before, scores[place] = float(scores[place]), poison
            invalid = [b for b in range(3) if not (case.paths(b)[1] < math.inf).all()]
            chain = case.chain()
            if invalid:
                assert_refused(chain, invalid[0])
            else:
                assert all(map(torch.equal, (chain.best()[0], chain.top_k(2)[0]), expected))
                assert torch.equal(chain.sample(1)[:, 0] < 0, expected[0] < 0)
            scores[place] = before


@poisons
@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
def test_one_invalid_emission_is_found_in_every_lane_of_a_vector(backend, poison, dtype):
    crf = CRF(19, batch_first=True).to(dtype)
    for tag in range(19):
        emissions = torch.zeros(2, 3, 19, dtype=dtype)
        emissions[1, tag % 3, tag] = poison
        assert_refused(crf.chain(emissions), 1)
        with pytest.raises(ValueError, match="sequence 1: a score is NaN"):
            crf.decode(emissions)


@poisons
def test_they_are_refused_where_a_sort_puts_nan_last_as_cudas_may(monkeypatch, poison):
    def sort(scores, **options):
        order = scores.nan_to_num(-math.inf, math.inf, -math.inf).argsort(**options)
        return scores.gather(-1, order), order

    monkeypatch.setitem(BACKENDS, "cpu", plain_kernels)
    monkeypatch.setattr(torch.Tensor, "sort", sort)
    emissions = torch.zeros(2, 3, 2)
    emissions[1, 1, 1] = poison
    assert_refused(Chain(emissions, torch.tensor([[0, -math.inf], [0, -math.inf]])), 1)


def test_the_largest_finite_score_is_valid(backend):
    emissions = torch.tensor([[[0, torch.finfo().max]]])
    assert Chain(emissions, torch.zeros(2, 2)).best()[0].tolist() == [[1]]


@poisons
def test_a_compiled_graph_refuses_them_and_a_transform_gives_no_path(poison):
    emissions = torch.zeros(2, 3, 4)
    emissions[1, 1, 2] = poison

    def best(emissions):
        return Chain(emissions, torch.zeros(4, 4)).best()

    with pytest.raises(ValueError, match="sequence 1: a score is NaN"):
        torch.compile(best, fullgraph=True, backend="aot_eager")(emissions)
    paths, scores = torch.vmap(best)(emissions[None])
    assert paths[0].tolist() == [[0, 0, 0], [-1, -1, -1]]
    assert scores[0].isfinite().tolist() == [True, False]
