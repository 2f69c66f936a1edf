"""Makes the trained model into the one that is shipped: small, and with no private strings."""

from dataclasses import replace

from chaintag.model import Model
from chaintag.model.compaction import compacted
from chaintag.runtime.recurrent.weights import table_name
from chaintag.training.privacy import without_private_strings

LICENCE = "CC-BY-SA-4.0"
MEGABYTES = 29.5
# The rows that each table keeps. The others were seen too seldom to have learnt much.
_MOST_ROWS = {"word": 120_000, "shape": 4000, "prefix3": 12_000, "suffix4": 30_000}
# `--from en` starts from the stored settings. A user's corpus needs more noise than this one did.
_FOR_FINE_TUNING = {
    "noise_by_word": False,
    "dropout": 0.3,
    "output_dropout": 0.4,
    "character_dropout": 0.15,
    "word_dropout": 0.5,
    "affix_dropout": 0.4,
    "vector_dropout": 0.1,
}


def finished(model: Model) -> Model:
    """The model as it is shipped."""
    model = replace(model, settings=model.settings.changed(_FOR_FINE_TUNING))
    return compacted(without_private_strings(_pruned(model)), MEGABYTES)


def _pruned(model: Model) -> Model:
    """The model without its rarest words, and without the checksums of all that it has seen."""
    vocabularies, weights = dict(model.vocabularies), dict(model.weights)
    for name, rows in _MOST_ROWS.items():
        vocabularies[name] = vocabularies[name][:rows]  # The commonest come first.
        weights[table_name(name)] = weights[table_name(name)][: 1 + rows]
    layers = tuple(replace(layer, seen=()) for layer in model.layers)
    return replace(
        model, vocabularies=vocabularies, weights=weights, layers=layers, licence=LICENCE
    )
