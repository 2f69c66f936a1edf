"""What a model says of itself, as plain data."""

from collections.abc import Sequence
from typing import Any

from chaintag.data.tagset import TagSet
from chaintag.model.model import Epoch, Layer, Model


def dev_metric(tagset: TagSet, layers: Sequence[Layer]) -> str:
    """What a dev score is. That of several layers is the mean of their F1s and accuracies."""
    return "mean" if len(layers) > 1 else "F1" if tagset.marks_spans else "accuracy"


def epoch_scores(number: int, epoch: Epoch) -> dict[str, Any]:
    """An epoch as users see it. They are counted from 1."""
    return {"epoch": number, "loss": epoch.loss, "dev_score": epoch.dev, "seconds": epoch.seconds}


def model_info(bundle: Model) -> dict[str, Any]:
    """`Tagger.info`. A model that another library trained has no epochs."""
    training = bundle.training
    return {
        "recipe": training.recipe,
        "layers": [layer.name for layer in bundle.layers],
        "layer_dev_scores": {layer.name: layer.dev for layer in bundle.layers},
        "dev_metric": dev_metric(bundle.tagset, bundle.layers).lower(),
        "dev_score": training.epochs[training.best - 1].dev if training.epochs else None,
        "best_epoch": training.best or None,
        "epochs": [epoch_scores(*pair) for pair in enumerate(training.epochs, 1)],
        "licence": bundle.licence,
    }
