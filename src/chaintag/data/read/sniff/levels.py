"""Finds a table's levels of nested entities, once the user has said that there are some."""

from collections.abc import Sequence
from itertools import pairwise, takewhile

from chaintag.data.read.formats import names
from chaintag.data.read.formats.layers import Layers
from chaintag.data.read.options import ReadOptions
from chaintag.data.read.sniff.cells import holds_chunks, span_types
from chaintag.data.read.sniff.layers import nested_counts, run_of_tags
from chaintag.data.read.sniff.sample import MAX_COLUMNS, Sample
from chaintag.data.tagset import Span, find_spans

# A column starts another labelling if it repeats this share of its entities from an outer level.
_RIVAL_SHARE = 1 / 4
# So does one with this many entities, of the outer level's types, of which this share do not nest.
_FEWEST_TO_JUDGE, _UNNESTED_SHARE = 10, 1 / 2


def find_levels(sample: Sample, options: ReadOptions) -> Layers | None:
    """The neighbouring columns of span tags that are one labelling: the chosen, gold or predicted.

    Unlike those of `find_layers`, their entities need not nest.
    """
    # Phrases nest too, but beside entities they are another annotation.
    spans = [at for at in sample.spans if not holds_chunks(sample.columns[at])]
    has_entities = any(span_types(sample.columns[at]) for at in spans)
    labellings: list[tuple[range, list[list[Span]]]] = []
    for first in spans if has_entities else sample.spans:
        if not labellings or first >= labellings[-1][0].stop:
            run = run_of_tags(sample, first, sample.width if sample.header else MAX_COLUMNS)
            columns = list(
                takewhile(lambda column: not (has_entities and holds_chunks(column)), run)
            )
            entities = list(map(find_spans, columns))
            starts = _starts(entities, sample.titles[first:], must_part=bool(options.side))
            labellings += [
                (range(first + a, first + b), entities[a:b])
                for a, b in pairwise([*starts, len(entities)])
                if a < b
            ]
    if not labellings:
        return None
    places, entities = labellings[_choose([places for places, _ in labellings], sample, options)]
    counts = [nested_counts(later, set(earlier)) for earlier, later in pairwise(entities)]
    inner_first = sum(around - inside for inside, around in counts) > 0
    return Layers(places, inner_first, ragged=places.stop >= sample.width)


def _starts(entities: Sequence[list[Span]], titles: Sequence[str], *, must_part: bool) -> list[int]:
    """The columns of a run at which a labelling starts, given each one's entities."""
    named = [at for at, title in enumerate(titles[: len(entities)]) if names.is_prediction(title)]
    if named:
        return sorted({0, *(at for at in named if "_level" not in titles[at])})
    starts = [0]
    for at, spans in enumerate(entities[1:], 1):
        repeated = len(set(spans).intersection(entities[starts[-1]]))
        is_rival = repeated >= max(_RIVAL_SHARE * len(spans), 2 - must_part)
        if is_rival or _stands_alone(spans, entities[at - 1], entities[starts[-1]]):
            starts.append(at)
    if must_part and len(starts) == 1 and len(entities) > 1:
        # Predictions that are mostly wrong are still more than the inner level before them.
        grown = (at for at in range(2, len(entities)) if len(entities[at]) > len(entities[at - 1]))
        starts.append(next(grown, max(len(entities) // 2, 1)))
    return starts


def _stands_alone(spans: list[Span], before: list[Span], outer: list[Span]) -> bool:
    """Whether a column is like the outer level, and no level of the column `before` it."""
    shares_types = {kind for *_, kind in spans} & {kind for *_, kind in outer}
    unnested = len(spans) - max(nested_counts(spans, set(before)))
    is_enough = len(spans) >= _FEWEST_TO_JUDGE
    return is_enough and bool(shares_types) and unnested > _UNNESTED_SHARE * len(spans)


def _choose(labellings: Sequence[range], sample: Sample, options: ReadOptions) -> int:
    """Which labelling is read. As with flat tags, the last is taken for the predictions."""
    if options.column is not None:
        titles = (names.predicted_title(str(options.column)), options.column)
        is_gold = options.as_gold or options.side == "gold"
        places = [names.position(title, sample.titles) for title in titles][:: -1 if is_gold else 1]
        holding = (n for at in places for n, each in enumerate(labellings) if at in each)
        return next(holding, 0)
    last = len(labellings) - 1
    return max(last - 1, 0) if options.side == "gold" or options.as_gold else last
