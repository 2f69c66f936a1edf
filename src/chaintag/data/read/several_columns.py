"""Reads several columns of a file as layers: each as if alone, and then side by side."""

from collections.abc import Sequence
from dataclasses import replace

from chaintag.data.read.findings import Findings, Problem
from chaintag.data.read.joining import side_by_side
from chaintag.data.read.labelling import Labelling, read_labelling
from chaintag.data.read.normalising import TypeMap
from chaintag.data.read.options import ReadOptions
from chaintag.data.read.registry import FORMATS
from chaintag.data.read.source import MissingColumn, Source
from chaintag.data.tagset import TagArray, TagSet
from chaintag.errors import ChaintagError

_ROLES = ("tags", "spans")


def read_columns(
    source: Source,
    columns: Sequence[str],
    options: ReadOptions,
    mapping: TypeMap,
    *,
    partial: bool,
    missing_ok: bool,
) -> dict[str, Labelling]:
    """Each layer by its name, all with the same sentences. `missing_ok` leaves out those lacked.

    With `options.nested`, the columns that mark spans are the levels of one layer.
    """
    source.keep = True
    layers: dict[str, Labelling] = {}
    origins: dict[str, str] = {}
    for column in columns:
        others = tuple(other for other in columns if other != column)
        # Each column's numbers stand for other tags, so one list of names can serve only one.
        names = options.tag_names if column == columns[0] else None
        chosen = options._replace(column=column, other_columns=others, tag_names=names)
        try:
            labelling = read_labelling(source, chosen, mapping, partial=partial)
            origin = _origin(labelling.found, column, source)
        except MissingColumn:
            if missing_ok:
                continue
            raise
        if (earlier := origins.setdefault(origin, column)) != column:
            raise source.error(None, f"--column: {earlier} and {column} are the same column")
        layers[_name(column, labelling.found)] = labelling
    if layers:
        _line_up(list(layers.values()), source)
    return _with_one_nested_layer(layers) if options.nested else layers


def is_title(choice: str, source: Source) -> bool:
    """Whether a choice with commas in it is one column's own title, or one field's name."""
    if (not source.is_stdin and source.path.is_dir()) or any(
        entry.magic and source.first_bytes.startswith(entry.magic) for entry in FORMATS.values()
    ):
        return False
    first = "".join(source.head(1))
    return f'"{choice}"' in first or ("\t" in first and choice in first.rstrip().split("\t"))


def joint_findings(layers: Sequence[Labelling]) -> Findings:
    """One report on the file, from those on its columns."""
    reports = [layer.found for layer in layers]
    if len(reports) == 1:
        return reports[0]
    first = reports[0]
    columns = {role: at for report in reports for role, at in report.columns.items()}
    for role in columns.keys() & _ROLES:
        columns[role] = ", ".join(r.columns[role] for r in reports if role in r.columns)
    problems = list(dict.fromkeys(p for report in reports for p in report.problems))
    return replace(
        first,
        columns=columns,
        unread=[name for name in first.unread if all(name in r.unread for r in reports)],
        problems=[p for p in problems if p.kind != "map" or _is_everywhere(p, reports)],
        skipped=list({(e.file, e.line): e for r in reports for e in r.skipped}.values()),
    )


def _is_everywhere(problem: Problem, reports: Sequence[Findings]) -> bool:
    """Whether each layer has this problem, apart from lemmas, whose tags are never mapped."""
    return all(problem in report.problems for report in reports if not report.holds_lemmas)


def _origin(found: Findings, column: str, source: Source) -> str:
    """Where the labels were read from. A format with one set of labels ignores the choice."""
    if "tags" not in found.columns and found.columns.get("spans") != column:
        raise source.lacks(None, f"--column {column}: this file has only one set of labels")
    return found.columns.get("tags") or column


def _name(column: str, found: Findings) -> str:
    """A layer's name: the column as it was asked for, or CoNLL-U's own name for it."""
    if found.conllu_column is None or found.conllu_column.lower() == f"misc:{column.lower()}":
        return column
    return f"misc:{key}" if (key := column.partition(":")[2]) else found.conllu_column


def _line_up(layers: Sequence[Labelling], source: Source) -> None:
    """Gives every layer the same sentences, with the same tokens."""
    readings = [layer.records for layer in layers]
    marks_spans = [layer.tagset.marks_spans for layer in layers]
    skipped = sum(len(layer.found.skipped) for layer in layers)
    sentences = list(side_by_side(readings, marks_spans, skipped, source))
    if not sentences:
        raise ChaintagError(f"{source.name}: no sentence can be read in all of these columns")
    for layer, records in zip(layers, zip(*sentences, strict=True), strict=True):
        layer.records = list(records)


def _with_one_nested_layer(layers: dict[str, Labelling]) -> dict[str, Labelling]:
    """The layers, with all those that mark spans as levels of the first of them."""
    names = [name for name, layer in layers.items() if layer.tagset.marks_spans]
    if len(names) < 2:
        return layers
    levels = [layers[name] for name in names]
    outer = levels[0]
    for record, *others in zip(*(level.records for level in levels), strict=True):
        record.inner = [*record.inner, *(row for r in others for row in (r.tags, *r.inner))]
    tags = TagArray.of(level.tagset.tags for level in levels).names
    merged = Labelling(outer.records, TagSet(tags, outer.tagset.scheme), joint_findings(levels))
    return {n: merged if n == names[0] else at for n, at in layers.items() if n not in names[1:]}
