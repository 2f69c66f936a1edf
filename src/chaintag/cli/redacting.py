"""`tag --to redacted`: documents again, with a placeholder for each entity and identifier."""

import argparse
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import starmap
from pathlib import Path
from typing import NamedTuple

from chaintag.cli.rewriting import KeyFile, OutputFolder, named_files, write_texts
from chaintag.data.documents.document import Document, Piece, ReadingOptions, Slot
from chaintag.data.documents.folders import Failures
from chaintag.data.documents.inputs import warn_of_left_out
from chaintag.data.documents.kinds import kind_by_name, kind_of, load_document
from chaintag.data.read.source import Source
from chaintag.data.write.suffixes import output_format, output_suffix
from chaintag.errors import ChaintagError
from chaintag.families.loading import load
from chaintag.runtime.redaction.legible import DATA
from chaintag.runtime.redaction.placeholders import Placeholders
from chaintag.runtime.redaction.redactor import Redactor, Removals
from chaintag.runtime.redaction.spreading import Found
from chaintag.runtime.scheduling import in_processes, in_shares
from chaintag.runtime.tagger import RedactionOptions, Tagger

# Small files share a call of the model up to this many bytes. With a key there are no workers to
# keep busy, and it is written again for each share, so those are larger.
_SHARE_BYTES, _KEYED_SHARE_BYTES = 100_000, 1_000_000
_LARGE_BYTES = 2_000_000


class RedactedFile(NamedTuple):
    name: str
    text: str
    becomes_text: bool
    found: Found


class FileShare(NamedTuple):
    paths: list[str]
    is_large: bool


@dataclass(frozen=True)
class ShareRedactor:
    """Reads some files and gives each one redacted, or else its fault."""

    tagger: Tagger
    options: RedactionOptions
    reading: ReadingOptions
    encoding: str
    format: str | None
    placeholders: Placeholders

    def __call__(self, share: FileShare, threads: int) -> dict[str, RedactedFile | ChaintagError]:
        outcomes: dict[str, RedactedFile | ChaintagError] = {}
        documents = {}
        for path in share.paths:
            try:
                documents[path] = load_document(
                    path, self.reading, encoding=self.encoding, format=self.format
                )
            except ChaintagError as error:
                outcomes[path] = ChaintagError(*error.args)  # whose traceback holds no file
        redactor = self.tagger.on_threads(threads).redactor(**self.options)
        found = redactor.find(list(documents.values()))
        for (path, document), findings in zip(documents.items(), found, strict=True):
            try:
                outcomes[path] = _redacted(document, findings, self.placeholders)
            except ChaintagError as error:
                outcomes[path] = ChaintagError(*error.args)
        return {path: outcomes[path] for path in share.paths}


def redact(args: argparse.Namespace, *, typed: bool) -> None:
    """A folder with `-o` gives a new folder of the same files. All else goes to one output."""
    _check_output_name(args)
    tagger = load(args.model, threads=args.threads, precision=args.precision, layers=args.layers)
    options: RedactionOptions = {
        "types": args.types,
        "patterns": args.patterns,
        "theta": (args.threshold or None) if args.theta is None else args.theta,
        "abbreviations": args.abbreviations,
        "split_sentences": not args.no_split_sentences,
    }
    redactor = tagger.redactor(**options)
    key, failures = KeyFile(args.key), Failures()
    placeholders = Placeholders(key.entries)
    if args.text or (typed and args.files in ([], ["-"])):
        found = _given(args, redactor) if args.text else _typed(args, redactor)
        groups = ([_redacted(*each, placeholders) for each in group] for group in found)
        write_texts(_texts(groups, key), args.output, at_once=typed)
        return
    files, reading = named_files(args), ReadingOptions(args.unit or "file", args.fields)
    work = ShareRedactor(tagger, options, reading, args.encoding, args.format, placeholders)
    # A key's numbers follow the order of the files, and only this process has standard input.
    processes = 1 if args.key or "-" in files else tagger.processes
    full = _KEYED_SHARE_BYTES if args.key else _SHARE_BYTES
    shares = starmap(FileShare, in_shares(zip(files), _size, full=full, large=_LARGE_BYTES))

    def readable() -> Iterator[list[RedactedFile]]:
        for outcomes in in_processes(work, shares, processes=processes, threads=tagger.threads):
            for path, outcome in outcomes.items():
                if isinstance(outcome, ChaintagError):
                    if path in args.files or path == "-":
                        raise outcome
                    failures.add(outcome)
            yield [each for each in outcomes.values() if isinstance(each, RedactedFile)]

    if OutputFolder.is_meant(args):
        with OutputFolder(args) as folder:
            known = Found()
            for group in readable():
                for each in group:
                    known.update(each.found)
                    folder.add(files[each.name], each.text, is_text=each.becomes_text)
            names = _redacted_names(folder.names, redactor, known, placeholders)
            key.save()
            folder.finish(names)
    else:
        write_texts(_texts(readable(), key), args.output)
    failures.check()


def _check_output_name(args: argparse.Namespace) -> None:
    """A file keeps its kind of name, such as .html, unless it is written as plain text."""
    kind = kind_by_name(suffix := output_suffix(args.output))
    given = {kind_by_name(output_suffix(name)) for name in args.files}
    is_alike = suffix in map(output_suffix, args.files) or (kind and given <= {kind, None})
    if not OutputFolder.is_meant(args) and (not is_alike or (kind and kind.magic)):
        output_format(args.output, "redacted", {})


def _size(path: str) -> int:
    return Path(path).stat().st_size if Path(path).is_file() else 0


def _given(
    args: argparse.Namespace, redactor: Redactor
) -> Iterator[list[tuple[Document, Removals]]]:
    documents = [Document.of_text(text + "\n") for text in args.text]
    yield list(zip(documents, redactor.find(documents), strict=True))


def _typed(
    args: argparse.Namespace, redactor: Redactor
) -> Iterator[list[tuple[Document, Removals]]]:
    """Each line as it comes. What one shows is removed from the later ones too."""
    known = Found()
    with Source("-", args.encoding) as source:
        if not kind_of(source).is_legible:
            raise source.error(None, "only plain text is redacted line by line")
        for line in source.lines():
            (findings,) = redactor.find([document := Document.of_text(line)], known)
            known.update(findings.found)
            yield [(document, findings)]


def _texts(groups: Iterable[list[RedactedFile]], key: KeyFile) -> Iterator[str]:
    """No text is given out before the key has its placeholders."""
    for group in groups:
        key.save()
        yield from (each.text for each in group)


def _redacted(document: Document, findings: Removals, placeholders: Placeholders) -> RedactedFile:
    if findings.refusal:
        raise ChaintagError(f"{document.name}: {findings.refusal}")
    data = [piece for piece, spans in findings.removals.items() for s in spans if s[2] == DATA]
    if data:
        count = f", {len(data):,} times" * (len(data) > 1)
        document.left_out.append(f"a data: URL or base64, which cannot be read{count}")
    warn_of_left_out(document)
    text = placeholders.write(document, findings.removals)
    return RedactedFile(document.name, text, document.becomes_text, findings.found)


def _redacted_names(
    names: list[str], redactor: Redactor, known: Found, placeholders: Placeholders
) -> dict[str, str]:
    """The names of files and folders, without what they or any of the documents show."""
    pieces = [Piece(name, is_content=False) for name in names]
    (findings,) = redactor.find([Document("names", list(map(Slot.of, pieces)))], known)
    return {
        piece.text: placeholders.write(Document("name", [Slot.of(piece)]), findings.removals)
        for piece in pieces
    }
