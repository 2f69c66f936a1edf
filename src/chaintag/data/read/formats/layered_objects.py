"""Reads the "layers" and "entities" of the JSON records that `tag` and `convert` write."""

from bisect import bisect_left
from collections.abc import Mapping, Sequence
from typing import Any

from chaintag.data.read.findings import Findings
from chaintag.data.read.formats import names
from chaintag.data.read.formats.annotations import read_marks
from chaintag.data.read.formats.spans import tag_tokens
from chaintag.data.read.options import ReadOptions
from chaintag.data.read.record import Record
from chaintag.data.read.sniff.fields import Object
from chaintag.data.read.source import Source
from chaintag.data.sentence import Multiword
from chaintag.data.terminal import quoted


def layers_of(record: Object, field: str = "layers") -> Mapping[str, Any]:
    layers = record.get(field)
    return layers if isinstance(layers, dict) else {}


def with_layer(record: Object, options: ReadOptions) -> Object:
    """The record with the chosen layer's tags as a field of that name, if it has such a layer.

    Tagging keeps an input's own fields, so the gold tags are looked for there first.
    """
    if "layers" not in record or options.column is None:
        return record
    name, is_gold = str(options.column), options.as_gold or options.side == "gold"
    has_field = not name.isdigit() and names.position(name, list(record)) is not None
    for field in ["input_layers"] * is_gold + ["layers"] * (not (is_gold and has_field)):
        layers = layers_of(record, field)
        key = name if name in layers else _same_name(name, list(layers))
        if isinstance(layer := layers.get(key or ""), dict):
            unpacked = {name: layer.get("tags"), _entities_field(name): layer.get("entities")}
            return {**record, **unpacked, "layers": {name: layer}}
    return record


def own_fields(record: Object, options: ReadOptions) -> set[str]:
    """The fields that only repeat or hold what these options read."""
    layers = layers_of(record)
    read = {str(options.column), *options.other_columns}
    fields = {"layers", "tags", "multiwords"} if layers and read.issuperset(layers) else set()
    return fields | ({"entities"} if options.nested else set())


def inner_levels(
    record: Object, field: str, whole: Record, source: Source, options: ReadOptions, found: Findings
) -> Sequence[Sequence[str]]:
    """The tags of each level of the entities that are listed beside the tags in `field`."""
    name = _entities_field(field)
    items, tokens = record.get(name), whole.tokens or ()
    if not (options.nested and items and isinstance(items, list)):
        return ()
    # Beside the tokens' numbers, a raw text's entities have those of its characters.
    keys = ("start", "end", "type", "label")
    items = [{k: i[k] for k in keys if k in i} if isinstance(i, dict) else i for i in items]
    marks = read_marks(items, whole.line, source)
    for mark in marks:
        if not 0 <= mark.start < mark.end <= len(tokens):
            where = f"the {mark.type} span {mark.start}-{mark.end} in {quoted(name)}"
            raise source.error(whole.line, f"{where} is not within the {len(tokens)} tokens")
    return tag_tokens(tokens, marks, source, options, found)


def multiwords_of(record: Object, words: int) -> list[Multiword]:
    """The multiword tokens that a record of so many words lists, in order."""
    multiwords: list[Multiword] = []
    items = record.get("multiwords")
    for item in items if isinstance(items, list) else ():
        match item:
            case {"start": int(start), "end": int(end), "form": str(form)} if form:
                if (multiwords[-1].end if multiwords else 0) <= start < end - 1 < words:
                    multiwords.append(Multiword(start, end, form))
    return multiwords


def multiwords_within(multiwords: Sequence[Multiword], a: int, b: int) -> tuple[Multiword, ...]:
    """Those in the sentence from word `a` to `b`, counted from its start."""
    inside = multiwords[bisect_left(multiwords, (a,)) : bisect_left(multiwords, (b,))]
    return tuple(Multiword(start - a, end - a, form) for start, end, form in inside if end <= b)


def _entities_field(tags_field: str) -> str:
    """Where the entities are that go with these tags: "input_entities" for "input_tags"."""
    is_ours = tags_field.replace("input_", "") == "tags"
    return tags_field.replace("tags", "entities") if is_ours else f"{tags_field}.entities"


def _same_name(name: str, layers: Sequence[str]) -> str | None:
    return next((layer for layer in layers if layer.lower() == name.lower()), None)
