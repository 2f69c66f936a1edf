"""The work of `tag`: its input is cut into shares, and each is read, tagged and turned into text.

A share's text depends on no other share, so worker processes can take one each.
"""

from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from itertools import groupby
from pathlib import Path
from typing import Any, NamedTuple

from chaintag.data.read.inputs import Input
from chaintag.data.read.source import STANDARD_INPUT
from chaintag.data.tagged import Tagged
from chaintag.data.terminal import printable
from chaintag.data.write.entities import entity_rows
from chaintag.data.write.layout import OutputLayout
from chaintag.data.write.writing import Gap, tagged_texts
from chaintag.errors import ChaintagError
from chaintag.runtime.batch import InputResult
from chaintag.runtime.batching import in_passages
from chaintag.runtime.tagger import Options, Tagger

# About a tenth of a second's work: enough to be worth sending, and little to wait for at the end.
SHARE_CHARACTERS = 60_000
# A file up to this size is read by the worker that tags it. A longer one is read here, and cut.
_WHOLE_FILE_BYTES = 250_000
# A text of more characters is tagged alone, with all the threads.
_LARGE_CHARACTERS = 1_000_000
_TOKEN_CHARACTERS = 6  # what a token counts as
# Above this confidence, an entity of another type keeps a cell that its column calls a person.
_SURE = 0.6

Item = Input | str | ChaintagError  # an input, a file that is yet to be read, or a file's fault


class NamedFileError(ChaintagError):
    """The fault of a file that the user named. It ends the command, after the answers before it."""


@dataclass(slots=True)
class Share:
    """Some of the input, in order. `after` is the file and line of the input before it."""

    items: list[Item] = field(default_factory=list)
    after: tuple[str | None, int | None] = (None, None)
    is_large: bool = False


class TaggedShare(NamedTuple):
    """A share's output, as `write_tagged` takes it, and the faults of its unreadable files."""

    texts: Iterable[str | Gap]
    inputs: int
    faults: list[ChaintagError]


@dataclass(frozen=True)
class Reader:
    """Reads the command's files. The fault of one that is not `named` stops nothing."""

    options: Mapping[str, Any]
    named: Collection[str]

    def read(self, path: str) -> Iterator[Input | ChaintagError]:
        from chaintag.data.documents.inputs import inputs_of

        try:
            yield from inputs_of(path, **self.options)
        except ChaintagError as error:
            yield NamedFileError(*error.args) if path in self.named else error

    def items(self, files: Iterable[str]) -> Iterator[Item]:
        """The files' inputs. After the first input, a small file is left for a worker to read."""
        has_begun = False
        for path in files:
            if has_begun and path != "-" and _is_small(Path(path)):
                yield path
                continue
            for item in self.read(path):
                has_begun = has_begun or isinstance(item, Input)
                yield item
                if isinstance(item, NamedFileError):
                    return


def cut_into_shares(items: Iterable[Item], *, one_by_one: bool = False) -> Iterator[Share]:
    """The items in shares, which part no sentences that a model reads together."""
    share, filled = Share(), 0
    for run in zip(items) if one_by_one else _passages(items):
        size = sum(map(_size, run))
        if is_large := size > _LARGE_CHARACTERS:
            yield share
            share = Share(after=_end_of(share))
        share.items += run
        share.is_large, filled = is_large, filled + size
        if one_by_one or filled >= SHARE_CHARACTERS:
            yield share
            share, filled = Share(after=_end_of(share)), 0
    if share.items:
        yield share


@dataclass(frozen=True)
class ShareTagger:
    """Gives a share's output. `by_field` is None unless that is a table of entities."""

    tagger: Tagger
    options: Options
    reader: Reader
    to: str | None
    layout: OutputLayout
    by_field: bool | None
    on_terminal: bool
    keeps_empty: bool

    def __call__(self, share: Share, threads: int) -> TaggedShare:
        items: list[Input | ChaintagError] = []
        for item in share.items:
            items += self.reader.read(item) if isinstance(item, str) else [item]
            if items and isinstance(items[-1], NamedFileError):
                break
        inputs = [item for item in items if isinstance(item, Input)]
        faults = [item for item in items if isinstance(item, ChaintagError)]
        tagger, pairs = self.tagger.on_threads(threads), []
        try:
            pairs = _answered(inputs, tagger, self.options)
        except ChaintagError:
            # Such as too little memory. Each file is tried alone, to name the one at fault.
            for file, own in groupby(inputs, lambda given: given.file):
                try:
                    pairs += _answered(list(own), tagger, self.options)
                except ChaintagError as error:
                    message = f"{file}: {error}" if file else str(error)
                    if file in (None, STANDARD_INPUT, *self.reader.named):
                        faults.append(NamedFileError(message))
                        break
                    faults.append(ChaintagError(message))
        # A large share is not sent between processes, so its text need never be whole.
        texts = self._texts(pairs, share, tagger)
        return TaggedShare(texts if share.is_large else list(texts), len(inputs), faults)

    def _texts(
        self, pairs: list[tuple[Input, InputResult]], share: Share, tagger: Tagger
    ) -> Iterable[str | Gap]:
        if self.by_field is not None:
            records = ((given, self._with_person(given, own, tagger)) for given, own in pairs)
            rows = "".join(entity_rows(records, by_field=self.by_field))
            return [printable(rows) if self.on_terminal else rows]
        if not self.keeps_empty:
            pairs = [pair for pair in pairs if pair[1].record().tokens]
        return tagged_texts(
            pairs, to=self.to, layout=self.layout, on_terminal=self.on_terminal, after=share.after
        )

    def _with_person(self, given: Input, result: InputResult, tagger: Tagger) -> Tagged:
        """The record, with a name under a field such as `customer` as a person, failing better."""
        record, title = result.record(), (given.fields or {}).get("field")
        if not isinstance(title, str) or not isinstance(text := given.content, str):
            return record
        from chaintag.runtime.redaction.people import is_person, is_whole_name

        types, patterns = self.options["types"], self.options["patterns"]
        kind = next(filter(is_person, tagger.model.layers[0].tagset.types), None)
        if not kind or kind not in (types or [kind]) or not is_whole_name(text, title):
            return record
        found = (tagger.tag(text, patterns=patterns) if types else record).entities
        if any(e.text == text and (e.type == kind or (e.confidence or 0) > _SURE) for e in found):
            return record
        return tagger.tag(text, forced=[(0, len(text), kind)])


def _answered(
    inputs: list[Input], tagger: Tagger, options: Options
) -> list[tuple[Input, InputResult]]:
    batches = tagger.results([given.text_or_tokens for given in inputs], None, options)
    return list(zip(inputs, [own for batch in batches for own in batch.each()], strict=True))


def _passages(items: Iterable[Item]) -> Iterator[Collection[Item]]:
    def document_of(item: Item) -> object:
        if not isinstance(item, Input) or item.document is None or isinstance(item.content, str):
            return None
        return item.file, item.document

    return in_passages(items, document_of, lambda item: _size(item) // _TOKEN_CHARACTERS)


def _size(item: Item) -> int:
    """About how many characters an item has."""
    if isinstance(item, Input):
        if isinstance(item.content, str):
            return len(item.content) + _TOKEN_CHARACTERS
        return (len(item.content) or 1) * _TOKEN_CHARACTERS
    return Path(item).stat().st_size + 100 if isinstance(item, str) else 0


def _end_of(share: Share) -> tuple[str | None, int | None]:
    last = share.items[-1] if share.items else None
    return (last.file, last.line) if isinstance(last, Input) else (None, None)


def _is_small(path: Path) -> bool:
    """A compressed file may hold a hundred times its size."""
    return path.is_file() and path.suffix != ".gz" and path.stat().st_size <= _WHOLE_FILE_BYTES
