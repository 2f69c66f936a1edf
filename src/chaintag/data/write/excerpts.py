"""Writes some of a file's sentences by copying their lines, with every column and comment."""

import re
from collections.abc import Container, Iterable, Iterator, Sequence
from itertools import groupby

from chaintag.data.read.formats.rows import NEW_DOCUMENT, is_docstart
from chaintag.data.sentence import Sentence

# The lines that declare the columns of WebAnno TSV and of CoNLL-U Plus.
_DECLARATION = re.compile(r"#FORMAT=|#T_[A-Z]+=|#\s*global\.")
_SEPARATOR = re.compile(r"[\s,;|]")


class Excerpts:
    """A file's lines, cut into a header, a mark for each document and a block for each sentence.

    The header has at least `header_lines`. Between sentences, a run of lines that holds one of
    `bad_lines` is left out. What this gives must be read back: not every format can be cut so.
    """

    def __init__(
        self,
        lines: Sequence[str],
        sentences: Sequence[Sentence],
        header_lines: int,
        bad_lines: Container[int],
    ) -> None:
        self.sentences = sentences
        starts = [(sentence.line or 1) - 1 for sentence in sentences]
        declared = [
            at + 1 for at, line in enumerate(lines[: starts[0]]) if _DECLARATION.match(line)
        ]
        done = max([header_lines, *declared])
        self.header = "".join(lines[:done])
        self.marks: dict[int | None, str] = {}
        self.blocks = []

        def sound(first: int, end: int) -> list[str]:
            kept: list[str] = []
            is_block = False  # A bad run that stands alone takes its blank lines with it.
            for _, group in groupby(range(first, end), lambda at: _blank(lines[at])):
                run = list(group)
                is_bad = any(at + 1 in bad_lines for at in run)
                if not (is_bad or is_block):
                    kept += lines[run[0] : run[-1] + 1]
                is_block = is_bad and (run[0] == 0 or _blank(lines[run[0] - 1]))
            return kept

        for sentence, start, following in zip(sentences, starts, [*starts[1:], None], strict=True):
            before = sound(done, start)
            if sentence.document not in self.marks:
                mark, before = _cut_after_mark(before)
                # The mark outlives a first sentence that was skipped.
                lost = [line for line in lines[done:start] if _starts_document(line)]
                self.marks[sentence.document] = mark or "".join(lost[-1:])
            last = max(done, sentence.line_of(len(sentence.tokens) - 1) or 0)
            # The lines up to a blank one, such as an empty node, still belong to the sentence.
            ends = (at + 1 for at in range(last, following or 0) if _blank(lines[at]))
            end = len(lines) if following is None else next(ends, last)
            self.blocks.append(
                "".join([*before, *lines[max(done, start) : last], *sound(last, end)])
            )
            done = end

    def text(self, places: Iterable[int]) -> Iterator[str]:
        """A file of the sentences at these places, which are in order."""
        yield self.header
        for document, run in groupby(places, lambda at: self.sentences[at].document):
            yield self.marks[document]
            yield from (self.blocks[at] for at in run)


def _cut_after_mark(lines: Sequence[str]) -> tuple[str, list[str]]:
    """The lines as far as the last that starts a document, with its blank line, and the rest."""
    end = max((at + 1 for at, line in enumerate(lines) if _starts_document(line)), default=0)
    end += 0 < end < len(lines) and _blank(lines[end])
    return "".join(lines[:end]), list(lines[end:])


def _blank(line: str) -> bool:
    return not line.strip(" \t\r\n")


def _starts_document(line: str) -> bool:
    return bool(NEW_DOCUMENT.match(line)) or any(map(is_docstart, _SEPARATOR.split(line, 2)[:2]))
