"""What a training reports, as numbers and as text."""

from dataclasses import dataclass, field
from typing import Any

from chaintag.errors import printable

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
class TrainingLog:
    """A training so far. It has the fields of python-crfsuite's `Trainer.logparser`."""

    iterations: list[dict[str, Any]] = field(default_factory=list)
    log: list[str] = field(default_factory=list)  # every message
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
