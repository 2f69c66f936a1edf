"""Checks that files of gold tags and of predictions are about the same text."""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from itertools import chain, pairwise, zip_longest

from chaintag.data.annotation import levels_of
from chaintag.data.read.formats.spans import cut_at
from chaintag.data.sentence import Sentence
from chaintag.data.tagged import Tagged
from chaintag.data.tagset import Span, TagSet
from chaintag.data.terminal import quoted
from chaintag.errors import ChaintagError
from chaintag.scoring.scores import counted

_BIO = TagSet(("O",), "BIO")


def line_up(*files: Sequence[Sentence]) -> Sequence[Sequence[Sentence]]:
    """The files' sentences with the same tokens in each, or an error at the first difference.

    Files that mark spans in the same raw texts are compared by character, however each was cut.
    """
    gold = files[0]
    faults = [fault for other in files[1:] if (fault := _first_difference(gold, other))]
    if not faults:
        return files
    if not all(
        s.offsets and s.scheme != "plain" and len(s.annotations) == 1
        for file in files
        for s in file
    ):
        raise ChaintagError(faults[0])
    texts = [_by_text(file) for file in files]
    for other in texts[1:]:
        for wanted, found in zip_longest(texts[0], other):
            if not (wanted and found):
                raise ChaintagError(faults[0])
            if wanted[0].text != found[0].text:
                raise ChaintagError(_first_difference(wanted, found) or faults[0])
    recut = chain.from_iterable(map(_recut, zip(*texts, strict=True)))
    return list(zip(*recut, strict=True))


def raw_texts(sentences: Sequence[Sentence]) -> list[str]:
    """The texts that a file's sentences were cut from, in order."""
    return [first.text or "" for first, *_ in _by_text(sentences)]


def sentences_of(tagged: Tagged, scheme: str, *, nested: bool = False) -> Iterator[Sentence]:
    """A tagged raw text as reading it back from a file would give it."""
    spans = [(entity.start, entity.end, entity.type) for entity in tagged.entities]
    for start, end in tagged.sentences or ():
        part = slice(start, end)
        yield Sentence(
            tagged.tokens[part],
            tagged.tags[part],
            (tagged.offsets or ())[part],
            text=tagged.text,
            scheme=scheme,
            spans=_within(spans, start, end) if nested else None,
        )


def entity_confidences(gold: Sequence[Sentence], records: Sequence[Tagged]) -> dict[Span, float]:
    """Each predicted entity's confidence, by its span among all the gold's tokens.

    There is a record for each sentence of tokens, or for each raw text.
    """
    raw = records[0].text is not None
    confidences, before = {}, 0
    for sentences, record in zip(_by_text(gold) if raw else zip(gold), records, strict=True):
        offsets = [pair for sentence in sentences for pair in sentence.offsets or ()]
        for entity in record.entities:
            start = bisect_left(offsets, (entity.start_char or 0,)) if raw else entity.start
            end = bisect_left(offsets, (entity.end_char or 0,)) if raw else entity.end
            confidences[before + start, before + end, entity.type] = entity.confidence or 0.0
        before += sum(len(sentence.tokens) for sentence in sentences)
    return confidences


def _within(spans: Sequence[Span], start: int, end: int) -> tuple[Span, ...]:
    """The spans of one sentence, counted from its start. `spans` must be sorted by start."""
    first, last = (bisect_left(spans, edge, key=lambda span: span[0]) for edge in (start, end))
    return tuple((a - start, b - start, kind) for a, b, kind in spans[first:last])


def _first_difference(gold: Sequence[Sentence], other: Sequence[Sentence]) -> str | None:
    for wanted, found in zip(gold, other, strict=False):
        if wanted.tokens != found.tokens:
            pairs = enumerate(zip_longest(wanted.tokens, found.tokens))
            at = next(at for at, (a, b) in pairs if a != b)
            (here, has), (there, needs) = _describe(found, at), _describe(wanted, at)
            return f"{here}: the files do not line up: found {has}, but {there} has {needs}"
    if len(gold) == len(other):
        return None
    shorter, longer = sorted((gold, other), key=len)
    place, token = _describe(longer[len(shorter)], 0)
    return (
        f"{place}: the files do not line up: a sentence starts here with {token}, but "
        f"{shorter[0].file} has ended, after {counted(len(shorter), 'sentence')}"
    )


def _describe(sentence: Sentence, at: int) -> tuple[str, str]:
    if at < len(sentence.tokens):
        return f"{sentence.file}:{sentence.line_of(at)}", quoted(sentence.tokens[at])
    line = sentence.line_of(at - 1) or 0
    on_one_line = at > 1 and line == sentence.line
    return f"{sentence.file}:{line + (not on_one_line)}", "the end of the sentence"


def _by_text(sentences: Sequence[Sentence]) -> list[list[Sentence]]:
    """The sentences, grouped by the raw text that they were cut from."""
    texts: list[list[Sentence]] = []
    end = 0
    for sentence in sentences:
        offsets = sentence.offsets or ()
        if not texts or sentence.text is not texts[-1][0].text or offsets[0][0] < end:
            texts.append([])
        texts[-1].append(sentence)
        end = offsets[-1][1]
    return texts


def _recut(versions: Sequence[Sequence[Sentence]]) -> Iterator[list[Sentence]]:
    """Each sentence of one text, once for each file's version of the text. The gold's is first.

    The gold's tokens are cut at every span's edges, and its sentences joined where a span crosses.
    """
    text = versions[0][0].text or ""
    spans_by_file = [
        [(e.start_char or 0, e.end_char or 0, e.type) for s in version for e in s.entities]
        for version in versions
    ]
    edges = (edge for spans in spans_by_file for start, end, _ in spans for edge in (start, end))
    offsets = tuple(cut_at((pair for s in versions[0] for pair in s.offsets or ()), edges))
    tokens = tuple(text[start:end] for start, end in offsets)
    files = []
    for version, spans in zip(versions, spans_by_file, strict=True):
        places = [(bisect_left(offsets, (a,)), bisect_left(offsets, (b,)), t) for a, b, t in spans]
        places = [place for place in places if place[0] < place[1]]
        is_nested = version[0].spans is not None
        # Even flat entities overlap if they meet inside a multiword token.
        outermost = levels_of(places)[0] if places else places
        files.append((tuple(_BIO.encode(outermost, len(tokens))), places if is_nested else None))
    starts = (bisect_left(offsets, s.offsets[0][:1]) for s in versions[0] if s.offsets)
    breaks = [at for at in starts if all(tags[at][0] != "I" for tags, _ in files)]
    for a, b in pairwise([*breaks, len(tokens)]):
        yield [
            Sentence(
                tokens[a:b],
                tags[a:b],
                offsets[a:b],
                text=text,
                scheme="BIO",
                spans=None if nested is None else _within(nested, a, b),
            )
            for tags, nested in files
        ]
