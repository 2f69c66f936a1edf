"""Tells layers of one annotation from chunks beside entities, and from gold beside predicted."""

from collections.abc import Sequence

from chaintag.data.read.formats import names
from chaintag.data.read.formats.layers import Layers
from chaintag.data.read.options import ReadOptions
from chaintag.data.read.sniff.cells import holds_chunks, holds_span_tags, span_types
from chaintag.data.read.sniff.sample import FILLERS, MAX_COLUMNS, Sample
from chaintag.data.tagset import Span, find_spans, split_tag

# This share of the later columns' entities must lie inside an earlier one's, or around one.
_NESTED_SHARE = 0.8
# Columns that agree on this share of their entities are rival labellings.
_RIVAL_SHARE = 1 / 2
# A column that marks this share of this many tokens, with types of its own, holds chunks.
_CHUNKED_SHARE = 0.7
_TOKENS_TO_SHOW_CHUNKS = 50


def find_layers(sample: Sample, options: ReadOptions) -> Layers | None:
    """The layers, if the last columns of span tags, apart from predictions, are such."""
    end = sample.width - 1 if options.side else MAX_COLUMNS
    end = min([end, *(at for at, title in enumerate(sample.titles) if names.is_prediction(title))])
    spans = [at for at in sample.spans if at < end]
    if (coarse := sample.named(names.COARSE, spans)) and coarse[0] < spans[-1]:
        return Layers(range(coarse[0], spans[-1] + 1), inner_first=False, ragged=False)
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
    return Layers(range(first, stop), inner_first, ragged=stop >= sample.width)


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
