"""scikit-learn's metrics on sequences of tags. For F1 over spans, use `chaintag.score`."""

from collections.abc import Iterable
from typing import Any

from sklearn import metrics

from chaintag.errors import ChaintagError

Tags = Iterable[Iterable[str]]


def _paired(y_true: Tags, y_pred: Tags) -> list[tuple[list[str], list[str]]]:
    gold, predicted = ([list(tags) for tags in side] for side in (y_true, y_pred))
    if len(gold) != len(predicted):
        raise ChaintagError(f"{len(gold)} sequences are true, but {len(predicted)} are predicted")
    return list(zip(gold, predicted, strict=True))


def _flat(y_true: Tags, y_pred: Tags) -> tuple[list[str], list[str]]:
    pairs = _paired(y_true, y_pred)
    for number, (gold, predicted) in enumerate(pairs):
        if len(gold) != len(predicted):
            cause = f"{len(gold)} true tags, {len(predicted)} predicted"
            raise ChaintagError(f"sequence {number}: {cause}")
    return [t for gold, _ in pairs for t in gold], [t for _, predicted in pairs for t in predicted]


def flat_accuracy_score(y_true: Tags, y_pred: Tags) -> float:
    return float(metrics.accuracy_score(*_flat(y_true, y_pred)))


def flat_precision_score(y_true: Tags, y_pred: Tags, **options: Any) -> Any:
    return metrics.precision_score(*_flat(y_true, y_pred), **options)


def flat_recall_score(y_true: Tags, y_pred: Tags, **options: Any) -> Any:
    return metrics.recall_score(*_flat(y_true, y_pred), **options)


def flat_f1_score(y_true: Tags, y_pred: Tags, **options: Any) -> Any:
    return metrics.f1_score(*_flat(y_true, y_pred), **options)


def flat_fbeta_score(y_true: Tags, y_pred: Tags, beta: float, **options: Any) -> Any:
    return metrics.fbeta_score(*_flat(y_true, y_pred), beta=beta, **options)


def flat_classification_report(
    y_true: Tags, y_pred: Tags, labels: Iterable[str] | None = None, **options: Any
) -> Any:
    return metrics.classification_report(*_flat(y_true, y_pred), labels=labels, **options)


def sequence_accuracy_score(y_true: Tags, y_pred: Tags) -> float:
    """The share of the sequences that are right throughout."""
    pairs = _paired(y_true, y_pred)
    return sum(gold == predicted for gold, predicted in pairs) / max(len(pairs), 1)
