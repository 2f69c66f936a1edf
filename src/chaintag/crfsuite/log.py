"""What a training reports, as numbers and as text, with the scores of held-out sequences."""

from dataclasses import dataclass, field
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np

from chaintag.data.tagset import TagSet
from chaintag.errors import printable
from chaintag.features.dicts.fitting import TrainingSet
from chaintag.features.weights import LinearWeights
from chaintag.layers.decoding.notation import Rules
from chaintag.layers.ragged import Ragged

# Programs search CRFsuite's log for these words.
_LINES = {
    "loss": "Loss: {:f}",
    "feature_norm": "Feature norm: {:f}",
    "error_norm": "Error norm: {:f}",
    "active_features": "Active features: {}",
    "linesearch_trials": "Line search trials: {}",
    "linesearch_step": "Line search step: {:f}",
    "time": "Seconds required for this iteration: {:.3f}",
}


@dataclass
class TrainerLog:
    """A training so far. It has the fields of python-crfsuite's `Trainer.logparser`."""

    iterations: list[dict[str, Any]] = field(default_factory=list)
    log: list[str] = field(default_factory=list)  # every line
    featgen_num_features: int | None = None
    featgen_seconds: float | None = None
    training_seconds: float | None = None
    storing_seconds: float | None = None

    @property
    def last_iteration(self) -> dict[str, Any] | None:
        return self.iterations[-1] if self.iterations else None


def iteration_text(info: dict[str, Any]) -> str:
    lines = [f"***** Iteration #{info['num']} *****"]
    lines += [line.format(info[key]) for key, line in _LINES.items() if key in info]
    if info["scores"]:
        lines.append("Performance by label (#match, #model, #ref) (precision, recall, F1):")
        for label, score in info["scores"].items():
            shares = ", ".join("******" if x is None else f"{x:.4f}" for x in score[3:])
            lines.append(f"    {printable(label)}: {score[:3]} ({shares})")
        averages = ", ".join(f"{info[f'avg_{name}']:f}" for name in ("precision", "recall", "f1"))
        lines.append(f"Macro-average precision, recall, F1: ({averages})")
        lines.append(f"Item accuracy: {info['item_accuracy_float']:.4f}")
        lines.append(f"Instance accuracy: {info['instance_accuracy_float']:.4f}")
    return "\n".join(lines) + "\n\n"


class LabelScore(NamedTuple):
    """Counts of a label's right, predicted and gold tokens. With no gold, the scores are None."""

    match: int
    model: int
    ref: int
    precision: float | None
    recall: float | None
    f1: float | None


class Holdout:
    """The held-out sequences, with attributes and labels numbered as in the training set."""

    def __init__(self, data: TrainingSet) -> None:
        tagset = TagSet(data.classes, "plain")
        self._features, self._labels, self._rules = data.features, data.classes, Rules.of(tagset)
        gold = np.array([tagset.index[tag] for row in data.tags for tag in row])
        self._gold = Ragged(gold, data.features.lengths)

    def scores(self, weights: LinearWeights, threads: int) -> dict[str, Any]:
        """The scores of these weights, by python-crfsuite's names. Averages cover all labels."""
        gold, lengths, labels = self._gold.values, self._gold.lengths, self._labels
        predicted, whole = np.empty_like(gold), int((lengths == 0).sum())
        for rows, posterior in weights.posteriors(self._features, self._rules, threads):
            paths = posterior.best()
            predicted[self._gold.places(rows)] = paths[posterior.mask]
            whole += int(((paths == self._gold.padded(rows)) | ~posterior.mask).all(1).sum())
        right = gold[gold == predicted]
        counts = (np.bincount(x, minlength=len(labels)).tolist() for x in (right, predicted, gold))
        scores = dict(zip(labels, map(_label_score, *counts), strict=True))
        found: dict[str, Any] = {"scores": scores}
        for name in "precision", "recall", "f1":
            found[f"avg_{name}"] = sum(getattr(s, name) or 0 for s in scores.values()) / len(labels)
        shares = {
            "item": Fraction(len(right), len(gold)),
            "instance": Fraction(whole, len(lengths)),
        }
        for name, share in shares.items():
            found |= {f"{name}_accuracy": share, f"{name}_accuracy_float": float(share)}
        return found


def _label_score(match: int, model: int, ref: int) -> LabelScore:
    if not ref:
        return LabelScore(match, model, ref, None, None, None)
    return LabelScore(
        match, model, ref, match / max(model, 1), match / ref, 2 * match / (model + ref)
    )
