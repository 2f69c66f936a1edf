"""Finds where a CoNLL-U file has the tags that a model learnt, when the user names no column."""

from chaintag.data.read.description import NumberedColumns
from chaintag.data.read.formats.misc import DEFAULT_KEY
from chaintag.data.read.formats.rows import split_tabs
from chaintag.data.read.options import ReadOptions
from chaintag.data.read.sniff import conllu
from chaintag.data.read.sniff.cells import holds_span_tags
from chaintag.data.read.sniff.misc import MiscSample
from chaintag.data.read.source import Source

_SAMPLE_LINES = 3000
_UPOS, _MISC = map(conllu.COLUMNS["conllu"].index, ("upos", "misc"))


def describe(source: Source, format: str, options: ReadOptions) -> NumberedColumns:
    """Describes CoNLL-U with the column that the user chose, or else the one that was learnt."""
    column = _learnt_column(source, options) if options.column is None else options.column
    return conllu.describe(source, format, options._replace(column=column))


def _learnt_column(source: Source, options: ReadOptions) -> str | None:
    """`options.conllu_column`, unless that is MISC and this file has its entities elsewhere."""
    learnt = options.conllu_column
    name, _, key = (learnt or "misc").partition(":")
    if name != "misc":
        return learnt
    cut = map(split_tabs, source.head(_SAMPLE_LINES))
    rows = [row for row in cut if len(row) > _MISC and row[0].isdigit()]
    upos, misc = [row[_UPOS] for row in rows], MiscSample(row[_MISC] for row in rows)
    if learnt is None:
        # As chaintag writes entities, of which the first lines may have none.
        only_ours = {*upos} == {"_"} and misc.values.keys() - {"SpaceAfter"} == {DEFAULT_KEY}
        return f"misc:{DEFAULT_KEY}" if only_ours else None
    if not misc.entity_keys and {*upos} != {"_"} and (holds_span_tags(upos) or {*upos} == {"O"}):
        return "upos"
    if not options.labelled or key in misc.values:
        return learnt
    return "misc" if len(misc.entity_keys) == 1 else f"misc:{key or DEFAULT_KEY}"
