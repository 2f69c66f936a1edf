"""Recognises and describes CoNLL-U and Universal NER, whose rows start with a word's number."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from string import digits

from chaintag.data.read import names
from chaintag.data.read.cells import DEFAULT_KEY, HEAD, MISC, UPOS, MiscKey, Place, values_by_key
from chaintag.data.read.description import NumberedColumns
from chaintag.data.read.findings import Findings
from chaintag.data.read.options import ReadOptions
from chaintag.data.read.registry import format_of_suffix
from chaintag.data.read.rows import WORD_ID, split_cells, split_spaces, split_tabs
from chaintag.data.read.sniff.sample import holds_chunks, holds_span_tags, span_types, usual_width
from chaintag.data.read.source import Source

COLUMNS = {
    "conllu": names.CONLLU,
    "iob2": ("id", "token", "tag", "extra", "annotator"),
}
_TAG = {"conllu": "upos", "iob2": "tag"}
_SAMPLE_LINES = 3000
_UNER_TAG = COLUMNS["iob2"].index("tag")


Rows = Sequence[Sequence[str]]


class MiscSample:
    """The values that each key has in a file's first MISC cells.

    `entity_keys` are those with span tags that have types, unlike BunsetuBILabel=B.
    `inner_keys`, such as NER2 beside NER, are left out of them: they hold nested entities.
    """

    def __init__(self, rows: Iterable[Sequence[str]]) -> None:
        self.values: dict[str, list[str]] = defaultdict(list)
        for row in rows:
            for key, value in values_by_key(row[MISC]).items():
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


def is_conllu(source: Source, lines: Sequence[str], options: ReadOptions) -> bool:
    return _numbered_format(lines, format_of_suffix(source.suffix)) == "conllu"


def is_iob2(source: Source, lines: Sequence[str], options: ReadOptions) -> bool:
    return _numbered_format(lines, format_of_suffix(source.suffix)) == "iob2"


def describe(source: Source, options: ReadOptions, found: Findings) -> NumberedColumns:
    """Which of the format's fixed columns are to be read."""
    titles, is_conllu = COLUMNS[found.format], found.format == "conllu"
    if options.side:
        raise source.has_one_side()
    head = source.head(_SAMPLE_LINES)
    cut = (split_cells(line) for line in head if not line.startswith("#"))
    rows = [row for row in cut if is_conllu and len(row) > MISC and row[0].isdigit()]
    misc = MiscSample(rows)

    def find(layer: str) -> Place:
        choice, key = options.column_of(layer), None
        if is_conllu:
            choice = _learnt_column(rows, misc, options) if choice is None else choice
            key = _misc_key(choice, rows, misc, source, options, found)
        if key:
            return Place(MISC, key)
        return Place(_column(choice, _TAG[found.format], "--column", titles, source))

    token = _column(options.token_column, 2, "--token-column", titles, source)
    # Where a tagger's tags go in CoNLL-U depends on its layers: see `places_in_use`.
    tags = options.each_layer(find) if options.labelled or not is_conllu else {}
    tagged = [place.column for place in tags.values()]
    features = {str(c): _column(c, c, "columns", titles, source) for c in options.columns}
    if options.labelled and (both := {*tagged} & {*features.values()}):
        raise source.error(None, f"{titles[min(both)]} holds the tags, so it cannot be a feature")
    found.columns["tokens"] = f'column {token + 1} "{titles[token]}"'
    for layer, place in tags.items():
        title = place.title if is_conllu else titles[place.column]
        found.note_layer(layer, f'column {place.column + 1} "{title}"')
    fewest = most = len(titles)
    if is_conllu:
        found.conllu_columns = {layer: place.title for layer, place in tags.items()}
        found.unread = [title for at, title in enumerate(titles) if at not in (0, token, *tagged)]
    elif tabbed := [line for line in head if "\t" in line]:
        # Its last columns may be blank, and others may follow them.
        fewest = max(token, *tagged, *features.values()) + 1
        most = max(most, usual_width(map(split_tabs, tabbed))[0])
    return NumberedColumns(
        format=found.format,
        widths=range(fewest, most + 1),
        token=token,
        tags=tags,
        first_rows=rows,
        features=features,
    )


def places_in_use(
    rows: Rows, places: Sequence[Place], entity_tags: Mapping[int, Sequence[str]]
) -> list[Place]:
    """The places for a tagger's layers in a file that starts with these rows.

    A layer replaces what the file has of its kind, under whatever name: old entities that stayed
    beside the new could be scored in their place. `entity_tags` has the tag set of each layer
    that marks spans and may be moved so, by its number.
    """
    misc = MiscSample(rows)
    places = [Place(at, key and misc.named(key.name)) for at, key in places]
    old = {
        Place(MISC, misc.named(key)): tags
        for key, tags in misc.values.items()
        if key in misc.entity_keys or (key.upper(), {*tags}) == (DEFAULT_KEY, {"O"})
    }
    if not old and _has_entities_in_upos(rows):
        old[Place(UPOS)] = [row[UPOS] for row in rows]
    moving = [n for n in entity_tags if (key := places[n].key) and key.name not in misc.values]
    shared = {
        (number, place): len(span_types(entity_tags[number]) & span_types(tags))
        for number in moving
        for place, tags in old.items()
    }
    for number, place in sorted(shared, key=lambda pair: -shared[pair]):
        is_usual = len(old) == 1 or place.title.upper() == f"MISC:{DEFAULT_KEY}"
        is_alike = is_usual and holds_chunks(entity_tags[number]) == holds_chunks(old[place])
        if (shared[number, place] or is_alike) and number in moving and place not in places:
            places[number] = place
            moving.remove(number)
    return places


def _has_entities_in_upos(rows: Rows) -> bool:
    upos = [row[UPOS] for row in rows]
    return {*upos} != {"_"} and (holds_span_tags(upos) or {*upos} == {"O"})


def _learnt_column(rows: Rows, misc: MiscSample, options: ReadOptions) -> str | None:
    """The column that a model learnt, unless that is MISC and the file's entities are elsewhere."""
    learnt = options.conllu_column
    name, _, key = (learnt or "misc").partition(":")
    if learnt is None:
        # As chaintag writes entities, of which the first lines may have none.
        has_only_ours = misc.values.keys() - {"SpaceAfter"} == {DEFAULT_KEY}
        return f"misc:{DEFAULT_KEY}" if has_only_ours and _has_no_upos(rows) else None
    if name != "misc" or key in misc.values:
        return learnt
    if not misc.entity_keys and _has_entities_in_upos(rows):
        return "upos"
    return "misc" if len(misc.entity_keys) == 1 else f"misc:{key or DEFAULT_KEY}"


def _has_no_upos(rows: Rows) -> bool:
    return all(row[UPOS] == "_" for row in rows)


def _misc_key(
    choice: str | int | None,
    rows: Rows,
    misc: MiscSample,
    source: Source,
    options: ReadOptions,
    found: Findings,
) -> MiscKey | None:
    """The key of MISC that holds the tags: as chosen, or the only entities where UPOS is empty."""
    column, _, key = str(choice).partition(":")
    position = names.position(column, names.CONLLU)
    if choice is not None and position != MISC:
        named = misc.named(str(choice))
        return named if position is None and named.name in misc.values else None
    if any(mark in key for mark in "=|\t\r\n"):
        raise source.error(None, f"--column {choice}: a key of MISC cannot hold = or |")
    is_read = choice is not None or _has_no_upos(rows)
    if misc.inner_keys and is_read and not (options.nested or key):
        message = f"{', '.join(misc.inner_keys)} of MISC was not read. For that, pass --nested"
        found.report(source, None, "layers", message)
    if key:
        return misc.named(key)
    choices = " or ".join(f"--column misc:{key}".rstrip(":") for key in misc.entity_keys)
    if choices and not (is_read or options.nested):
        message = f"UPOS was read, and MISC also holds entities. For those, pass {choices}"
        found.report(source, None, "columns", message)
        return None
    if len(misc.entity_keys) > 1 and choice is None:
        raise source.error(None, f"several keys of MISC hold entities. Pass {choices}")
    # Without a key, the whole cell is the tag.
    return MiscKey(misc.entity_keys[0]) if len(misc.entity_keys) == 1 else None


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
    heads = (row[HEAD] == "_" or row[HEAD].isdigit() for row in fitting)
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
