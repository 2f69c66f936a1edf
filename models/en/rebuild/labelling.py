"""The stage that gives every source its entities: those it came with, or else the teacher's."""

import json
import logging
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from itertools import islice, pairwise
from pathlib import Path

from chaintag.data.text.tokenizer import Tokenizer
from chaintag.model.writing import write_whole
from models.en.rebuild.held_out import HeldOut
from models.en.rebuild.sources import BREAK, SOURCES, Document, Span

log = logging.getLogger("build")

# From texts to the entities of each, or to None for one that is too long to read.
Teacher = Callable[[Sequence[str]], list[list[Span] | None]]

# About 130 subwords. The teacher was trained on windows of 144.
PASSAGE_CHARACTERS = 560
_DOCUMENTS_AT_ONCE = 200


def label_sources(corpora: Path, work: Path, open_teacher: Callable[[], Teacher]) -> None:
    """Writes each source that the work folder lacks. The teacher is opened only if needed."""
    teacher = cache(open_teacher)
    (work / "labelled").mkdir(parents=True, exist_ok=True)
    missing = [name for name in SOURCES if not _file(work, name).exists()]
    if not missing:
        return
    held_out = HeldOut(corpora)
    for name in missing:
        documents, lines = SOURCES[name](corpora, held_out), []
        while some := list(islice(documents, _DOCUMENTS_AT_ONCE)):
            found = [document for document in some if document.spans is not None]
            if texts := [document.text for document in some if document.spans is None]:
                found += labelled(texts, teacher())
            lines += [json.dumps(document) + "\n" for document in found]
        write_whole(_file(work, name), "".join(lines).encode())
        log.info(f"{name}: {len(lines):,} labelled documents")


def read_labelled(work: Path, name: str) -> Iterator[tuple[str, list[Span]]]:
    """The texts of a source, each with its entities."""
    with _file(work, name).open(encoding="utf-8") as lines:
        for text, spans in map(json.loads, lines):
            yield text, [(start, end, kind) for start, end, kind in spans]


def labelled(texts: Sequence[str], teacher: Teacher) -> list[Document]:
    """The texts with the teacher's entities, less any passage that is too long for it."""
    tokenizer = Tokenizer()
    passages = [list(passages_of(text, tokenizer)) for text in texts]
    answers = iter(teacher([passage for own in passages for passage in own]))
    documents = []
    for own in passages:
        text, spans = "", []
        for passage, found in zip(own, answers, strict=False):
            if found is not None:
                spans += [(len(text) + start, len(text) + end, kind) for start, end, kind in found]
                text += passage if passage.endswith(BREAK) else passage.rstrip() + BREAK
        documents.append(Document(text.rstrip(), spans))
    return [document for document in documents if document.text]


def passages_of(text: str, tokenizer: Tokenizer) -> Iterator[str]:
    """The text in runs of sentences that the teacher reads at once. A long one stands alone."""
    tokens, sentences = tokenizer.split(text)
    bounds, first = [0, *(tokens[start][0] for start, _ in sentences[1:]), len(text)], 0
    for start, end in pairwise(bounds):
        if start > first and end - first > PASSAGE_CHARACTERS:
            yield text[first:start]
            first = start
    yield text[first:]


def _file(work: Path, name: str) -> Path:
    return work / "labelled" / f"{name}.jsonl"
