"""Reads a sentence on each line, whose words carry their tags: Ada/NNP or Ada|NNP|I-PER."""

from collections.abc import Iterator

from chaintag.data.read.description import TaggedWords
from chaintag.data.read.findings import Findings
from chaintag.data.read.options import ReadOptions
from chaintag.data.read.record import Record
from chaintag.data.read.rows import is_docstart, split_spaces
from chaintag.data.read.source import Source
from chaintag.data.terminal import quoted


def parse(
    source: Source, description: TaggedWords, options: ReadOptions, found: Findings
) -> Iterator[Record]:
    separator, width = description.separator, description.width
    example = separator.join(["word", *["TAG"] * (width - 1)])
    document, started = None, False
    for number, line in enumerate(source.lines(), 1):
        words = split_spaces(line)
        rows = [word.rsplit(separator, width - 1) for word in words]
        if not rows or (number < description.first_line):
            continue
        if len(rows) == 1 and is_docstart(rows[0][0]):
            document, started = (document or 0) + started, False
            continue
        faulty = (w for w, row in zip(words, rows, strict=True) if len(row) < width or "" in row)
        if word := next(faulty, None):
            found.skip(source.error(number, f"expected {example}, but found {quoted(word)}"))
            continue
        parts = list(zip(*rows, strict=True))
        # The Penn Treebank writes 1/2 as 1\/2.
        tokens = [token.replace("\\/", "/") for token in parts[description.token]]
        started = True
        yield Record(
            source.name,
            number,
            tokens,
            layers={layer: [parts[at]] for layer, at in description.tags.items()},
            document=document,
            lines=[number] * len(tokens),
            columns={name: list(parts[at]) for name, at in description.features.items()},
        )
