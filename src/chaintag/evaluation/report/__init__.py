"""The page that `chaintag evaluate --report` writes: sections, style and script in one file."""

import base64
import hashlib
from collections.abc import Mapping
from importlib.resources import files
from string import Template
from typing import Any

from chaintag.data.annotation import UNNAMED
from chaintag.evaluation.analysis import Evaluation
from chaintag.evaluation.report import plots, tables
from chaintag.evaluation.report.confusion import commonest_confusions, confusion
from chaintag.evaluation.report.listing import listing
from chaintag.evaluation.report.markup import Markup, element, join, script_data
from chaintag.model import Training
from chaintag.scoring.scores import counted

_SECTIONS = {
    "scores": "Scores",
    "confusion": "Confusion",
    "novelty": "Seen and unseen",
    "calibration": "Confidence",
}


def render(
    layers: Mapping[str, Evaluation],
    *,
    model: str,
    gold: str,
    decoding: Mapping[str, Any],
    training: Training,
) -> str:
    """The page. `decoding` has the options asked for."""
    first, script = next(iter(layers.values())), _file("errors.js")
    threshold = float(decoding.get("threshold", 0))
    measure: str | None
    if UNNAMED in layers:  # It has no table of layers, and no heading of its own.
        headline, sections = _headline(first, 0), _sections(first, 0, "h2", threshold)
        links, measure = _SECTIONS, "dev F1" if first.marks_spans else "dev accuracy"
    else:
        headline, measure = tables.by_layer(layers), None
        links = {f"layer-{number}": name for number, name in enumerate(layers, 1)}
        sections = join(*(_article(n, *pair, threshold) for n, pair in enumerate(layers.items())))
    facts = [*_facts(first), f"recipe {training.recipe}"]
    facts += [f"{name} {value}" for name, value in decoding.items()]
    return Template(_file("page.html")).substitute(
        style=_file("page.css"),
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        model=join(model),
        gold=join(gold),
        facts=join(" · ".join(facts)),
        headline=headline,
        links=join(*(element("a", text, href=f"#{target}") for target, text in links.items())),
        sections=sections,
        learning=plots.learning(training, measure),
        listing=script_data([listing(name, layer) for name, layer in layers.items()]),
    )


def _article(number: int, name: str, layer: Evaluation, threshold: float) -> Markup:
    title, sections = element("h2", element("bdi", name)), _sections(layer, number, "h3", threshold)
    return element("article", title, _headline(layer, number), sections, id=f"layer-{number + 1}")


def _headline(layer: Evaluation, number: int) -> Markup:
    return element("dl", tables.headline(layer), id=f"headline{_suffix(number)}")


def _sections(layer: Evaluation, number: int, heading: str, threshold: float) -> Markup:
    has_rows, has_matrix = layer.unit != "lemma", layer.unit in ("type", "tag")
    html = Template(_file("layer.html")).substitute(
        suffix=_suffix(number),
        heading=heading,
        unit=layer.unit,
        no_scores="" if has_rows else " hidden",
        scores=join(tables.by_type(layer), tables.by_level(layer)) if has_rows else "",
        confusion_title="Confusion matrix" if has_matrix else "Commonest confusions",
        confusion=(confusion if has_matrix else commonest_confusions)(layer, number),
        novelty=tables.by_novelty(layer),
        calibration=plots.calibration(layer),
        trade_off=plots.trade_off(layer, threshold),
    )
    return Markup(html)


def _suffix(number: int) -> str:
    """What keeps the ids of a later layer's sections apart from the first's."""
    return f"-{number + 1}" if number else ""


def _facts(layer: Evaluation) -> list[str]:
    scores = layer.scores
    facts = [counted(scores.sentences, "sentence"), counted(scores.tokens, "token")]
    return facts + ([f"scheme {scores.scheme}", f"rule {scores.rule}"] if layer.marks_spans else [])


def _file(name: str) -> str:
    return files("chaintag.evaluation.report").joinpath(name).read_text("utf-8")
