"""Finds the neighbouring columns of a table that are levels of nested entities.

They must be told from chunks beside entities, and from gold tags beside predicted ones.
"""

from collections.abc import Sequence
from itertools import pairwise, takewhile

from chaintag.data.read import names
from chaintag.data.read.cells import Levels
from chaintag.data.read.options import ReadOptions
from chaintag.data.read.sniff.sample import (
    FILLERS,
    MAX_COLUMNS,
    Sample,
    holds_chunks,
    holds_span_tags,
    span_types,
)
from chaintag.data.tagset import Span, find_spans, split_tag

# This share of the later columns' entities must lie inside an earlier one's, or around one.
_NESTED_SHARE = 0.8
# Columns that agree on this share of their entities are rival labellings.
_RIVAL_SHARE = 1 / 2
# A column that marks this share of this many tokens, with types of its own, holds chunks.
_CHUNKED_SHARE = 0.7
_TOKENS_TO_SHOW_CHUNKS = 50

# A column starts another labelling if it repeats this share of its entities from an outer level.
_REPEATED_SHARE = 1 / 4
# So does one with this many entities, of the outer level's types, of which this share do not nest.
_FEWEST_TO_JUDGE, _UNNESTED_SHARE = 10, 1 / 2


def guess_levels(sample: Sample, options: ReadOptions) -> Levels | None:
    """The levels, if the last columns of span tags, apart from predictions, clearly nest."""
    end = sample.width - 1 if options.side else MAX_COLUMNS
    end = min([end, *(at for at, title in enumerate(sample.titles) if names.is_prediction(title))])
    spans = [at for at in sample.spans if at < end]
    if (coarse := sample.named(names.COARSE, spans)) and coarse[0] < spans[-1]:
        return Levels(range(coarse[0], spans[-1] + 1), inner_first=False, ragged=False)
    first = next((at for at in spans if at and not holds_chunks(sample.columns[at])), None)
    if first is None:
        return None
    columns = run_of_tags(sample, first, min(end, sample.width) if sample.header else end)
    stop = first + len(columns)
    if len(columns) < 2 or stop <= spans[-1] or any(map(holds_chunks, columns)):
        return None
    inner_first = _is_inner_first(columns)
    if inner_first is None or _covers_the_text(columns):
        return None
    return Levels(range(first, stop), inner_first, ragged=stop >= sample.width)


def run_of_tags(sample: Sample, first: int, end: int) -> list[list[str]]:
    """The run of columns from `first` that hold span tags, in the rows that reach them."""
    rows = [row.cells for row in sample.data if len(row.cells) > first]
    # A token with a space in it makes a row wider too, but puts a word among the tags.
    rows = [cells for cells in rows if split_tag(cells[first])]
    columns = []
    for at in range(first, end):
        column = [cells[at] if at < len(cells) else "" for cells in rows]
        given = [cell for cell in column if cell not in FILLERS]
        if not holds_span_tags(given):
            break
        columns.append(column)
    return columns


def _is_inner_first(columns: Sequence[Sequence[str]]) -> bool | None:
    """Whether later columns have the larger entities. None if their entities do not nest."""
    earlier = set(find_spans(columns[0]))
    if not earlier or not span_types(columns[0]):
        return None
    inside = around = 0
    for column in columns[1:]:
        later = find_spans(column)
        extents = {span[:2] for span in earlier}
        same = sum(span in earlier for span in later)
        alike = sum(span[:2] in extents for span in later)
        within, over = nested_counts(later, earlier)
        if later and (
            max(within, over) < _NESTED_SHARE * len(later)
            or (column is columns[1] and same >= _RIVAL_SHARE * len(later))
            or (column is columns[-1] and same > max(1, _RIVAL_SHARE * len(later)))
            or alike > _RIVAL_SHARE * len(earlier)
        ):
            return None
        inside, around = inside + within, around + over
        earlier.update(later)
    return around > inside


def nested_counts(later: Sequence[Span], earlier: set[Span]) -> tuple[int, int]:
    """How many of the later spans lie inside an earlier one, and how many around one."""
    furthest: dict[int, int] = {}  # The last end of a span that covers each token.
    nearest: dict[int, int] = {}  # The first end of a span that starts at it.
    for start, end, _ in earlier:
        nearest[start] = min(end, nearest.get(start, end))
        for at in range(start, end):
            furthest[at] = max(end, furthest.get(at, end))
    inside = sum(furthest.get(start, 0) >= end for start, end, _ in later)
    around = sum(any(nearest.get(at, b + 1) <= b for at in range(a, b)) for a, b, _ in later)
    return inside, around


def _covers_the_text(columns: Sequence[Sequence[str]]) -> bool:
    """Whether the first column looks like chunks, under names that are not known."""
    first = columns[0]
    marked = sum(tag != "O" for tag in first) > _CHUNKED_SHARE * len(first)
    shared = span_types(first) & span_types(tag for column in columns[1:] for tag in column)
    return marked and len(first) >= _TOKENS_TO_SHOW_CHUNKS and not shared


def find_levels(sample: Sample, options: ReadOptions) -> Levels | None:
    """The neighbouring columns of span tags that are one labelling: the chosen, gold or predicted.

    This is for `--nested`, so their entities need not nest as clearly as `guess_levels` asks.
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
    return Levels(places, inner_first, ragged=places.stop >= sample.width)


def _starts(entities: Sequence[list[Span]], titles: Sequence[str], *, must_part: bool) -> list[int]:
    """The columns of a run at which a labelling starts, given each one's entities."""
    named = [at for at, title in enumerate(titles[: len(entities)]) if names.is_prediction(title)]
    if named:
        return sorted({0, *(at for at in named if "_level" not in titles[at])})
    starts = [0]
    for at, spans in enumerate(entities[1:], 1):
        repeated = len(set(spans).intersection(entities[starts[-1]]))
        is_rival = repeated >= max(_REPEATED_SHARE * len(spans), 2 - must_part)
        if is_rival or _stands_alone(spans, entities[at - 1], entities[starts[-1]]):
            starts.append(at)
    if must_part and len(starts) == 1 and len(entities) > 1:
        # Predictions that are mostly wrong are still more than the inner level before them.
        grown = (at for at in range(2, len(entities)) if len(entities[at]) > len(entities[at - 1]))
        starts.append(next(grown, max(len(entities) // 2, 1)))
    return starts


def _stands_alone(spans: list[Span], before: list[Span], outer: list[Span]) -> bool:
    """Whether a column starts a new labelling: it has the outer types, but does not nest."""
    shares_types = {kind for *_, kind in spans} & {kind for *_, kind in outer}
    unnested = len(spans) - max(nested_counts(spans, set(before)))
    is_enough = len(spans) >= _FEWEST_TO_JUDGE
    return is_enough and bool(shares_types) and unnested > _UNNESTED_SHARE * len(spans)


def _choose(labellings: Sequence[range], sample: Sample, options: ReadOptions) -> int:
    """Which labelling is read. As with flat tags, the last is taken for the predictions."""
    if options.column is not None:
        chosen = [str(options.column), *options.other_columns]
        predicted = list(map(names.predicted_title, chosen))
        is_gold = options.as_gold or options.side == "gold"
        titles = chosen + predicted if is_gold else predicted + chosen
        places = [names.position(title, sample.titles) for title in titles]
        holding = (n for at in places for n, each in enumerate(labellings) if at in each)
        return next(holding, 0)
    last = len(labellings) - 1
    return max(last - 1, 0) if options.side == "gold" or options.as_gold else last
