"""Decoders and confidences in every scheme, against the enumeration of all legal paths."""

import itertools
from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from chaintag.data.tagset import TagSet
from chaintag.layers.decoding import decoders
from chaintag.layers.decoding.forcing import Forced, forcing_scores
from chaintag.layers.decoding.notation import Notation, penalties
from chaintag.layers.decoding.posterior import ChainPosterior

SCHEMES = ["BIO", "IOB1", "IO", "IOE", "IOE1", "BIOES", "BILOU", "BMES"]
LENGTHS = (4, 1, 3)


class Case:
    def __init__(self, scheme, seed, pairwise):
        self.notation = notation = Notation(TagSet(("O", "I-X", "I-Y"), scheme))
        self.tagset, training = notation.written, notation.training
        random = np.random.default_rng(seed)
        shapes = (3, 4, 9), (3, 3, 9, 9) if pairwise else (9, 9), (9,), (9,)
        emissions, moves, start, end = (random.normal(size=s).astype(np.float32) for s in shapes)
        moves += penalties(notation.legal_transitions)
        start, end = start + penalties(training.legal_starts), end + penalties(training.legal_ends)
        self.mask = np.arange(4) < np.array(LENGTHS)[:, None]
        self.posterior = ChainPosterior(emissions, moves, start, end, self.mask)
        self.path_chances = []  # for each sentence: {tags as the user writes them: probability}
        for b, length in enumerate(LENGTHS):
            paths = np.array(list(itertools.product(range(9), repeat=length)))
            times, pairs = np.arange(length), np.broadcast_to(moves, (3, 3, 9, 9))[b]
            totals = emissions[b, times, paths].sum(1) + pairs[
                times[:-1], paths[:, :-1], paths[:, 1:]
            ].sum(1)
            weights = np.exp(totals + start[paths[:, 0]] + end[paths[:, -1]], dtype=float)
            self.path_chances.append(
                {self.spell(paths[i]): weights[i] / weights.sum() for i in np.flatnonzero(weights)}
            )

    def spell(self, path):
        spans = self.tagset.spans([self.notation.training.tags[tag] for tag in path])
        return tuple(self.tagset.encode(spans, len(path)))

    def answers(self, paths):
        written = self.notation.write(paths)
        return [
            tuple(self.tagset.tags[tag] for tag in row[:n])
            for row, n in zip(written, LENGTHS, strict=True)
        ]

    def chances(self, b, parts):
        """The probability of each part that some reading has."""
        found = Counter()
        for tags, chance in self.path_chances[b].items():
            found.update(dict.fromkeys(parts(tags), chance))
        return found


@pytest.fixture(params=SCHEMES)
def scheme(request):
    return request.param


def for_cases(test):
    return given(seed=st.integers(0, 1000), pairwise=st.booleans())(test)


@for_cases
def test_viterbi_and_a_wide_beam_find_the_likeliest_path(scheme, seed, pairwise):
    case = Case(scheme, seed, pairwise)
    expected = [max(path_chances, key=path_chances.get) for path_chances in case.path_chances]
    assert case.answers(case.posterior.best().clip(0)) == expected
    assert case.answers(case.posterior.beam(200).clip(0)) == expected
    assert all(map(case.tagset.is_legal, case.answers(case.posterior.beam(1).clip(0))))


@for_cases
def test_confidences_are_the_probabilities_of_the_written_tags_and_of_the_spans(
    scheme, seed, pairwise
):
    case = Case(scheme, seed, pairwise)
    paths = case.posterior.top_k(3)[0][:, seed % 3].clip(0)
    tokens, factors = case.posterior.confidences(paths, case.notation)
    for b, tags in enumerate(case.answers(paths)):
        marginals, spans = case.chances(b, enumerate), case.chances(b, case.tagset.spans)
        assert tokens[b, : len(tags)] == pytest.approx(
            [marginals[pair] for pair in enumerate(tags)], abs=1e-5
        )
        for span in case.tagset.spans(tags):
            assert factors[b, span[0] : span[1]].prod() == pytest.approx(spans[span], abs=1e-5)


@for_cases
def test_the_marginal_decoder_has_the_most_tokens_expected_right(scheme, seed, pairwise):
    case = Case(scheme, seed, pairwise)
    for b, tags in enumerate(case.answers(decoders.marginal(case.posterior, case.notation))):
        marginals = case.chances(b, enumerate)
        gains = {
            path: sum(marginals[pair] for pair in enumerate(path)) for path in case.path_chances[b]
        }
        assert gains[tags] == pytest.approx(max(gains.values()), abs=1e-5)


@pytest.mark.parametrize("theta", [0.02, 0.15, 0.5])
@for_cases
def test_the_f1_decoder_maximises_the_sum_of_probability_less_theta(theta, seed, pairwise):
    case = Case("IOB1", seed, pairwise)
    for b, tags in enumerate(case.answers(decoders.f1(case.posterior, case.notation, theta))):
        spans = case.chances(b, case.tagset.spans)
        gains = {
            path: sum(spans[span] - theta for span in case.tagset.spans(path))
            for path in case.path_chances[b]
        }
        assert gains[tags] == pytest.approx(max(gains.values()), abs=1e-5)


@for_cases
def test_forcing_gives_the_likeliest_path_that_agrees(scheme, seed, pairwise):
    case = Case(scheme, seed, pairwise)
    tag = case.tagset.tags[seed % len(case.tagset.tags)]
    forced = [Forced(tags=[None, tag, None, None]), Forced(), Forced(spans=[(1, 3, "Y")])]
    agrees = [
        lambda tags: tags[1] == tag,
        lambda tags: True,
        lambda tags: (1, 3, "Y") in case.tagset.spans(tags),
    ]
    shifted = case.posterior.shifted(*forcing_scores(forced, case.mask, case.notation))
    expected = [
        max(filter(rule, chances), key=chances.get)
        for rule, chances in zip(agrees, case.path_chances, strict=True)
    ]
    assert case.answers(shifted.best().clip(0)) == expected


@given(st.lists(st.integers(0, 8), min_size=1, max_size=8))
def test_repair_keeps_the_spans_that_the_scorer_finds(path):
    notation = Notation(TagSet(("O", "B-X", "B-Y"), "BIO"))
    training = notation.training
    repaired = [training.tags[tag] for tag in notation.repair(np.array([path]))[0]]
    assert repaired == training.encode(
        training.spans([training.tags[tag] for tag in path]), len(path)
    )
