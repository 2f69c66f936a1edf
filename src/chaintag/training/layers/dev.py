"""The layers on the dev set: their scores, and their calibration."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from statistics import fmean
from typing import cast

import numpy as np

from chaintag.data.annotation import Annotation, levels_of
from chaintag.data.sentence import Sentence
from chaintag.data.tagged import Tagged
from chaintag.data.tagset import Span
from chaintag.families import open_backend
from chaintag.kernels.chain import Floats
from chaintag.model import Calibration, Layer, Model
from chaintag.runtime.backend import Backend, Surroundings, document_of
from chaintag.runtime.layers.decoder import Request
from chaintag.runtime.layers.head import LayerScores
from chaintag.runtime.tagger import Tagger
from chaintag.runtime.tokenized_input import TokenizedInput
from chaintag.training.calibration import calibrate, fit_confidences, sample_for
from chaintag.training.layers.lemmas import is_given
from chaintag.training.plan import Plan


def answer_in(record: Tagged, name: str) -> Annotation:
    """A record's answer in a layer. A model with one layer does not name it."""
    if record.layers:
        return record.layers[name]
    return Annotation(record.tags, record.confidences, record.entities)


def dev_scores(plan: Plan, bundle: Model, backend: Backend) -> dict[str, float]:
    """The F1, or else the accuracy, of each layer that the dev set has."""
    records, scores = Tagger(bundle, backend, plan.threads).tag(plan.dev), {}
    for layer in plan.layers:
        data = plan.data.of_layer(layer, dev_only=True)
        pairs = zip(plan.dev, records, strict=True)
        answers = [
            answer_in(record, layer.name) for s, record in pairs if layer.name in (s.layers or ())
        ]
        if not answers:
            continue
        if layer.tagset.marks_spans:
            scores[layer.name] = _f1(data.dev, answers, data.dev_unmarked)
        else:
            scores[layer.name] = float(_judged_tags(layer, data.dev, answers)[0][:, 1].mean())
    return scores


def mean_dev_score(plan: Plan, bundle: Model) -> float:
    """The score by which the best epoch is chosen."""
    return fmean(dev_scores(plan, bundle, open_backend(bundle)).values())


def with_calibrated_layers(bundle: Model, plan: Plan) -> Model:
    """The model with each layer's calibration and dev score. One with no dev set keeps its own."""
    backend, layers = open_backend(bundle), list(bundle.layers)
    scores = dev_scores(plan, bundle, backend) if plan.dev else {}
    if len(scores) > 1:
        each = (f"{name} {100 * score:.2f}" for name, score in scores.items())
        plan.job.say(f"dev scores: {', '.join(each)}")
    for number, layer in enumerate(layers):
        data = plan.data.of_layer(layer, dev_only=True)
        if data.dev and not data.dev_unmarked:
            calibrations = _calibrations(backend, number, data.dev, plan.threads)
            layer = replace(layer, calibrations=calibrations)
        layers[number] = replace(layer, dev=scores.get(layer.name))
    return bundle.with_layers(tuple(layers))


def _calibrations(
    backend: Backend, number: int, dev: Sequence[Sentence], threads: int
) -> tuple[Calibration, ...]:
    """The calibration of each level of a layer."""
    dev = sample_for(backend, dev)
    words = [sentence.tokens for sentence in dev]
    around = Surroundings(documents=list(map(document_of, dev)))
    scores = cast(LayerScores, backend.prepare(words, around)(threads))
    inputs = [TokenizedInput(tokens, ((0, len(tokens)),)) for tokens in words]
    decoder = scores.decoders[number]
    layer, marks_spans = decoder.layer, decoder.layer.tagset.marks_spans

    @cache
    def judged(temperature: float) -> list[Floats]:
        calibrations = [Calibration(temperature)] * layer.levels
        request = Request(inputs, words, scores.lengths, calibrations, threads)
        answers = decoder.decode(scores.scores[number], request)()
        return (_judged_entities if marks_spans else _judged_tags)(layer, dev, answers)

    def fitted(level: int) -> Calibration:
        if number == level == 0 and marks_spans:  # The f1 decoder needs its theta too.
            return calibrate(backend, layer.tagset, dev, threads)
        right = judged(1.0)[level][:, 1] > 0
        return fit_confidences(
            lambda t: _chances(judged(t)[level], len(right)), right, spans=marks_spans
        )

    return tuple(map(fitted, range(layer.levels)))


def _chances(judged: Floats, count: int) -> Floats:
    """The first column. Rounding can break a tie between paths anew, and so change its length."""
    return np.resize(judged[:, 0], count)


def _judged_tags(
    layer: Layer, dev: Sequence[Sentence], answers: Sequence[Annotation]
) -> list[Floats]:
    """For the one level, [tokens, 2]: each tag's confidence, and whether it is right."""
    rows = [
        (confidence, tag == gold)
        for sentence, answer in zip(dev, answers, strict=True)
        for word, gold, tag, confidence in zip(
            sentence.tokens, sentence.tags or (), *answer[:2], strict=True
        )
        if layer.kind != "lemmas" or is_given(word, gold)
    ]
    return [np.array(rows or [(0.0, False)], float)]


def _judged_entities(
    layer: Layer, dev: Sequence[Sentence], answers: Sequence[Annotation]
) -> list[Floats]:
    """For each level, [entities, 2]: their confidences, and whether gold has them at any level."""
    rows: list[list[tuple[float | None, bool]]] = [[] for _ in range(layer.levels)]
    for sentence, answer in zip(dev, answers, strict=True):
        gold = _spans(sentence)
        found = {(e.start, e.end, e.type): e.confidence for e in answer.entities or ()}
        for level, spans in zip(rows, levels_of(found), strict=False):
            level += [(found[span], span in gold) for span in spans]
    return [np.array(level, float).reshape(-1, 2) for level in rows]


def _f1(dev: Sequence[Sentence], answers: Sequence[Annotation], unmarked: frozenset[str]) -> float:
    right = total = 0
    for sentence, answer in zip(dev, answers, strict=True):
        gold, found = _spans(sentence), {span for span in _spans(answer) if span[2] not in unmarked}
        right, total = right + len(gold & found), total + len(gold) + len(found)
    return 2 * right / max(total, 1)


def _spans(record: Sentence | Annotation) -> set[Span]:
    return {(entity.start, entity.end, entity.type) for entity in record.entities or ()}
