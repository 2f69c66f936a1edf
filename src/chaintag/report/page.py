"""Puts the sections, the style and the script into one file."""

import base64
import hashlib
from importlib.resources import files
from string import Template

from chaintag.report import plots, tables
from chaintag.report.confusion import confusion
from chaintag.report.evaluation import Evaluation
from chaintag.report.listing import listing
from chaintag.report.markup import join, script_data
from chaintag.scoring.scores import counted


def render(evaluation: Evaluation) -> str:
    page, style, script = (
        files("chaintag.report").joinpath(name).read_text("utf-8")
        for name in ("page.html", "page.css", "errors.js")
    )
    return Template(page).substitute(
        style=style,
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        model=join(evaluation.model),
        gold=join(evaluation.gold),
        facts=join(" · ".join(_facts(evaluation))),
        label="type" if evaluation.marks_spans else "tag",
        headline=tables.headline(evaluation),
        scores=tables.by_type(evaluation),
        confusion=confusion(evaluation),
        novelty=tables.by_novelty(evaluation),
        calibration=plots.calibration(evaluation),
        trade_off=plots.trade_off(evaluation),
        learning=plots.learning(evaluation),
        listing=script_data(listing(evaluation)),
    )


def _facts(evaluation: Evaluation) -> list[str]:
    scores = evaluation.scores
    facts = [counted(scores.sentences, "sentence"), counted(scores.tokens, "token")]
    if evaluation.marks_spans:
        facts += [f"scheme {scores.scheme}", f"rule {scores.rule}"]
    facts.append(f"recipe {evaluation.training.recipe}")
    return facts + [f"{name} {value}" for name, value in evaluation.decoding.items()]
