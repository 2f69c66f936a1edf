"""Sums up what was read from a file, and what looks wrong with it."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import zip_longest
from statistics import fmean, median
from typing import Any

from chaintag.data.annotation import levels_of
from chaintag.data.read.findings import Problem
from chaintag.data.read.reading import Corpus
from chaintag.data.sentence import Sentence
from chaintag.data.tagset import TagArray, TagSet
from chaintag.data.terminal import quoted


def summarise(corpus: Corpus) -> dict[str, Any]:
    """The summary that `inspect` shows, as JSON. A problem with the whole file has no line."""
    sentences, tagset = corpus.sentences, corpus.tagset
    layers = {
        name: _labels([sentence.layer(name) for sentence in sentences], own)
        for name, own in corpus.tagsets.items()
        if name
    }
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
        **_labels(sentences, tagset),
        **({"layers": layers} if layers else {}),
        "problems": [{"file": p.file, "line": p.line, "message": p.message} for p in problems],
    }


def _labels(sentences: Sequence[Sentence], tagset: TagSet) -> dict[str, Any]:
    """One layer's counts of tags and of entities and, if those are nested, of each level's."""
    is_nested = tagset.marks_spans and sentences[0].spans is not None
    spans = [(s.spans or ()) if is_nested else tagset.spans(s.tags or ()) for s in sentences]
    entities = Counter(kind for each in spans for _, _, kind in each)
    counts: dict[str, Any] = {
        "scheme": tagset.scheme,
        "tags": TagArray.of(sentence.tags or () for sentence in sentences).counts(),
        "entities": {kind: entities[kind] for kind in tagset.types},
    }
    if is_nested:
        levels = zip_longest(*map(levels_of, spans), fillvalue=())
        counts["levels"] = [sum(map(len, level)) for level in levels]
    return counts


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
