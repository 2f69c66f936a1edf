"""Writes some of a file's sentences by copying their lines, with every column and comment."""

import re
from collections.abc import Container, Iterable, Iterator, Sequence
from itertools import groupby

from chaintag.data.formats.rows import is_docstart
from chaintag.data.sentence import Sentence

# The lines that declare the columns of WebAnno TSV and of CoNLL-U Plus.
_DECLARATION = re.compile(r"#FORMAT=|#T_[A-Z]+=|#\s*global\.")
_NEW_DOCUMENT = re.compile(r"#+\s*(newdoc|begin document)")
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
            runs = [
                list(run) for _, run in groupby(range(first, end), lambda at: _blank(lines[at]))
            ]
            kept = (run for run in runs if not any(at + 1 in bad_lines for at in run))
            return [lines[at] for run in kept for at in run]

        for sentence, start, following in zip(sentences, starts, [*starts[1:], None], strict=True):
            before = sound(done, start)
            if marked := [at for at, line in enumerate(before) if _starts_document(line)]:
                end = marked[-1] + 1
                end += end < len(before) and _blank(before[end])
                self.marks[sentence.document], before = "".join(before[:end]), before[end:]
            last = max(done, sentence.line_of(len(sentence.tokens) - 1) or 0)
            # The lines up to a blank one, such as an empty node, still belong to the sentence.
            gap = range(last, len(lines) if following is None else following)
            blank = next((at for at in gap if _blank(lines[at])), None)
            end = blank + 1 if blank is not None else len(lines) if following is None else last
            self.blocks.append(
                "".join([*before, *lines[max(done, start) : last], *sound(last, end)])
            )
            done = end

    def text(self, places: Iterable[int]) -> Iterator[str]:
        """A file of the sentences at these places, which are in order."""
        yield self.header
        for document, run in groupby(places, lambda at: self.sentences[at].document):
            yield self.marks.get(document, "")
            yield from (self.blocks[at] for at in run)


def _blank(line: str) -> bool:
    return not line.strip(" \t\r\n")


def _starts_document(line: str) -> bool:
    return bool(_NEW_DOCUMENT.match(line)) or any(map(is_docstart, _SEPARATOR.split(line, 2)[:2]))
