"""Recognises and describes CoNLL-U and Universal NER, whose rows start with a word's number."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from string import digits

from chaintag.data.read import names
from chaintag.data.read.cells import DEFAULT_KEY, MiscKey, values_by_key
from chaintag.data.read.description import NumberedColumns
from chaintag.data.read.findings import Findings
from chaintag.data.read.options import ReadOptions
from chaintag.data.read.registry import format_of_suffix
from chaintag.data.read.rows import WORD_ID, split_spaces, split_tabs
from chaintag.data.read.sniff.sample import holds_chunks, holds_span_tags, span_types, usual_width
from chaintag.data.read.source import Source

COLUMNS = {
    "conllu": names.CONLLU,
    "iob2": ("id", "token", "tag", "extra", "annotator"),
}
_TAG = {"conllu": "upos", "iob2": "tag"}
_SAMPLE_LINES = 3000
_UPOS, _HEAD, _MISC = map(COLUMNS["conllu"].index, ("upos", "head", "misc"))
_UNER_TAG = COLUMNS["iob2"].index("tag")


def is_conllu(source: Source, lines: Sequence[str], options: ReadOptions) -> bool:
    return _numbered_format(lines, format_of_suffix(source.suffix)) == "conllu"


def is_iob2(source: Source, lines: Sequence[str], options: ReadOptions) -> bool:
    return _numbered_format(lines, format_of_suffix(source.suffix)) == "iob2"


def describe(source: Source, format: str, options: ReadOptions) -> NumberedColumns:
    """Which of the format's fixed columns are to be read."""
    titles = COLUMNS[format]
    if options.side:
        raise source.error(None, "this file has one set of tags. Give the predictions as a second.")
    token_at = _column(options.token_column, 2, "--token-column", titles, source)
    found = Findings(format)
    misc = _misc_key(source, options, found) if format == "conllu" else None
    tag_at = _MISC if misc else _column(options.column, _TAG[format], "--column", titles, source)
    further = {str(c): _column(c, c, "columns", titles, source) for c in options.columns}
    if options.labelled and tag_at in further.values():
        raise source.error(None, f"{titles[tag_at]} holds the tags, so it cannot be a feature")
    tag_title = f"misc:{misc.name}" if misc and misc.name else titles[tag_at]
    read = {"tokens": (token_at, titles[token_at]), "tags": (tag_at, tag_title)}
    unread = tuple(title for at, title in enumerate(titles) if at not in (0, token_at, tag_at))
    fewest = most = len(titles)
    if format == "iob2" and (tabbed := [r for r in source.head(_SAMPLE_LINES) if "\t" in r]):
        # Its last columns may be blank, and others may follow them.
        fewest = max(token_at, tag_at, *further.values()) + 1
        most = max(most, usual_width(map(split_tabs, tabbed))[0])
    return NumberedColumns(
        format=format,
        columns={role: f'column {at + 1} "{title}"' for role, (at, title) in read.items()},
        problems=tuple(found.problems),
        unread=unread if format == "conllu" else (),
        conllu_column=tag_title if format == "conllu" else None,
        widths=range(fewest, most + 1),
        token=token_at,
        tag=tag_at,
        misc=misc,
        features=further,
    )


def _misc_key(source: Source, options: ReadOptions, found: Findings) -> MiscKey | None:
    """The key of MISC that holds the tags: as chosen, or the only entities where UPOS is empty."""
    column, _, key = str(options.column).partition(":")
    position = names.position(column, COLUMNS["conllu"])
    chosen, may_be_key = position == _MISC, options.column is not None and position is None
    if not (chosen or may_be_key) and (options.column is not None or not options.labelled):
        return None
    lines = (line for line in source.head(_SAMPLE_LINES) if not line.startswith("#"))
    cut = (split_tabs(line) if "\t" in line else split_spaces(line) for line in lines)
    rows = [row for row in cut if len(row) > _MISC]
    sample = MiscSample(row[_MISC] for row in rows)
    if may_be_key:
        named = sample.named(str(options.column))
        return named if named.name in sample.values else None
    if any(mark in key for mark in "=|\t\r\n"):
        raise source.error(None, f"--column {options.column}: a key of MISC cannot hold = or |")
    is_read = chosen or all(row[_UPOS] == "_" for row in rows)
    if sample.inner_keys and is_read and options.labelled and not (options.nested or key):
        inner = ", ".join(sample.inner_keys)
        found.report(
            source, None, "layers", f"{inner} of MISC was not read. For that, pass --nested"
        )
    if chosen:
        return sample.named(key) if key else sample.unnamed(labelled=options.labelled)
    if not sample.entity_keys:
        return None
    choices = " or ".join(f"--column misc:{key}".rstrip(":") for key in sample.entity_keys)
    if not (is_read or options.nested):
        message = f"UPOS was read, and MISC also holds entities. For those, pass {choices}"
        found.report(source, None, "columns", message)
        return None
    if len(sample.entity_keys) > 1:
        raise source.error(None, f"several keys of MISC hold entities. Pass {choices}")
    return MiscKey(sample.entity_keys[0])


def _column(
    choice: str | int | None, default: str | int, option: str, titles: Sequence[str], source: Source
) -> int:
    at = names.position(default if choice is None else choice, titles)
    if at is None:
        error = source.lacks if option == "--column" else source.error
        raise error(None, f"{option} {choice}: no such column among {', '.join(titles)}")
    return at


def _numbered_format(lines: Sequence[str], named: str | None) -> str | None:
    """Which of the two formats the lines are in, if either. `named` is the suffix's format."""
    split = split_spaces if named in COLUMNS and "\t" not in "".join(lines) else split_tabs
    rows = [split(line) for line in lines if line.strip() and not line.startswith("#")]
    if not rows:
        empty_texts = "# text =" in map(str.rstrip, lines)
        return named if named in COLUMNS else "conllu" if empty_texts else None
    width, _ = usual_width(rows)
    numbered = WORD_ID.fullmatch(rows[0][0]) if rows[0] else None
    fitting = [row for row in rows if len(row) == width]
    if width > len(COLUMNS["conllu"]) and lines[0].startswith("# global.columns"):
        return None  # CoNLL-U Plus, whose further columns are found as any table's are.
    if numbered and named == "conllu" and width > len(COLUMNS["iob2"]):
        return "conllu"
    heads = (row[_HEAD] == "_" or row[_HEAD].isdigit() for row in fitting)
    if numbered and width == len(COLUMNS["conllu"]) and all(heads):
        return "conllu"
    commented = named == "iob2" or any(line.startswith(("# text", "# sent_id")) for line in lines)
    if not (numbered and commented and width >= len(COLUMNS["iob2"])):
        return None
    third, *_, last = ([row[at] for row in fitting] for at in range(_UNER_TAG, width))
    # An annotator's initial may look like a tag, but has no type and is never O.
    ends_in_tags = holds_span_tags(last) and bool(span_types(last) or "O" in last)
    if width > len(COLUMNS["iob2"]):
        # Tags at the end of a wider row are predictions.
        return "iob2" if named == "iob2" and holds_span_tags(third) and not ends_in_tags else None
    if ends_in_tags:
        return (
            "iob2"
            if named == "iob2" and holds_span_tags(third) and not holds_chunks(third)
            else None
        )
    return "iob2" if holds_span_tags(third) or named == "iob2" else None


def describe_conllu(source: Source, format: str, options: ReadOptions) -> NumberedColumns:
    """Describes CoNLL-U with the column that the user chose, or else the one that was learnt."""
    column = _learnt_column(source, options) if options.column is None else options.column
    return describe(source, format, options._replace(column=column))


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


class MiscSample:
    """The values that each key has in a file's first MISC cells.

    `entity_keys` are those with span tags that have types, unlike BunsetuBILabel=B.
    `inner_keys`, such as NER2 beside NER, are left out of them: they hold nested entities.
    """

    def __init__(self, cells: Iterable[str]) -> None:
        self.values: dict[str, list[str]] = defaultdict(list)
        for cell in cells:
            for key, value in values_by_key(cell).items():
                if value not in ("", "_"):
                    self.values[key].append(value)
        keys = [
            key for key, tags in self.values.items() if holds_span_tags(tags) and span_types(tags)
        ]
        self.inner_keys = [k for k in keys if k[-1:].isdigit() and k.rstrip(digits) in keys]
        self.entity_keys = [key for key in keys if key not in self.inner_keys]

    def named(self, name: str) -> MiscKey:
        """The key that the user means, who may have typed it in another case."""
        if name not in self.values:
            name = next((key for key in self.values if key.lower() == name.lower()), name)
        tags = self.values.get(name)
        return MiscKey(name, "O" if not tags or holds_span_tags(tags) else "_")

    def unnamed(self, *, labelled: bool) -> MiscKey | None:
        """What a bare "misc" means. The whole cell, None, may be read but is never overwritten."""
        if len(self.entity_keys) == 1:
            return MiscKey(self.entity_keys[0])
        return None if labelled else MiscKey(DEFAULT_KEY)
