"""Tells text from labelled corpora, and finds the text's matches, parts of speech and names."""

import os
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from os import PathLike
from typing import Any

from chaintag.data.documents.inputs import texts_in
from chaintag.data.documents.kinds import kind_by_name
from chaintag.data.partial import is_open
from chaintag.data.read.inputs import Input
from chaintag.data.read.reading import read_file
from chaintag.data.read.registry import format_of_suffix
from chaintag.data.read.source import Source
from chaintag.data.sentence import Sentence, spaced
from chaintag.data.tagged import Tagged
from chaintag.data.tagset import Span
from chaintag.data.text.tokenizer import Tokenizer
from chaintag.errors import ChaintagError
from chaintag.families.loading import open_tagger
from chaintag.runtime.patterns.matching import Matcher, layer_for
from chaintag.runtime.tokenized_input import in_tokens
from chaintag.training.job import Job
from chaintag.training.supervision.corpora import read_labelled
from chaintag.training.workflows.name_list.text import Parsed


def text_and_labels(job: Job, corpora: Any) -> tuple[list[Input], list[list[Sentence]]]:
    """The unlabelled inputs, and each labelled corpus.

    `corpora` has files, texts, lists of tokens, Sentences or labelled pairs, or lists of those.
    """
    inputs: list[Input] = []
    labelled: list[list[Sentence]] = []
    encoding = job.reading.get("encoding", "utf-8")

    def add(items: Iterable[Any]) -> None:
        # A table's column has None or NaN for an empty cell.
        own, items = [], [item for item in items if not isinstance(item, float | None)]
        among_texts = any(isinstance(item, str) and not _is_path(item) for item in items)
        for item in items:
            is_file = _is_path(item, among_texts=among_texts)
            if is_file and _has_entities(job, item):
                labelled.append(read_labels(job, item))
            elif is_file:
                inputs.extend(texts_in([os.fspath(item)], encoding=encoding))
                job.say(f"{item}: read as unlabelled text")
            elif isinstance(item, str):
                inputs.append(Input(item))
            elif isinstance(item, Sentence) and item.tags is None:
                inputs.append(Input(item.tokens, document=item.document, file=item.file))
            elif isinstance(item, list | tuple) and all(isinstance(x, str) for x in item):
                are_texts = any(len(text.split()) > 1 for text in item)
                inputs.extend(map(Input, item) if are_texts else [Input(tuple(item))])
            elif isinstance(item, list) and isinstance(item[0], Sentence | tuple):
                add(item)
            else:
                own.append(item)
        labelled.extend([read_labels(job, own)] if own else [])

    add([corpora] if isinstance(corpora, str | PathLike) else corpora)
    return inputs, labelled


def read_labels(job: Job, corpus: Any) -> list[Sentence]:
    options = {**job.reading, "on_read": lambda read: job.say(read.summary)}
    return read_labelled(corpus, "the labelled data", options)


def parsed(
    job: Job,
    sentences: Sequence[Sentence],
    tokenizer: Tokenizer,
    matcher: Matcher,
    spelt: Mapping[str, str],
) -> list[Parsed]:
    """What is known of each sentence. `spelt` renames the patterns' types."""
    records: Iterable[Tagged | None] = [None] * len(sentences)
    if source := job.source_model:
        records = open_tagger(source, job.process_threads).stream(sentences)
    found = []
    for sentence, record in zip(sentences, records, strict=True):
        layers = record.annotations if record else {}
        matches = matches_in(sentence.tokens, matcher, record)
        parts_of_speech = None
        with suppress(ChaintagError):
            parts_of_speech = layers[layer_for("POS", layers)].tags
        names = next((own.all_spans() for own in layers.values() if own.entities is not None), [])
        matches = [(start, end, spelt.get(kind, kind)) for start, end, kind in matches]
        found.append(Parsed(tokenizer.normalise(sentence.tokens), matches, parts_of_speech, names))
    return found


def matches_in(tokens: Sequence[str], matcher: Matcher, record: Tagged | None = None) -> list[Span]:
    """The matches as spans of tokens. Token patterns may ask for the tags of `record`."""
    text, offsets = spaced(tokens)
    tag = None if record is None else lambda _: record
    return in_tokens(matcher.find(text, offsets, (), may_cut=False, tag=tag), offsets)


def _is_path(item: object, *, among_texts: bool = False) -> bool:
    """Whether it names a file. A string does if that exists, or if it ends as a known file does.

    Among texts only the ending counts, since a short note may well be "-", "/" or "notes".
    """
    if not isinstance(item, str):
        return isinstance(item, PathLike)
    exists = item == "-" or os.path.exists(item)  # noqa: PTH110
    if not exists and len(item.split()) != 1:
        return False
    suffix = Source(item).suffix
    return bool(kind_by_name(suffix) or format_of_suffix(suffix)) or (exists and not among_texts)


def _has_entities(job: Job, path: str | PathLike[str]) -> bool:
    """Whether a file is labelled. One with a few bad records is, so that they are reported."""
    if os.fspath(path) == "-":  # It cannot be read twice.
        return False
    options: dict[str, Any] = {**job.reading, "skip_bad": True, "map_types": None, "partial": True}
    try:
        corpus = read_file(path, **options)
    except ChaintagError:
        return False
    # A line of prose with "L-dopa" in it passes for a row with a tag, but no such column has an O.
    layers = (layer for sentence in corpus.sentences for layer in sentence.annotations.values())
    has_outside = any(tag == "O" or is_open(tag) for layer in layers for tag in layer.tags)
    has_types = any(tagset.marks_spans and tagset.types for tagset in corpus.tagsets.values())
    return has_types and (has_outside or corpus.marks_characters)
