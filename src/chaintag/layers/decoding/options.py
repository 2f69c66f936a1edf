"""How to decode, and the answer that it gives for a batch."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any, NamedTuple, cast

import numpy as np

from chaintag.errors import ChaintagError
from chaintag.kernels.chain import Floats, Ints
from chaintag.layers.decoding import decoders
from chaintag.layers.decoding.chains import Answer, Chains
from chaintag.layers.decoding.forcing import Forced, forced_posterior
from chaintag.layers.decoding.notation import Notation
from chaintag.layers.decoding.posterior import Groups, Posterior
from chaintag.model import Calibration

MAX_WIDTH = 1000

# A sentence's n best paths, the best first: their log probabilities and their tags.
Ranking = list[tuple[float, tuple[str, ...]]]
Rankings = dict[int, Ranking]  # by the sentence's number


@dataclass(frozen=True, kw_only=True)
class Decoding(Calibration):
    """How to decode one level of a layer: the level's calibration, and a user's options."""

    decode: str
    beam_width: int = 8
    nbest: int = 0
    threshold: float = 0.0

    def __post_init__(self) -> None:
        if self.decode not in DECODERS:
            raise ChaintagError(f"unknown decoder {self.decode!r}: use {', '.join(DECODERS)}")
        limits = {
            "theta": (decoders.LEAST_THETA, 0.99),
            "beam_width": (1, MAX_WIDTH),
            "nbest": (0, MAX_WIDTH),
            "threshold": (0, 1),
        }
        for name, (least, most) in limits.items():
            value, kind = getattr(self, name), Integral if most == MAX_WIDTH else Real
            if not (isinstance(value, kind) and least <= cast(float, value) <= most):
                raise ChaintagError(f"{name} must be from {least} to {most}, not {value!r}")

    @property
    def decoder(self) -> "Decoder":
        return DECODERS[self.decode]

    @property
    def is_plain_viterbi(self) -> bool:
        """Whether the answer is just the best path and its confidences."""
        return self.decode == "viterbi" and not (self.nbest or self.threshold)

    @property
    def paths_kept(self) -> int:
        """The most paths that are held for a sentence at once."""
        return max(self.nbest, self.beam_width if self.decode == "beam" else 1)

    def answers(
        self,
        groups: Groups,
        lengths: Ints,
        notation: Notation,
        threads: int,
        forced: Sequence[Forced] | None = None,
    ) -> tuple[Answer, Rankings]:
        """The answer for all the sentences' tokens, end to end, and any n-best paths."""
        is_plain = isinstance(groups, Chains) and self.is_plain_viterbi and not forced
        if is_plain and (best := cast(Chains, groups).best(self.temperature, notation, threads)):
            return best, {}
        firsts, tokens = lengths.cumsum() - lengths, int(lengths.sum())
        answer = Answer(np.zeros(tokens, np.int64), *np.zeros((2, tokens), np.float32))
        rankings: Rankings = {}
        for rows, posterior in groups:
            posterior = posterior.tempered(self.temperature)
            if forced:
                posterior = forced_posterior(posterior, [forced[row] for row in rows], notation)
            mask = posterior.mask
            places = (firsts[rows, None] + np.arange(mask.shape[1]))[mask]
            for whole, part in zip(answer, self.answer(posterior, notation), strict=True):
                whole[places] = part[mask]
            if self.nbest:
                rankings |= zip(
                    rows.tolist(), _ranked(posterior, notation, self.nbest), strict=True
                )
        return answer, rankings

    def answer(self, posterior: Posterior, notation: Notation) -> Answer:
        """Decodes one group of sentences. The arrays are [batch, time]."""
        paths = notation.repair(self.decoder.choose(posterior, notation, self).clip(0))
        confidences, factors = posterior.confidences(paths, notation)
        if self.threshold:
            starts, ends = notation.spans(paths)
            uncertain = self.span_confidences(factors, starts) < self.threshold
            # A span that is certain but for rounding, as a forced one is, always stays.
            uncertain &= np.multiply.reduceat(factors.ravel(), starts) < 1 - 1e-5
            for start, end in zip(starts[uncertain], ends[uncertain], strict=True):
                paths.flat[start:end] = 0
            confidences, factors = posterior.confidences(paths, notation)
        return Answer(paths, confidences, factors)

    def span_confidences(self, factors: Floats, starts: Ints) -> Floats:
        """The calibrated confidences of the spans that begin at `starts`.

        Factors are 1 between spans, so each product may run on to the next start.
        """
        products = np.multiply.reduceat(factors.ravel(), starts, dtype=np.float64)
        return np.asarray(np.interp(products, self.knots, self.values))


class Decoder(NamedTuple):
    """A way to choose each sentence's path. One that needs a chain gets a `ChainPosterior`."""

    choose: Callable[[Any, Notation, Decoding], Ints]
    needs_chain: bool = True
    needs_spans: bool = False


DECODERS = {
    "viterbi": Decoder(lambda posterior, *_: posterior.best()),
    "marginal": Decoder(lambda posterior, notation, _: decoders.marginal(posterior, notation)),
    "f1": Decoder(
        lambda posterior, notation, options: decoders.f1(posterior, notation, options.theta),
        needs_spans=True,
    ),
    "greedy": Decoder(lambda posterior, *_: posterior.beam(1), needs_chain=False),
    "beam": Decoder(
        lambda posterior, _, options: posterior.beam(options.beam_width), needs_chain=False
    ),
}


def _ranked(posterior: Posterior, notation: Notation, count: int) -> list[Ranking]:
    paths, scores = posterior.top_k(count)
    legal = notation.repair(paths.reshape(-1, paths.shape[2]).clip(0))
    written = np.array(notation.written.tags, dtype=object)
    names = written[notation.write(legal)].reshape(paths.shape).tolist()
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
