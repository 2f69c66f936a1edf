"""Fits confidences, and the f1 decoder's theta, to the dev set. The best path never changes."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache
from typing import cast

import numpy as np

from chaintag.data.sentence import Sentence
from chaintag.families import open_backend
from chaintag.kernels.chain import Floats
from chaintag.kernels.columns import Column
from chaintag.kernels.network import Float32Array
from chaintag.layers.decoding import decoders
from chaintag.layers.decoding.notation import Bools
from chaintag.layers.decoding.posterior import ChainPosterior
from chaintag.layers.kind import LayerKind, Request
from chaintag.layers.ragged import pad
from chaintag.model import Calibration, Model
from chaintag.runtime.backend import Backend
from chaintag.runtime.batch import annotate
from chaintag.scoring.reliability import calibration_error
from chaintag.training.plan import Plan
from chaintag.training.supervision.labels import gold_path
from chaintag.training.supervision.training_data import in_layer

_TEMPERATURES = 2 ** np.linspace(-2, 3, 26)
_THETAS = (0.5, 0.45, 0.4, 0.35, 0.3, 0.25, 0.2, 0.55, 0.6)  # of equals, the earlier wins
_MOST_TOKENS = 100_000
_RUN = 50  # sentences
# A map is fitted only where a temperature leaves this error, and there is this much to fit it on.
_TOLERATED_ERROR = 0.01
_PER_KNOT = 100

# From a temperature to each prediction's probability, and whether that prediction is right.
Judge = Callable[[float], tuple[Floats, Bools]]


def calibrated(model: Model, plan: Plan) -> Model:
    """The fourth step of a training. A layer with no dev set keeps the calibration that it had."""
    backend, layers = open_backend(model), list(model.layers)
    for number, layer in enumerate(layers):
        dev = _sample(backend, in_layer(plan.dev, layer.name))
        if dev and not plan.data.dev_unmarked.get(layer.name):
            scores = backend.scores(dev, plan.threads).layers[number]
            found = calibrate(backend.layers[number], scores, dev, plan.threads)
            layers[number] = replace(layer, calibrations=found)
        else:
            labels = f"all the labels of {layer.name}" if layer.name else "all the labels"
            plan.job.say(f"no dev set has {labels}, so the confidences are not calibrated anew")
    return replace(model, layers=tuple(layers))


def calibrate(
    kind: LayerKind, scores: Float32Array, dev: Sequence[Sentence], threads: int
) -> tuple[Calibration, ...]:
    """The calibration of each level of a layer, from its scores for sentences with it alone."""
    words = [sentence.tokens for sentence in dev]
    lengths = np.array(list(map(len, words)), np.int64)

    def decoded(temperature: float, levels: int = 1) -> Column:
        decodings = kind.decodings([Calibration(temperature)] * levels)
        return kind.decode(scores, Request(words, lengths, decodings, threads)).column

    if not kind.layer.tagset.marks_spans:
        answers = annotate(kind, scores, words, [Calibration()], threads)
        judged = [
            (kind.is_given(word, gold), tag == gold)
            for s, answer in zip(dev, answers, strict=True)
            for word, gold, tag in zip(s.tokens, s.tags or (), answer.tags, strict=True)
        ]
        is_given, right = np.array(judged).T
        return (_fitted(kind, lambda t: (decoded(t).confidences[is_given], right[is_given])),)

    gold = {
        (first + entity.start, first + entity.end, entity.type)
        for first, sentence in zip((lengths.cumsum() - lengths).tolist(), dev, strict=True)
        for entity in sentence.entities
    }

    def judge_of(level: int) -> Judge:
        outer = len(decoded(1, level).inner) if level else 0

        def judge(temperature: float) -> tuple[Floats, Bools]:
            column = decoded(temperature, level + 1)
            found = _inner(kind, column)[outer:] if level else _outermost(kind, column)
            chances = np.array([entity[3] for entity in found], float)
            return chances, np.array([entity[:3] in gold for entity in found], bool)

        return judge

    first, *inner = (_fitted(kind, judge_of(level)) for level in range(kind.layer.levels))
    if kind.is_exact:
        first = replace(first, theta=_best_theta(kind, scores, dev, first.temperature))
    return first, *inner


def _inner(kind: LayerKind, column: Column) -> Sequence[tuple[int, int, str, float]]:
    types = kind.notation.training.types
    return [(start, end, types[number], chance) for start, end, number, chance in column.inner]


def _outermost(kind: LayerKind, column: Column) -> Sequence[tuple[int, int, str, float]]:
    """The start, end, type and probability of each entity that the tags show."""
    notation = kind.notation
    starts, ends = notation.spans(column.tags)
    types = [notation.training.types[number] for number in notation.kinds[column.tags[starts]]]
    chances = np.multiply.reduceat(np.asarray(column.factors), starts)
    return list(zip(starts.tolist(), ends.tolist(), types, chances.tolist(), strict=True))


def _fitted(kind: LayerKind, judge: Judge) -> Calibration:
    """The best temperature, and for entities a monotone map if that leaves them miscalibrated."""
    judged = cache(judge)

    def loss(temperature: float) -> float:
        chances, right = judged(temperature)
        clipped = chances.astype(float).clip(1e-6, 1 - 1e-6)
        # The prior keeps a small dev set from choosing an extreme.
        prior = 2 * np.log(temperature) ** 2
        return float(prior - np.log(np.where(right, clipped, 1 - clipped)).sum())

    temperature = round(float(min(_TEMPERATURES, key=loss)), 4) if kind.is_exact else 1.0
    chances, right = judged(temperature)
    has_enough = kind.layer.tagset.marks_spans and len(right) >= 5 * _PER_KNOT
    if has_enough and calibration_error(chances, right) > _TOLERATED_ERROR:
        return Calibration(temperature, *_monotone_map(chances, right))
    return Calibration(temperature)


def _sample(backend: Backend, dev: Sequence[Sentence]) -> Sequence[Sentence]:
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


def _best_theta(
    kind: LayerKind, scores: Float32Array, dev: Sequence[Sentence], temperature: float
) -> float:
    """The theta with which the f1 decoder has the best F1."""
    notation, lengths = kind.notation, np.array([len(sentence.tokens) for sentence in dev])
    counts = np.zeros((len(_THETAS), 2))  # right, and predicted plus gold
    for rows, group in kind.posteriors(scores, lengths):
        posterior = cast(ChainPosterior, group.tempered(temperature))
        spans = decoders.likely_spans(posterior, notation, min(_THETAS))
        tags = [tag for row in rows for tag in gold_path(dev[row], notation.training)]
        gold = pad(np.array(tags), lengths[rows]).clip(0).ravel()
        starts, ends = notation.spans(gold)
        truth = set(zip(starts, ends, notation.kinds[gold[starts]], strict=True))
        right = np.array([span in truth for span in zip(*spans[:3], strict=True)], bool)
        for row, theta in zip(counts, _THETAS, strict=True):
            chosen = decoders.best_spans(spans, theta)
            row += (right[chosen].sum(), len(chosen) + len(truth))
    return _THETAS[int(np.argmax(counts[:, 0] / np.maximum(counts[:, 1], 1)))]
