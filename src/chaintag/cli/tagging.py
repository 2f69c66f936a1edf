"""The work of `tag`: its input is cut into shares, and each is read, tagged and turned into text.

A share's text depends on no other share, so worker processes can take one each.
"""

from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path
from typing import Any, NamedTuple

from chaintag.data.read.inputs import Input, UnreadPart, all_read
from chaintag.data.read.source import STANDARD_INPUT
from chaintag.data.tagged import Tagged
from chaintag.data.terminal import printable
from chaintag.data.write.entities import entity_rows
from chaintag.data.write.layout import OutputLayout
from chaintag.data.write.writing import Gap, tagged_texts
from chaintag.errors import ChaintagError
from chaintag.runtime.backend import document_of
from chaintag.runtime.batch import InputResult
from chaintag.runtime.batching import in_passages
from chaintag.runtime.scheduling import in_shares
from chaintag.runtime.tagger import Options, Tagger

# About a tenth of a second's work: enough to be worth sending, and little to wait for at the end.
SHARE_CHARACTERS = 60_000
# A file up to this size is read by the worker that tags it. A longer one is read here, and cut.
_WHOLE_FILE_BYTES = 250_000
# A text of more characters is tagged alone, with all the threads.
_LARGE_CHARACTERS = 1_000_000
_TOKEN_CHARACTERS, _FILE_CHARACTERS = 6, 100  # what a token counts as, and opening a file
# Above this confidence, an entity of another type keeps a cell that its column calls a person.
_SURE = 0.6


class UnreadFile(NamedTuple):
    path: str
    size: int


Item = Input | UnreadPart | UnreadFile | ChaintagError  # the last is a file's fault


class NamedFileError(ChaintagError):
    """The fault of a file that the user named. It ends the command, after the answers before it."""


class Share(NamedTuple):
    """Some of the input, in order. `after` is the file and line of the input before it."""

    items: list[Item]
    is_large: bool
    after: tuple[str | None, int | None]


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

    def read(self, item: Item) -> Iterator[Input | ChaintagError]:
        """An item's inputs, and then any fault."""
        try:
            match item:
                case UnreadFile():
                    yield from all_read(self._inputs_of(item.path))
                case UnreadPart():
                    yield from item.read()
                case _:
                    yield item
        except ChaintagError as error:
            is_named = not isinstance(item, UnreadFile) or item.path in self.named
            yield NamedFileError(*error.args) if is_named else error

    def items(self, files: Iterable[str]) -> Iterator[Item]:
        """The files' inputs. After the first input, whatever a worker can read is left for one."""
        has_begun = False
        for path in files:
            if has_begun and (unread := _if_small(path)):
                yield unread
                continue
            # A fault must end the file's answers, and only that of a named file ends them all.
            items, is_named = self._inputs_of(path), path in self.named
            try:
                for item in items if is_named else all_read(items):
                    has_begun = True
                    yield item
            except ChaintagError as error:
                yield NamedFileError(*error.args) if is_named else error
                if is_named:
                    return

    def _inputs_of(self, path: str) -> Iterator[Input | UnreadPart]:
        from chaintag.data.documents.inputs import inputs_of

        return inputs_of(path, **self.options)


def cut_into_shares(items: Iterable[Item], *, one_by_one: bool = False) -> Iterator[Share]:
    """The items in shares, which part no sentences that a model reads together."""
    runs = zip(items) if one_by_one else in_passages(items, _document_of, _tokens)
    full = 0 if one_by_one else SHARE_CHARACTERS
    after: tuple[str | None, int | None] = (None, None)
    for own, is_large in in_shares(runs, _size, full=full, large=_LARGE_CHARACTERS):
        yield Share(own, is_large, after)
        last = own[-1]
        after = (last.file, last.line) if isinstance(last, Input | UnreadPart) else (None, None)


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
            items += self.reader.read(item)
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


def _document_of(item: Item) -> object:
    return document_of(item) if isinstance(item, Input) and _tokens(item) else None


def _tokens(item: Item) -> int:
    """The tokens of an input that is given as tokens, and else 0."""
    if isinstance(item, Input) and not isinstance(item.content, str):
        return len(item.content) or 1
    return 0


def _size(item: Item) -> int:
    """About how many characters an item has."""
    if isinstance(item, Input):
        return _tokens(item) * _TOKEN_CHARACTERS or len(item.content) + _TOKEN_CHARACTERS
    if isinstance(item, UnreadPart):
        return SHARE_CHARACTERS
    return item.size + _FILE_CHARACTERS if isinstance(item, UnreadFile) else 0


def _if_small(path: str) -> UnreadFile | None:
    """A compressed file is never small, since it may hold a hundred times its size."""
    if path == "-" or path.endswith(".gz") or not Path(path).is_file():
        return None
    size = Path(path).stat().st_size
    return UnreadFile(path, size) if size <= _WHOLE_FILE_BYTES else None
