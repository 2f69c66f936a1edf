"""Writes a record for each sentence: JSON Lines, Prodigy's spans, and Parquet."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from chaintag.data.annotation import UNNAMED, Annotation
from chaintag.data.read import names
from chaintag.data.sentence import Sentence, spaced
from chaintag.data.tagged import Tagged
from chaintag.data.write.output import to_json
from chaintag.errors import ChaintagError
from chaintag.kernels.columns import JsonPiece, written

_EMPTY = {UNNAMED: Annotation(())}
_KEYS_OF_TOKENS = frozenset(Tagged((), _EMPTY).as_json())
_KEYS_OF_RAW_TEXT = frozenset(Tagged((), _EMPTY, text="").as_json())
_OPTIONAL_KEYS = {key: f', "{key}": ' for key in ("nbest", "layers", "multiwords")}


def jsonl(sentences: Iterable[Sentence]) -> Iterator[str]:
    return (to_json(_object(sentence)) + "\n" for sentence in sentences)


def spans(sentences: Iterable[Sentence]) -> Iterator[str]:
    """Text with spans, in Prodigy's form, since that keeps the tokens too."""
    return (to_json(_prodigy(sentence)) + "\n" for sentence in sentences)


def as_json_list(records: Iterable[str]) -> Iterator[str]:
    """JSON Lines as one list, as a file named .json must hold. A line may be in pieces."""
    yield "["
    before = "\n"
    for record in records:
        yield before + record.rstrip("\n")
        before = ",\n" if record.endswith("\n") else ""
    yield "\n]\n"


def parquet(sentences: Iterable[Sentence]) -> bytes:
    from chaintag.data.read.formats.datasets import import_pyarrow

    arrow = import_pyarrow()
    records = [_object(sentence) for sentence in sentences]
    fields = dict.fromkeys(name for record in records for name in record)
    try:
        table = arrow.table({name: [record.get(name) for record in records] for name in fields})
    except UnicodeError as error:
        raise ChaintagError(f"nothing was written: Parquet holds only Unicode: {error}") from error
    file = arrow.BufferOutputStream()
    arrow.parquet.write_table(table, file)
    return bytes(file.getvalue())


def tagged_jsonl(tagged: Tagged, fields: Mapping[str, Any] | None) -> str:
    answer = [to_json(tagged.as_json())]
    return "".join(answer_jsonl(answer, fields, is_raw=tagged.text is not None))


def answer_jsonl(
    answer: Sequence[JsonPiece], fields: Mapping[str, Any] | None, *, is_raw: bool
) -> Iterator[str]:
    """The line with an input's own fields, and then those in its record's JSON, in pieces."""
    texts = [piece for piece in answer if isinstance(piece, str)]
    first = texts[0]
    if fields:
        first = f"{to_json(_passed(fields, texts, is_raw=is_raw), default=str)[:-1]}, {first[1:]}"
    if len(answer) == 1:
        return iter([first + "\n"])
    return written([first, *answer[1:-1], texts[-1] + "\n"])


def _passed(fields: Mapping[str, Any], answer: Sequence[str], *, is_raw: bool) -> dict[str, Any]:
    """An input's fields. One that has the name of one of the answer's, as "tags", is renamed."""
    taken = _KEYS_OF_RAW_TEXT if is_raw else _KEYS_OF_TOKENS
    # A quote inside a JSON string has a backslash before it, so only the key can look like this.
    optional = _OPTIONAL_KEYS.keys() & fields.keys()
    taken |= {key for key in optional for piece in answer if _OPTIONAL_KEYS[key] in piece}
    passed = {}
    for name, value in fields.items():
        # Earlier predictions would be read in preference to the new tags.
        stale = isinstance(value, list) and names.key(name) in names.PREDICTED
        renamed = f"input_{name}" if stale else name
        while renamed in taken or (renamed != name and renamed in fields):
            renamed = f"input_{renamed}"
        passed[renamed] = value
    return passed


def _object(sentence: Sentence) -> dict[str, Any]:
    record: dict[str, Any] = {} if sentence.document is None else {"document": sentence.document}
    if sentence.offsets:
        record["text"] = _with_excerpt(sentence).text
    record |= {"tokens": sentence.tokens, **_labels(next(iter(sentence.annotations.values())))}
    named = {name: _labels(own) for name, own in sentence.annotations.items() if name}
    multiwords = [multiword._asdict() for multiword in sentence.multiwords]
    return record | {k: v for k, v in (("layers", named), ("multiwords", multiwords)) if v}


def _labels(own: Annotation) -> dict[str, Any]:
    """The tags and, where those cannot show them all, the entities."""
    if own.spans is None:
        return {"tags": own.tags}
    entities = [{"type": kind, "start": start, "end": end} for start, end, kind in own.spans]
    return {"tags": own.tags, "entities": entities}


def _prodigy(sentence: Sentence) -> dict[str, Any]:
    if sentence.scheme == "plain":
        raise ChaintagError("plain tags mark no spans")
    sentence = _with_excerpt(sentence)
    tokens = [
        {"text": sentence.tokens[at], "start": start, "end": end, "id": at}
        for at, (start, end) in enumerate(sentence.offsets or ())
    ]
    entities = [
        {"start": e.start_char, "end": e.end_char, "label": e.type}
        | {"token_start": e.start, "token_end": e.end - 1}
        for e in sentence.entities
    ]
    return {"text": sentence.text, "tokens": tokens, "spans": entities}


def _with_excerpt(sentence: Sentence) -> Sentence:
    """The sentence with only its part of the text, or with a text made from its tokens."""
    if sentence.text is None or not sentence.offsets:
        text, offsets = spaced(sentence.tokens)
        return replace(sentence, text=text, offsets=offsets)
    first, last = sentence.offsets[0][0], sentence.offsets[-1][1]
    offsets = tuple((start - first, end - first) for start, end in sentence.offsets)
    return replace(sentence, text=sentence.text[first:last], offsets=offsets)
