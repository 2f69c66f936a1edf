"""Tags labelled data with a model, and scores the result."""

from collections.abc import Mapping, Sequence
from typing import Unpack

from chaintag.errors import ChaintagError
from chaintag.evaluation.gold import read_gold
from chaintag.evaluation.predictions import evaluate_layers
from chaintag.runtime.tagger import Options, Tagger
from chaintag.scoring.scores import Scores, scores_of_layers
from chaintag.training.supervision.corpora import Labelled


def evaluate(
    tagger: Tagger,
    gold: Labelled,
    *,
    rule: str = "conlleval",
    format: str | None = None,
    column: str | int | Sequence[str | int] | None = None,
    nested: bool | None = None,
    token_column: str | int | None = None,
    encoding: str = "utf-8",
    map_types: Mapping[str, str | None] | None = None,
    tag_names: Sequence[str] | None = None,
    skip_bad: bool = False,
    **options: Unpack[Options],
) -> Scores:
    """A tagger's scores on a file, or on Sentences, (tokens, tags) or (text, spans) pairs.

    The arguments from `format` on are `read`'s. By default it reads the columns that the model
    learnt, and nested entities if it learnt those. `options` are `Tagger.tag`'s.

    Where the two sides plainly have other types, as PERSON and GPE beside PER and LOC, only those
    that both have are scored, under common names, and a warning says how. `map_types` stops that.
    """
    if not isinstance(tagger, Tagger):
        raise ChaintagError(f"expected a Tagger, as chaintag.load gives, not {tagger!r:.80}")
    read = read_gold(
        tagger,
        gold,
        patterns=options.get("patterns"),
        format=format,
        column=column,
        nested=nested,
        token_column=token_column,
        encoding=encoding,
        map_types=map_types,
        tag_names=tag_names,
        skip_bad=skip_bad,
    )
    layers = evaluate_layers(tagger, read, rule, options)
    return scores_of_layers({name: layer.matching for name, layer in layers.items()})
