"""Describes a table: CoNLL columns, CSV or TSV."""

from enum import IntEnum
from itertools import islice

from chaintag.data.read import names
from chaintag.data.read.cells import Levels
from chaintag.data.read.description import (
    Description,
    EmptyTable,
    Roles,
    TextTable,
    TokenTable,
    column_name,
)
from chaintag.data.read.findings import Findings
from chaintag.data.read.options import ReadOptions
from chaintag.data.read.rows import DELIMITERS, Dialect, split_spaces
from chaintag.data.read.sniff.levels import find_levels, guess_levels
from chaintag.data.read.sniff.prose import text_column
from chaintag.data.read.sniff.roles import find_features, find_roles, note_columns
from chaintag.data.read.sniff.sample import (
    PROSE,
    Sample,
    holds_chunks,
    holds_only_tags,
    holds_parts_of_speech,
    holds_span_tags,
    holds_tag_sequences,
    holds_texts,
    usual_width,
)
from chaintag.data.read.sniff.sentence_rows import find_sentence_table
from chaintag.data.read.sniff.structure import (
    ANY_SEPARATOR,
    find_dialect,
    find_header,
    find_text_header,
    skip_title,
)
from chaintag.data.read.source import Source
from chaintag.data.terminal import quoted
from chaintag.errors import ChaintagError

_SAMPLE_LINES = 3000
# Without a header or span tags, this share of the rows must have one width, or they are prose.
_EVEN_SHARE = 2 / 3
# The separators that each format names, and those that a file saved under its name may have.
_SEPARATORS = {
    "conll": (" \t", ANY_SEPARATOR),
    "csv": (DELIMITERS, DELIMITERS + "\t"),
    "tsv": ("\t", "\t"),
}
_WHOLE_TEXTS = (
    "each row holds a whole text, and no column has a tag for each of its words. A table needs "
    "a token on each row, or as many tags as words. Spans are read from JSON: export them so."
)


def describe(source: Source, options: ReadOptions, found: Findings) -> Description:
    """The table's dialect, what a row holds, and which column holds what."""
    head, format = source.head(_SAMPLE_LINES), found.format
    if not options.labelled and len(head) < _SAMPLE_LINES and not any(map(str.strip, head)):
        return EmptyTable(format=format)
    if table := find_sentence_table(source, head, options, found):
        if options.labelled or options.columns or table.token in table.lists or not table.header:
            return table
        # A named column of words with spaces is tagged as raw text, whatever stands beside it.
        found.problems.clear()
        return TextTable(
            format=format, dialect=table.dialect, header=table.header, text=table.token
        )
    if options.labelled and holds_only_tags(
        " ".join(head).replace(",", " ").replace(";", " ").split()
    ):
        message = (
            "the file has tags but no tokens. Put each tag beside its token, or paste the two "
            "files together so that each line has a sentence's tokens, a tab, and its tags."
        )
        raise source.error(None, message)
    dialect = _choose_dialect(source, head, format, options)
    # A quoted cell may span lines, so these rows may reach past the head.
    rows = list(islice(dialect.rows(source.look_ahead(), source), len(head)))
    is_table = dialect.separator in DELIMITERS or "tsv" in (source.suffix, format)
    header = find_text_header(rows, options, is_table=is_table)
    if header and (text := text_column(header, rows, options, dialect)) is not None:
        if options.labelled:
            raise source.error(header.line, _WHOLE_TEXTS)
        return TextTable(format=format, dialect=dialect, header=header, text=text)
    return _token_table(Sample(rows, find_header(rows, options), source), dialect, options, found)


def _choose_dialect(source: Source, head: list[str], format: str, options: ReadOptions) -> Dialect:
    """The dialect that fits best. A named format's separator wins wherever it fits as well."""
    named, possible = _SEPARATORS[format]
    dialect = find_dialect(head, possible)
    if options.format and dialect.separator not in named:
        asked = find_dialect(head, named)
        for_asked, for_best = (_evidence(d, head, source, options) for d in (asked, dialect))
        # Spaces lose a tie, since they also follow the commas of "Ada, B-PER".
        wins_tie = for_asked > _Evidence.NOTHING and asked.separator != " "
        if for_asked > for_best or (for_asked == for_best and wins_tie):
            dialect = asked
    if "csv" in (source.suffix, format) and _is_one_column(head, dialect):
        return Dialect(",")  # One column shows no separator, but may still be quoted.
    return dialect


class _Evidence(IntEnum):
    """What a dialect brings out in a table, from the least convincing to the most."""

    NOTHING = 0
    EVEN_ROWS = 1
    LABELS = 2  # A header, or a column of span tags or parts of speech.
    LABELS_IN_EVEN_ROWS = 3


def _evidence(dialect: Dialect, head: list[str], source: Source, options: ReadOptions) -> _Evidence:
    try:
        rows = [row for row in dialect.rows(head, source) if row.cells and not row.is_hashed]
    except ChaintagError:
        return _Evidence.NOTHING
    width, count = usual_width(row.cells for row in rows)
    if width < 2:
        return _Evidence.NOTHING
    columns = zip(*(row.cells for row in rows if len(row.cells) == width), strict=True)
    if find_header(rows, options) or any(
        holds_span_tags(column) or holds_parts_of_speech(column) for column in columns
    ):
        return _Evidence.LABELS_IN_EVEN_ROWS if count == len(rows) else _Evidence.LABELS
    return _Evidence.EVEN_ROWS if count == len(rows) else _Evidence.NOTHING


def _is_one_column(head: list[str], dialect: Dialect) -> bool:
    if dialect.separator == " ":
        return len(split_spaces(head[0])) == 1
    return dialect.separator == "\t" and "\t" not in "".join(head)


def _token_table(
    sample: Sample, dialect: Dialect, options: ReadOptions, found: Findings
) -> TokenTable:
    header = sample.header
    levels = (find_levels if options.nested else guess_levels)(sample, options)
    if levels:
        rows = [row._replace(cells=levels.filled(row.cells)) for row in sample.body]
        sample = Sample(rows, header, sample.source)
    roles = find_roles(sample, levels, options, found)
    tagged = sorted(roles.tags.values())
    span_column = next((at for at in tagged if holds_span_tags(sample.columns[at])), None)
    _check_rows_are_tokens(sample, roles, options, marks_spans=span_column is not None)
    start, unknown_header = (header.line + 1, None) if header else skip_title(sample, span_column)
    for row in sample.data:
        if row.line < start:
            message = f"skipped as a title or header: {quoted(row.raw.rstrip())}"
            found.report(sample.source, row.line, "title", message)
    tabular = dialect.separator == "\t" and (roles.sentence is not None or found.format == "tsv")
    found.format = "csv" if dialect.separator in DELIMITERS else "tsv" if tabular else "conll"
    found.width = sample.width
    note_columns(sample, dialect, roles.token, roles.tags, found)
    if roles.sentence is not None:
        found.columns["sentences"] = column_name(roles.sentence, header)
    nested = _nested_layer(sample, levels, roles, options, found) if levels else None
    used = [roles.token, *tagged, roles.sentence, roles.document, roles.index]
    used += levels.columns if levels and nested is not None and options.nested else ()
    found.unread = [column_name(at, header) for at in range(sample.width) if at not in used]
    model = header or next((row for row in sample.fitting if row.line >= start), sample.fitting[0])
    return TokenTable(
        format=found.format,
        dialect=dialect,
        spreadsheet=found.format != "conll",
        width=sample.width,
        header=header,
        unknown_header=unknown_header,
        first_line=start,
        model_line=model.line,
        roles=roles,
        features=find_features(sample, roles.tags, options),
        span_column=span_column,
        levels=levels,
        nested=nested,
        only_outermost=not options.nested,
    )


def _nested_layer(
    sample: Sample, levels: Levels, roles: Roles, options: ReadOptions, found: Findings
) -> str | None:
    """The layer that is read from all of the levels' columns, if one is."""
    layers = [layer for layer, at in roles.tags.items() if at in levels.columns]
    if len(layers) != 1:
        return None
    (layer,), every = layers, f"columns {levels.columns.start + 1} to {levels.columns.stop}"
    if options.nested:
        if len(levels.columns) > 1:
            found.note_layer(layer, every)
        if not (options.side or options.column or sample.header):
            _report_other_entities(sample, levels, found.origins[layer], found)
        return layer
    if not options.labelled or options.column is not None:
        return None
    merges = levels.inner_first and not sample.named(names.TAGS, levels.columns)
    if merges:
        found.note_layer(layer, f"the outermost of {every}")
    message = (
        f"{every} are layers of nested entities, and only {found.origins[layer]} was read. "
        "To read them all, pass --nested, or for one, --column with its number."
    )
    found.report(sample.source, None, "layers", message)
    return layer if merges else None


def _report_other_entities(sample: Sample, levels: Levels, read: str, found: Findings) -> None:
    """Reports the columns of entities that were taken for another labelling, and not for levels."""
    others = (at for at in sample.spans if at not in levels.columns)
    if numbers := [str(at + 1) for at in others if not holds_chunks(sample.columns[at])]:
        message = (
            f"the entities were read from {read}, and not from column {' or '.join(numbers)}. "
            "To choose the levels, pass --column with their numbers."
        )
        found.report(sample.source, None, "columns", message)


def _check_rows_are_tokens(
    sample: Sample, roles: Roles, options: ReadOptions, *, marks_spans: bool
) -> None:
    """Refuses prose, whole texts, and a table that lacks the tags that are wanted."""
    source, header, first = sample.source, sample.header, sample.fitting[0]
    token, tags = roles.token, roles.tags.values()
    if not (header or marks_spans) and len(sample.fitting) < _EVEN_SHARE * len(sample.data):
        raise source.error(first.line, f"the lines differ in their number of columns: {PROSE}")
    if options.labelled and not tags:
        raise source.error(
            first.line,
            f"there is no tag column: {quoted(first.raw.rstrip())}. "
            "Each line needs a token and its tag; plain text can only be tagged.",
        )
    if options.labelled and token in tags:
        raise source.error(None, "--column and --token-column name the same column")
    if options.labelled and any(holds_tag_sequences(sample.columns[at]) for at in tags):
        raise source.error(first.line, _WHOLE_TEXTS)
    unsure = (
        sample.columns if not header and options.token_column is None else [sample.columns[token]]
    )
    if not (options.labelled or marks_spans) and any(map(holds_texts, unsure)):
        raise source.error(
            first.line,
            "the rows hold whole texts, not tokens. Name their column by its header with "
            "--token-column, or pass --format text.",
        )
