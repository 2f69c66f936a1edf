"""Fits confidences, and the f1 decoder's theta, to the dev set. The best path never changes."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import cast

import numpy as np

from chaintag.data.sentence import Sentence
from chaintag.data.tagset import TagSet
from chaintag.families import open_backend
from chaintag.kernels.chain import Floats, Ints
from chaintag.layers.decoding import decoders
from chaintag.layers.decoding.notation import Bools, Notation
from chaintag.layers.decoding.posterior import ChainPosterior, Posterior
from chaintag.layers.ragged import pad
from chaintag.model import Calibration, Model
from chaintag.runtime.backend import Backend
from chaintag.scoring.reliability import calibration_error
from chaintag.training.plan import Plan
from chaintag.training.targets.labels import gold_path

_TEMPERATURES = 2 ** np.linspace(-2, 3, 26)
_THETAS = (0.5, 0.45, 0.4, 0.35, 0.3, 0.25, 0.2, 0.55, 0.6)  # of equals, the earlier wins
_MOST_TOKENS = 100_000
_RUN = 50  # sentences
# A map is fitted only where a temperature leaves this error, and there is this much to fit it on.
_TOLERATED_ERROR = 0.01
_PER_KNOT = 100


class _Group:
    """Some dev sentences, their gold paths and the model's."""

    def __init__(self, posterior: Posterior, gold: Ints, notation: Notation) -> None:
        self.posterior, self.gold, self.notation = posterior, gold, notation
        self.paths = notation.repair(posterior.best().clip(0))
        self.starts, ends = notation.spans(self.paths)
        wrong = np.concatenate([[0], np.cumsum(self.paths != gold)])
        self.right: Bools = wrong[ends] == wrong[self.starts]
        if not notation.marks_spans:
            self.right = (self.paths == gold)[posterior.mask]

    def chances(self, temperature: float) -> Floats:
        """The probability of each predicted entity, or of each tag where there are no spans."""
        tokens, factors = self.posterior.tempered(temperature).confidences(
            self.paths, self.notation
        )
        if self.notation.marks_spans:
            return np.asarray(np.multiply.reduceat(factors.ravel(), self.starts))
        return tokens[self.posterior.mask]


def calibrated(bundle: Model, plan: Plan) -> Model:
    """The fourth step of a training: the model with its calibration."""
    if plan.dev and not plan.data.dev_unmarked:
        found = calibrate(open_backend(bundle), plan.tagset, plan.dev, plan.threads)
        return replace(bundle, calibration=found)
    plan.job.say("no dev set marks every type, so the confidences are not calibrated anew")
    source = plan.job.extended_model
    return replace(bundle, calibration=source.calibration) if source else bundle


def calibrate(
    backend: Backend, tagset: TagSet, dev: Sequence[Sentence], threads: int
) -> Calibration:
    """Fits a temperature, then if need be a monotone map, and then theta."""
    notation = Notation(tagset)
    dev = sample_for(backend, dev)
    groups = []
    for rows, posterior in backend.posteriors(dev, threads):
        gold = [tag for row in rows for tag in gold_path(dev[row], notation.training)]
        groups.append(_Group(posterior, pad(np.array(gold), posterior.mask.sum(1)), notation))
    right = np.concatenate([group.right for group in groups])

    def chances(temperature: float) -> Floats:
        return np.concatenate([group.chances(temperature) for group in groups]).astype(float)

    result = fit_confidences(chances, right, spans=notation.marks_spans, exact=backend.is_exact)
    if not (notation.marks_spans and backend.is_exact):
        return result
    return replace(result, theta=_best_theta(groups, result.temperature))


def fit_confidences(
    chances: Callable[[float], Floats], right: Bools, *, spans: bool, exact: bool = True
) -> Calibration:
    """The temperature, and for spans any map, with which the `chances` fit `right` best."""

    def loss(temperature: float) -> float:
        clipped = chances(temperature).clip(1e-6, 1 - 1e-6)
        # The prior keeps a small dev set from choosing an extreme.
        return float(
            2 * np.log(temperature) ** 2 - np.log(np.where(right, clipped, 1 - clipped)).sum()
        )

    result = Calibration(
        temperature=round(float(min(_TEMPERATURES, key=loss)), 4) if exact else 1.0
    )
    if not spans:
        return result
    tempered = chances(result.temperature)
    if len(right) >= 5 * _PER_KNOT and calibration_error(tempered, right) > _TOLERATED_ERROR:
        knots, values = _monotone_map(tempered, right)
        result = replace(result, knots=knots, values=values)
    return result


def sample_for(backend: Backend, dev: Sequence[Sentence]) -> Sequence[Sentence]:
    """Enough of a dev set to calibrate on. A model that reads documents gets runs of sentences."""
    most = min(_MOST_TOKENS, 300 * _MOST_TOKENS // backend.scores_per_token)
    step = 1 + sum(len(sentence.tokens) for sentence in dev) // most
    run = max(min(_RUN, len(dev) // step), 1) if backend.reads_documents else 1
    return [sentence for place, sentence in enumerate(dev) if place // run % step == 0]


def _monotone_map(chances: Floats, right: Bools) -> tuple[tuple[float, ...], tuple[float, ...]]:
    """Isotonic regression on bins of equal count, joined by straight lines."""
    pools: list[Floats] = []  # count, sum of chances, sum of right
    for rows in np.array_split(np.argsort(chances), min(len(right) // _PER_KNOT, 30)):
        pool = np.array([len(rows), chances[rows].sum(), right[rows].sum()])
        while pools and (pools[-1][1:] / pools[-1][0] >= pool[1:] / pool[0]).any():
            pool += pools.pop()
        pools.append(pool)
    counts, sums, hits = np.array(pools).T
    return (0.0, *(sums / counts).tolist(), 1.0), (0.0, *(hits / counts).tolist(), 1.0)


def _best_theta(groups: list[_Group], temperature: float) -> float:
    """The theta with which the f1 decoder has the best F1."""
    counts = np.zeros((len(_THETAS), 2))  # right, and predicted plus gold
    for group in groups:
        posterior = cast(ChainPosterior, group.posterior.tempered(temperature))
        notation = group.notation
        spans = decoders.likely_spans(posterior, notation, min(_THETAS))
        gold = group.gold.clip(0).ravel()
        starts, ends = notation.spans(gold)
        truth = set(zip(starts, ends, notation.kinds[gold[starts]], strict=True))
        right = np.array([span in truth for span in zip(*spans[:3], strict=True)], bool)
        for row, theta in zip(counts, _THETAS, strict=True):
            chosen = decoders.best_spans(spans, theta)
            row += (right[chosen].sum(), len(chosen) + len(truth))
    return _THETAS[int(np.argmax(counts[:, 0] / np.maximum(counts[:, 1], 1)))]
