"""Records and models that tests make by hand."""

from dataclasses import replace

from chaintag.data.annotation import UNNAMED, Annotation
from chaintag.data.tagged import Tagged


def flat_record(tokens, tags, confidences, entities, *places):
    """The record of a model with one layer. `places` are the text, offsets and sentences."""
    return Tagged(tokens, {UNNAMED: Annotation(tags, confidences, entities)}, *places)


def with_first_layer(model, **changes):
    return replace(model, layers=(replace(model.layers[0], **changes), *model.layers[1:]))
