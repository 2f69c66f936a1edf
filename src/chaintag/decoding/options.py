"""How to decode, and the answer that it gives for a batch."""

from dataclasses import dataclass
from numbers import Integral, Real
from typing import NamedTuple

import numpy as np

from chaintag.decoding import decoders
from chaintag.decoding.notation import Notation
from chaintag.decoding.posterior import ChainPosterior, Posterior
from chaintag.errors import ChaintagError
from chaintag.kernels.chain import Floats, Ints

DECODERS = ("viterbi", "marginal", "f1", "greedy", "beam")
MAX_WIDTH = 1000


class Answer(NamedTuple):
    """Arrays of one shape, with an entry for each token."""

    paths: Ints  # training tags
    confidences: Floats
    factors: Floats  # their product over a span is its probability


@dataclass(frozen=True, kw_only=True)
class Decoding:
    decode: str
    theta: float
    beam_width: int
    nbest: int
    threshold: float
    temperature: float
    knots: tuple[float, ...]
    values: tuple[float, ...]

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
            if not (isinstance(value, kind) and least <= float(value) <= most):
                raise ChaintagError(f"{name} must be from {least} to {most}, not {value!r}")

    def answer(self, posterior: Posterior, notation: Notation) -> Answer:
        paths = self._paths(posterior, notation)
        confidences, factors = posterior.confidences(paths, notation)
        if self.threshold:
            starts, ends = notation.spans(paths)
            doubtful = self.span_confidences(factors, starts) < self.threshold
            # A span that is certain but for rounding, as a forced one is, always stays.
            doubtful &= np.multiply.reduceat(factors.ravel(), starts) < 1 - 1e-5
            for start, end in zip(starts[doubtful], ends[doubtful], strict=True):
                paths.flat[start:end] = 0
            confidences, factors = posterior.confidences(paths, notation)
        return Answer(paths, confidences, factors)

    def span_confidences(self, factors: Floats, starts: Ints) -> Floats:
        """Factors are 1 between spans, so each product may run on to the next start."""
        products = np.multiply.reduceat(factors.ravel(), starts)
        return np.asarray(np.interp(products, self.knots, self.values))

    def _paths(self, posterior: Posterior, notation: Notation) -> Ints:
        if self.decode in ("greedy", "beam") or not isinstance(posterior, ChainPosterior):
            paths = posterior.beam(1 if self.decode == "greedy" else self.beam_width)
        elif self.decode == "marginal":
            return decoders.marginal(posterior, notation)
        elif self.decode == "f1":
            return decoders.f1(posterior, notation, self.theta)
        else:
            paths = posterior.best()
        return notation.repair(paths.clip(0))
