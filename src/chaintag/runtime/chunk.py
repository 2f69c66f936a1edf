"""Some inputs that are tagged together, from their posteriors to their results."""

import heapq
import math
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from chaintag.data.tagged import NBestPath, Tagged
from chaintag.data.text.tokenizer import Tokenizer
from chaintag.errors import ChaintagError
from chaintag.kernels.chain import Ints
from chaintag.kernels.columns import columns
from chaintag.layers.decoding.chains import Chains
from chaintag.layers.decoding.forcing import Forced, forcing_scores
from chaintag.layers.decoding.notation import Notation
from chaintag.layers.decoding.options import Answer, Decoding
from chaintag.layers.decoding.posterior import Posterior
from chaintag.runtime.backend import Backend, Groups, Surroundings
from chaintag.runtime.results import Results
from chaintag.runtime.tokenized_input import TokenizedInput

if TYPE_CHECKING:
    from chaintag.runtime.patterns.entity_rules import EntityRules

_LARGE_TOKENS, _LARGE_SCORES = 40_000, 10_000_000

# Log probabilities and tags, the best first.
Ranking = list[tuple[float, tuple[str, ...]]]


class Call(NamedTuple):
    """The model and the options of one call to a tagger."""

    backend: Backend
    tokenizer: Tokenizer
    notation: Notation
    decoding: Decoding
    legend: object  # from `kernels.columns`
    rules: "EntityRules | None"
    calibrated: bool = True  # which `decoding` has settled for the first layer


class Chunk:
    """Inputs that a backend scores in one call, made ready for it."""

    def __init__(self, inputs: list[TokenizedInput], call: Call) -> None:
        self.inputs, self.call = inputs, call
        self.notation, self.decoding = call.notation, call.decoding
        normalise = call.tokenizer.normalise
        # The words that the model sees. The records get the inputs' own tokens.
        self.sentences = [
            normalise(item.tokens[first:end]) for item in inputs for first, end in item.sentences
        ]
        owners = [item for item in inputs for _ in item.sentences]
        around = Surroundings([item.columns for item in owners], [item.document for item in owners])
        self._score = call.backend.prepare(self.sentences, around)
        self._forcing = self._forced()

    @property
    def is_large(self) -> bool:
        """Whether a long input or document makes it far larger than chunks are cut to be."""
        tokens = sum(map(len, self.sentences))
        return tokens > _LARGE_TOKENS or tokens * self.call.backend.scores_per_token > _LARGE_SCORES

    def run(self, threads: int) -> Results:
        """Scores and decodes the inputs, mostly with the interpreter free."""
        groups, answer = self._score(threads), None
        rankings: dict[int, Ranking] = {}
        if isinstance(groups, Chains) and self.decoding.is_plain_viterbi and not self._forcing:
            answer = groups.best(self.decoding.temperature, self.notation, threads)
        answer = answer or self._decode(groups, rankings)
        is_final = not (self.decoding.nbest or self.call.rules)
        finish = None if is_final else partial(self._finish, rankings)
        return Results(columns(self.call.legend, self.inputs, *answer), len(self.inputs), finish)

    def _decode(self, groups: Groups, rankings: dict[int, Ranking]) -> Answer:
        """The answer for all the tokens, end to end. It adds each sentence's n-best paths."""
        bounds = np.cumsum([0, *map(len, self.sentences)])
        answer = Answer(np.zeros(bounds[-1], np.int64), *np.zeros((2, bounds[-1]), np.float32))
        for rows, posterior in groups:
            posterior = posterior.tempered(self.decoding.temperature)
            if self._forcing:
                posterior = self._force(posterior, rows, self._forcing)
            mask = posterior.mask
            places = (bounds[rows, None] + np.arange(mask.shape[1]))[mask]
            group = self.decoding.answer(posterior, self.notation)
            for whole, part in zip(answer, group, strict=True):
                whole[places] = part[mask]
            if self.decoding.nbest:
                rankings |= zip(rows.tolist(), self._rank(posterior), strict=True)
        return answer

    def _finish(self, rankings: dict[int, Ranking], records: list[Tagged]) -> list[Tagged]:
        """The records with their n-best paths, and under the user's patterns and types."""
        if self.decoding.nbest:
            ranked = zip(records, self._nbest(rankings), strict=True)
            records = [replace(record, nbest=paths) for record, paths in ranked]
        rules = self.call.rules
        return list(map(rules.apply, records, self.inputs)) if rules else records

    def _forced(self) -> list[Forced] | None:
        if not any(item.forced for item in self.inputs):
            return None
        return [f for item in self.inputs for f in item.forced or [Forced()] * len(item.sentences)]

    def _force(self, posterior: Posterior, rows: Ints, forced: list[Forced]) -> Posterior:
        tags, pairs = forcing_scores([forced[row] for row in rows], posterior.mask, self.notation)
        stuck = np.isneginf(tags[:, 0]).all(1)
        if stuck.any():
            sentence = " ".join(self.sentences[rows[stuck.argmax()]])
            raise ChaintagError(
                f"no legal tag sequence keeps to what is forced in {sentence!r:.80}"
            )
        return posterior.shifted(tags, pairs)

    def _rank(self, posterior: Posterior) -> list[Ranking]:
        paths, scores = posterior.top_k(self.decoding.nbest)
        legal = self.notation.repair(paths.reshape(-1, paths.shape[2]).clip(0))
        written = np.array(self.notation.written.tags, dtype=object)
        names = written[self.notation.write(legal)].reshape(paths.shape).tolist()
        return [
            [
                (score, tuple(tags[:length]))
                for score, tags in zip(row, paths_of_row, strict=True)
                if score > -math.inf
            ]
            for row, paths_of_row, length in zip(
                scores.tolist(), names, posterior.mask.sum(1), strict=True
            )
        ]

    def _nbest(self, rankings: dict[int, Ranking]) -> list[tuple[NBestPath, ...]]:
        ranked = (rankings.get(number, [(0.0, ())]) for number in range(len(self.sentences)))
        best = [
            _joined([next(ranked) for _ in item.sentences], self.decoding.nbest)
            for item in self.inputs
        ]
        return [tuple(NBestPath(tags, min(math.exp(s), 1.0)) for s, tags in each) for each in best]


def _joined(rankings: list[Ranking], count: int) -> Ranking:
    """A text's n-best paths from its sentences', which are independent."""
    if len(rankings) <= 1:
        return rankings[0] if rankings else [(0.0, ())]
    left, right = (
        _joined(half, count)
        for half in (rankings[: len(rankings) // 2], rankings[len(rankings) // 2 :])
    )
    # The pair of ranks (i, j) has (i + 1)(j + 1) - 1 pairs ahead of it.
    pairs = [(a, b) for i, a in enumerate(left) for b in right[: count // (i + 1)]]
    best = heapq.nlargest(count, pairs, key=lambda pair: pair[0][0] + pair[1][0])
    return [(a[0] + b[0], a[1] + b[1]) for a, b in best]
