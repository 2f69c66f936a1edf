"""Precision, recall, F1 and accuracy, overall and by type, and the kinds of error."""

from collections.abc import Collection, Mapping
from dataclasses import asdict, dataclass, field, fields, replace
from statistics import fmean
from typing import Any

import numpy as np

from chaintag.data.annotation import UNNAMED
from chaintag.scoring.layer_matching import match_layers
from chaintag.scoring.matching import Labelled, Matching
from chaintag.scoring.mistakes import kinds_of_mistake
from chaintag.scoring.morphology import conll18_measures


@dataclass(frozen=True)
class TypeScores:
    """One type's scores. `support` counts its gold units, and `correct` the right predictions."""

    precision: float
    recall: float
    f1: float
    support: int
    predicted: int
    correct: int

    @classmethod
    def of(cls, support: int, predicted: int, correct: int) -> "TypeScores":
        precision, recall = correct / max(predicted, 1), correct / max(support, 1)
        f1 = 2 * correct / max(support + predicted, 1)
        return cls(precision, recall, f1, support, predicted, correct)

    @classmethod
    def total(cls, rows: Collection["TypeScores"]) -> "TypeScores":
        """The micro average."""
        support, predicted = sum(r.support for r in rows), sum(r.predicted for r in rows)
        return cls.of(support, predicted, sum(r.correct for r in rows))

    def percentages(self) -> tuple[float, float, float]:
        """Precision, recall and F1 in percent, by conlleval's arithmetic, to round as it does."""
        precision = 100 * self.correct / max(self.predicted, 1)
        recall = 100 * self.correct / max(self.support, 1)
        f1 = 2 * precision * recall / (precision + recall) if self.correct else 0
        return precision, recall, f1


@dataclass(frozen=True)
class Average:
    precision: float
    recall: float
    f1: float

    @classmethod
    def of(cls, rows: Collection[TypeScores]) -> "Average":
        columns = zip(*[(r.precision, r.recall, r.f1) for r in rows] or [(0, 0, 0)], strict=True)
        return cls(*map(fmean, columns))


@dataclass(frozen=True)
class Errors:
    """Counts of errors by kind. Each gold span that was not found is of one of the first three."""

    wrong_type: int
    wrong_boundary: int
    missed: int
    spurious: int


@dataclass(frozen=True)
class Scores:
    """The scores, from 0 to 1. `precision`, `recall` and `f1` are micro averages over spans.

    For plain tags they are None and `types` is empty; `tags` has a row for each tag instead.
    `macro` is the unweighted mean of the rows. The fields from `layers` on are None, and left out
    of the JSON, where they do not apply. With several layers, `conll18` has the measures of them
    all, and the other fields are the first layer's.
    """

    sentences: int
    tokens: int
    rule: str
    accuracy: float
    precision: float | None
    recall: float | None
    f1: float | None
    types: Mapping[str, TypeScores]
    tags: Mapping[str, TypeScores]
    macro: Average
    errors: Errors | None
    scheme: str
    predicted_scheme: str
    layers: Mapping[str, "Scores"] | None = field(default=None, repr=False)
    levels: tuple["Scores", ...] | None = field(default=None, repr=False)
    features: Mapping[str, TypeScores] | None = field(default=None, repr=False)
    conll18: Mapping[str, float] | None = field(default=None, repr=False)

    def as_json(self) -> dict[str, Any]:
        optional = {f.name for f in fields(self) if f.default is None}
        own = asdict(replace(self, layers=None, levels=None))
        result = {k: value for k, value in own.items() if value is not None or k not in optional}
        if self.levels is not None:
            result["levels"] = [level.as_json() for level in self.levels]
        if self.layers is not None:
            result["layers"] = {name: layer.as_json() for name, layer in self.layers.items()}
        return result


def score(
    gold: Labelled,
    predicted: Labelled,
    *,
    rule: str = "conlleval",
    scheme: str | None = None,
    predicted_scheme: str | None = None,
) -> Scores:
    """Scores one list of tags for each sentence, or records that have `.tags`.

    The rule "conlleval" finds spans in any sequence of tags, and "strict" counts only well-formed
    spans. Each side's scheme is detected, unless `scheme` names one for both, or
    `predicted_scheme` that of the predictions alone. Gold that was read with several layers, or
    with nested entities, is scored so.
    """
    return scores_of_layers(dict(match_layers(gold, predicted, rule, scheme, predicted_scheme)))


def scores_of_layers(layers: Mapping[str, Matching]) -> Scores:
    """The first layer's scores, with those of every layer that has a name."""
    named = {}
    for name, matching in layers.items():
        scores = scores_of(matching)
        if name == UNNAMED:
            return scores
        # A row for each lemma would be a dictionary of the language.
        named[name] = replace(scores, tags={}) if matching.holds_lemmas else scores
    first = next(iter(named.values()))
    return replace(first, layers=named, conll18=conll18_measures(layers) or None)


def scores_of(matching: Matching) -> Scores:
    rows = _rows(matching)
    micro = TypeScores.total(rows.values())
    spans = matching.gold_scheme != "plain"
    return Scores(
        sentences=len(matching.array.bounds) - 1,
        tokens=len(matching.same_tag),
        rule=matching.rule,
        accuracy=int(matching.same_tag.sum()) / max(len(matching.same_tag), 1),
        precision=micro.precision if spans else None,
        recall=micro.recall if spans else None,
        f1=micro.f1 if spans else None,
        types=rows if spans else {},
        tags={} if spans else rows,
        macro=Average.of(rows.values()),
        errors=_errors(matching) if spans else None,
        scheme=matching.gold_scheme,
        predicted_scheme=matching.predicted_scheme,
        levels=tuple(map(scores_of, matching.levels)) or None,
        features=None if matching.features is None else _rows(matching.features),
        conll18=conll18_measures({UNNAMED: matching}) or None,
    )


def _rows(matching: Matching) -> dict[str, TypeScores]:
    counted = (matching.gold.types, matching.predicted.types, matching.gold.types[matching.correct])
    counts = np.array([np.bincount(types, minlength=len(matching.types)) for types in counted])
    return {
        name: TypeScores.of(*column)
        for name, column in zip(matching.types, counts.T.tolist(), strict=True)
        if any(column)
    }


def _errors(matching: Matching) -> Errors:
    return Errors(**{kind: int(mask.sum()) for kind, mask in kinds_of_mistake(matching).items()})


def counted(number: int, noun: str) -> str:
    """A count in words, such as "1 sentence" or "1,200 sentences"."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
