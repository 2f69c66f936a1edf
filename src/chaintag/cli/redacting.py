"""`tag --to redacted`: documents again, with a placeholder for each entity and identifier."""

import argparse
from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import Path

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
from chaintag.runtime.redaction.redactor import Findings, Redactor
from chaintag.runtime.redaction.spreading import Found

# Small files share a call of the model, and a writing of the key, up to this many bytes.
_SHARE_BYTES = 1_000_000

Outcome = tuple[Document, Findings] | ChaintagError


def redact(args: argparse.Namespace, *, typed: bool) -> None:
    """A folder with `-o` gives a new folder of the same files. All else goes to one output."""
    _check_output_name(args)
    tagger = load(args.model, threads=args.threads, precision=args.precision, layers=args.layers)
    redactor = tagger.redactor(
        types=args.types,
        patterns=args.patterns,
        theta=(args.threshold or None) if args.theta is None else args.theta,
        abbreviations=args.abbreviations,
        split_sentences=not args.no_split_sentences,
    )
    key, failures = KeyFile(args.key), Failures()
    placeholders = Placeholders(key.entries)
    if args.text or (typed and args.files in ([], ["-"])):
        groups = _given(args, redactor) if args.text else _typed(args, redactor)
        write_texts(_texts(groups, placeholders, key), args.output, at_once=typed)
        return
    files = named_files(args)
    examine = partial(
        examined,
        redactor=redactor,
        options=ReadingOptions(args.unit or "file", args.fields),
        encoding=args.encoding,
        format=args.format,
    )

    def readable() -> Iterator[list[tuple[Document, Findings]]]:
        for share in _shares(files):
            outcomes = examine(share)
            for path, outcome in zip(share, outcomes, strict=True):
                if isinstance(outcome, ChaintagError):
                    if path in args.files or path == "-":
                        raise outcome
                    failures.add(outcome)
            yield [outcome for outcome in outcomes if not isinstance(outcome, ChaintagError)]

    if OutputFolder.is_meant(args):
        with OutputFolder(args) as folder:
            known = Found()
            for group in readable():
                for document, findings in group:
                    known.update(findings.found)
                    text = _text(document, findings, placeholders)
                    folder.add(files[document.name], text, is_text=document.becomes_text)
            names = _redacted_names(folder.names, redactor, known, placeholders)
            key.save()
            folder.finish(names)
    else:
        write_texts(_texts(readable(), placeholders, key), args.output)
    failures.check()


def _check_output_name(args: argparse.Namespace) -> None:
    """A file keeps its kind of name, such as .html, unless it is written as plain text."""
    kind = kind_by_name(suffix := output_suffix(args.output))
    given = {kind_by_name(output_suffix(name)) for name in args.files}
    is_alike = suffix in map(output_suffix, args.files) or (kind and given <= {kind, None})
    if not OutputFolder.is_meant(args) and (not is_alike or (kind and kind.magic)):
        output_format(args.output, "redacted", {})


def examined(
    paths: list[str],
    *,
    redactor: Redactor,
    options: ReadingOptions,
    encoding: str,
    format: str | None,
) -> list[Outcome]:
    """Each file with what must go from it, or else its fault. It changes nothing."""
    loaded: list[Document | ChaintagError] = []
    for path in paths:
        try:
            loaded.append(load_document(path, options, encoding=encoding, format=format))
        except ChaintagError as error:
            loaded.append(error)
    found = iter(redactor.find([each for each in loaded if isinstance(each, Document)]))
    return [_outcome(each, next(found)) if isinstance(each, Document) else each for each in loaded]


def _outcome(document: Document, findings: Findings) -> Outcome:
    if findings.refusal:
        return ChaintagError(f"{document.name}: {findings.refusal}")
    return document, findings


def _shares(paths: Iterable[str]) -> Iterator[list[str]]:
    share, size = [], 0
    for path in paths:
        share.append(path)
        if (
            size := size + (Path(path).stat().st_size if Path(path).is_file() else 0)
        ) > _SHARE_BYTES:
            yield share
            share, size = [], 0
    yield share


def _given(
    args: argparse.Namespace, redactor: Redactor
) -> Iterator[list[tuple[Document, Findings]]]:
    documents = [Document.of_text(text + "\n") for text in args.text]
    yield list(map(_accepted, documents, redactor.find(documents)))


def _typed(
    args: argparse.Namespace, redactor: Redactor
) -> Iterator[list[tuple[Document, Findings]]]:
    """Each line as it comes. What one shows is removed from the later ones too."""
    known = Found()
    with Source("-", args.encoding) as source:
        if not kind_of(source).is_legible:
            raise source.error(None, "only plain text is redacted line by line")
        for line in source.lines():
            (findings,) = redactor.find([document := Document.of_text(line)], known)
            known.update(findings.found)
            yield [_accepted(document, findings)]


def _accepted(document: Document, findings: Findings) -> tuple[Document, Findings]:
    if isinstance(outcome := _outcome(document, findings), ChaintagError):
        raise outcome
    return outcome


def _texts(
    groups: Iterable[list[tuple[Document, Findings]]], placeholders: Placeholders, key: KeyFile
) -> Iterator[str]:
    """No text is given out before the key has its placeholders."""
    for group in groups:
        texts = [_text(document, findings, placeholders) for document, findings in group]
        key.save()
        yield from texts


def _text(document: Document, findings: Findings, placeholders: Placeholders) -> str:
    data = [piece for piece, spans in findings.removals.items() for s in spans if s[2] == DATA]
    if data:
        count = f", {len(data):,} times" * (len(data) > 1)
        document.left_out.append(f"a data: URL or base64, which cannot be read{count}")
    warn_of_left_out(document)
    return placeholders.write(document, findings.removals)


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
