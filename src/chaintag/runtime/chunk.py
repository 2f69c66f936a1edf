"""Some inputs that are tagged together, from their posteriors to their records."""

import heapq
import math
from collections import deque
from collections.abc import Iterable, Sequence
from itertools import accumulate, repeat
from operator import itemgetter
from typing import TYPE_CHECKING, TypeVar

import numpy as np

from chaintag.data import Entity, Tagged, Tokenizer
from chaintag.data.sentence import NBestPath
from chaintag.decoding.forcing import Forced, forcing_scores
from chaintag.decoding.notation import Notation
from chaintag.decoding.options import Answer, Decoding
from chaintag.decoding.posterior import Posterior
from chaintag.errors import ChaintagError
from chaintag.kernels.chain import Ints
from chaintag.runtime.backend import Groups, Surroundings
from chaintag.runtime.tokenized_input import TokenizedInput

if TYPE_CHECKING:
    from chaintag.runtime.entity_rules import EntityRules

# Log probabilities and tags, the best first.
Ranking = list[tuple[float, tuple[str, ...]]]
T = TypeVar("T")


class Chunk:
    """Inputs that a backend scores in one call, and how they are to be decoded."""

    def __init__(
        self,
        inputs: Sequence[TokenizedInput],
        notation: Notation,
        decoding: Decoding,
        tokenizer: Tokenizer,
        rules: "EntityRules | None",
    ) -> None:
        self.inputs, self.notation, self.decoding = inputs, notation, decoding
        self.rules = rules
        # The words that the model sees. The records get the inputs' own tokens.
        self.sentences = [
            tokenizer.normalise(item.tokens[first:end])
            for item in inputs
            for first, end in item.sentences
        ]
        owners = [item for item in inputs for _ in item.sentences]
        self.around = Surroundings(
            [item.columns for item in owners], [item.document for item in owners]
        )
        self.names = np.array(notation.written.tags, dtype=object)

    def records(self, groups: Groups) -> list[Tagged]:
        """A record for each input. Each is a slice of arrays over all the tokens, end to end."""
        bounds = np.cumsum([0, *map(len, self.sentences)])
        size = bounds[-1]
        answer = Answer(np.zeros(size, np.int64), np.zeros(size), np.ones(size))
        written = np.zeros(size, np.int64)
        rankings: dict[int, Ranking] = {}
        forced = self._forced()
        for rows, posterior in groups:
            posterior = posterior.tempered(self.decoding.temperature)
            if forced:
                posterior = self._force(posterior, rows, forced)
            mask = posterior.mask
            places = (bounds[rows, None] + np.arange(mask.shape[1]))[mask]
            group = self.decoding.answer(posterior, self.notation)
            for whole, part in zip(answer, group, strict=True):
                whole[places] = part[mask]
            written[places] = self.notation.write(group.paths)[mask]
            if self.decoding.nbest:
                rankings |= zip(rows.tolist(), self._rank(posterior), strict=True)
        tags, confidences = tuple(self.names[written].tolist()), tuple(answer.confidences.tolist())
        tokens, sentences, texts, offsets, *_ = zip(*self.inputs, strict=True)
        edges = [0, *accumulate(map(len, tokens))]
        entities, counts = self._entities(answer, edges)
        slices = list(map(slice, edges, edges[1:]))
        records = _build(
            Tagged,
            len(tokens),
            tokens=tokens,
            tags=map(tags.__getitem__, slices),
            confidences=map(confidences.__getitem__, slices),
            entities=map(entities.__getitem__, map(slice, counts, counts[1:])),
            text=texts,
            offsets=[None if pairs is None else tuple(pairs) for pairs in offsets],
            sentences=[
                None if t is None else tuple(pairs)
                for pairs, t in zip(sentences, texts, strict=True)
            ],
            nbest=self._nbest(rankings),
        )
        return list(map(self.rules.apply, records, self.inputs)) if self.rules else records

    def _entities(self, answer: Answer, edges: list[int]) -> tuple[tuple[Entity, ...], list[int]]:
        """All the entities, and how many come before each of the edges."""
        starts, ends = self.notation.spans(answer.paths)
        owners = np.searchsorted(edges, starts, side="right") - 1
        firsts = np.array(edges)[owners]
        local_starts, local_ends = (starts - firsts).tolist(), (ends - firsts).tolist()
        inputs = map(self.inputs.__getitem__, owners.tolist())
        found = list(map(TokenizedInput.text_of, inputs, local_starts, local_ends))
        kinds = self.notation.kinds[answer.paths[starts]].tolist()
        entities = _build(
            Entity,
            len(found),
            type=map(self.notation.training.types.__getitem__, kinds),
            text=map(itemgetter(0), found),
            start=local_starts,
            end=local_ends,
            confidence=self.decoding.span_confidences(answer.factors, starts).tolist(),
            start_char=map(itemgetter(1), found),
            end_char=map(itemgetter(2), found),
        )
        return tuple(entities), np.searchsorted(starts, edges).tolist()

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
        names = self.names[self.notation.write(legal)].reshape(paths.shape).tolist()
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

    def _nbest(self, rankings: dict[int, Ranking]) -> list[tuple[NBestPath, ...] | None]:
        if not self.decoding.nbest:
            return [None] * len(self.inputs)
        ranked = (rankings.get(number, [(0.0, ())]) for number in range(len(self.sentences)))
        best = [
            _joined([next(ranked) for _ in item.sentences], self.decoding.nbest)
            for item in self.inputs
        ]
        return [tuple(NBestPath(tags, min(math.exp(s), 1.0)) for s, tags in each) for each in best]


def _build(kind: type[T], count: int, **fields: Iterable[object]) -> list[T]:
    """Frozen records, filled a field at a time. Their own constructors take three times as long."""
    records = list(map(object.__new__, repeat(kind, count)))
    for name, values in fields.items():
        deque(map(getattr(kind, name).__set__, records, values), 0)
    return records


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
