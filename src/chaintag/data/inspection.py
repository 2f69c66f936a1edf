"""Sums up what was read from a file, and what looks wrong with it."""

from collections import Counter
from collections.abc import Iterator, Sequence
from statistics import fmean, median
from typing import Any

from chaintag.data.findings import Problem
from chaintag.data.reading import Corpus
from chaintag.data.sentence import Sentence
from chaintag.data.tagset import TagArray, TagSet
from chaintag.data.terminal import quoted


def summarise(corpus: Corpus) -> dict[str, Any]:
    """The summary that `inspect` shows, as JSON. A problem with the whole file has no line."""
    sentences, tagset = corpus.sentences, corpus.tagset
    array = TagArray.of(sentence.tags or () for sentence in sentences)
    entities = Counter(kind for s in sentences for _, _, kind in tagset.spans(s.tags or ()))
    lengths = [len(sentence.tokens) for sentence in sentences]
    problems = [*corpus.problems, *_conflicts(sentences, tagset)]
    problems.sort(key=lambda problem: (problem.file, problem.line or 0))
    return {
        "format": corpus.format,
        "columns": dict(corpus.columns),
        "scheme": tagset.scheme,
        "documents": len({sentence.document for sentence in sentences} - {None}),
        "sentences": len(sentences),
        "tokens": sum(lengths),
        **({"skipped": corpus.skipped} if corpus.skipped else {}),
        "lengths": {
            "shortest": min(lengths),
            "median": median(lengths),
            "mean": fmean(lengths),
            "longest": max(lengths),
            "longest_token": max(max(map(len, sentence.tokens)) for sentence in sentences),
        },
        "tags": array.counts(),
        "entities": {kind: entities[kind] for kind in tagset.types},
        "problems": [{"file": p.file, "line": p.line, "message": p.message} for p in problems],
    }


def _conflicts(sentences: Sequence[Sentence], tagset: TagSet) -> Iterator[Problem]:
    """A problem for each sentence that recurs with other labels."""
    seen: dict[tuple[str, ...], Sentence] = {}
    for sentence in sentences:
        first = seen.setdefault(sentence.tokens, sentence)
        here, there = sentence.tags or (), first.tags or ()
        if here == there or (tagset.marks_spans and tagset.spans(here) == tagset.spans(there)):
            continue
        at = next(at for at in range(len(here)) if here[at] != there[at])
        place = (
            f"line {first.line}" if first.file == sentence.file else f"{first.file}:{first.line}"
        )
        message = (
            f"the same sentence is labelled differently on {place}: "
            f"{quoted(sentence.tokens[at])} is {here[at]} here and {there[at]} there"
        )
        yield Problem(sentence.file or "", sentence.line, "conflict", message)
