"""Recognises and describes lines of words that carry their tags, such as Ada/NNP wrote/VBD."""

from collections import Counter
from collections.abc import Sequence

from chaintag.data.read.description import TaggedWords
from chaintag.data.read.findings import Findings
from chaintag.data.read.options import ReadOptions
from chaintag.data.read.rows import Row, split_spaces
from chaintag.data.read.sniff.roles import find_features, only_tags, tag_columns
from chaintag.data.read.sniff.sample import (
    Sample,
    holds_parts_of_speech,
    holds_span_tags,
    span_types,
)
from chaintag.data.read.source import Source
from chaintag.data.terminal import quoted

# The earlier wins a tie, since a tag may hold the later: B_PER.
_SEPARATORS = "|/_"
_SAMPLE_LINES = 60
_WORDS_PER_LINE = 200
# The share of the words that must have a tag.
_TAGGED_SHARE = 0.8
# Tags that are not known by their names have this many characters at most.
_LONGEST_TAG = 12


def is_wordtag(source: Source, lines: Sequence[str], options: ReadOptions) -> bool:
    """Whether the words carry tags. Text that is to be tagged needs better evidence for it."""
    sentences = _sentences(lines)
    if 2 * sum(len(words) > 1 for words in sentences) <= len(sentences):
        return False  # One on each line is a table.
    separator, rows = _cut(sentences)
    if len(rows) < _TAGGED_SHARE * sum(map(len, sentences)):
        return False
    tags = [row[-1] for row in rows]
    spans = holds_span_tags(tags) and bool(span_types(tags))
    # A sentence's full stop carries a tag too, which is no word as in the path "./build".
    ends = (words[-1].split(separator) for words in sentences)
    stopped = sum(
        end[0] in (".", "。") and not (end[-1].islower() and len(end[-1]) > 2) for end in ends
    )
    short = max(map(len, tags)) <= _LONGEST_TAG and not any("." in tag[1:] for tag in tags)
    if spans or holds_parts_of_speech(tags) or (short and 2 * stopped > len(sentences)):
        return True
    # Words are often joined by _, so there the tags must be known ones.
    return options.labelled and separator != "_" and any(map(str.isalpha, tags))


def describe(source: Source, options: ReadOptions, found: Findings) -> TaggedWords:
    """The separator, and which part of a word is its tag. Options number the parts as columns."""
    lines = source.head(_SAMPLE_LINES)
    separator, rows = _cut(_sentences(lines))
    if not rows:
        raise source.error(None, "no word carries a tag, as in Ada/NNP or Ada|NNP|I-PER")
    sample = Sample([Row(1, "", row) for row in rows], None, source)
    token = sample.take(sample.chosen(options.token_column, "--token-column")) or 0
    sample.take([token])
    if options.side and len(sample.filled()) < 2:
        raise source.has_one_side()
    tags = sample.chosen_tags(options) or only_tags(tag_columns(sample, options) or sample.free)
    if options.labelled and token in tags.values():
        raise source.error(None, "--column and --token-column name the same column")
    first_line = 1
    for first_line, line in enumerate(lines, 1):
        if separator in line:
            break
        if line.strip():
            found.report(source, first_line, "title", f"skipped as a title: {quoted(line.strip())}")
    found.columns["tokens"] = f"part {token + 1}"
    for layer, at in tags.items():
        found.note_layer(layer, f"part {at + 1} of each word")
    found.unread = [f"part {at + 1}" for at in sample.free if at not in tags.values()]
    return TaggedWords(
        format=found.format,
        first_line=first_line,
        separator=separator,
        width=sample.width,
        token=token,
        tags=tags,
        features=find_features(sample, tags, options),
    )


def _sentences(lines: Sequence[str]) -> list[list[str]]:
    """The first words of each line, below any title."""
    filled = [split_spaces(line)[:_WORDS_PER_LINE] for line in lines if line.strip()]
    is_title = len(filled) > 1 and not {*"".join(filled[0])} & {*_SEPARATORS}
    return filled[is_title:]


def _cut(sentences: Sequence[Sequence[str]]) -> tuple[str, list[list[str]]]:
    """The separator that most words have, and the parts of those that have the usual number."""
    words = [word for words in sentences for word in words]
    separator = max(_SEPARATORS, key=lambda mark: sum(mark in word[1:-1] for word in words))
    counts = Counter(word.count(separator) for word in words if separator in word)
    cuts = max(counts, key=lambda count: (counts[count], -count), default=1)
    rows = [word.rsplit(separator, cuts) for word in words]
    return separator, [row for row in rows if len(row) > cuts and all(row)]
