"""What a model says of itself, as plain data."""

from typing import Any

from chaintag.bundle.bundle import Bundle, Epoch


def epoch_scores(number: int, epoch: Epoch) -> dict[str, Any]:
    """An epoch as users see it. They are counted from 1."""
    return {"epoch": number, "loss": epoch.loss, "dev_score": epoch.dev, "seconds": epoch.seconds}


def model_info(bundle: Bundle) -> dict[str, Any]:
    """`Tagger.info`. A model that another library trained has no epochs."""
    training = bundle.training
    return {
        "recipe": training.recipe,
        "layers": [layer.name for layer in getattr(bundle, "layers", ())],
        "dev_metric": "f1" if bundle.tagset.marks_spans else "accuracy",
        "dev_score": training.epochs[training.best - 1].dev if training.epochs else None,
        "best_epoch": training.best or None,
        "epochs": [epoch_scores(*pair) for pair in enumerate(training.epochs, 1)],
        "licence": bundle.licence,
    }
