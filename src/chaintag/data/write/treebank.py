"""Writes CoNLL-U with several layers, nested entities and multiword tokens."""

import re
from bisect import bisect_left
from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby
from unicodedata import normalize

from chaintag.data.annotation import EMPTY
from chaintag.data.read import names
from chaintag.data.read.cells import DEFAULT_KEY, MiscKey
from chaintag.data.sentence import Multiword, Sentence
from chaintag.data.tagged import Tagged
from chaintag.data.write.columns import checked_cells, sentence_slices
from chaintag.data.write.layout import Layout, TagColumn
from chaintag.errors import ChaintagError

_LEMMA, _MISC = names.CONLLU.index("lemma"), names.CONLLU.index("misc")
# Other names for its columns, as spaCy and many tables have them.
_ALIASES = {"lemmas": "lemma", "pos": "upos", "morph": "feats"}
_NOT_IN_KEY = re.compile(r"[=|\s]+")


def places_for(schemes: Mapping[str, str], chosen: Sequence[str] = ()) -> list[str]:
    """Where CoNLL-U has each layer: as chosen, or in the column of its name, or in MISC."""
    if chosen and len(chosen) != len(schemes):
        raise ChaintagError(f"--column: name one column for each layer: {', '.join(schemes)}")
    places: list[str] = []
    for (name, scheme), choice in zip(schemes.items(), chosen or schemes, strict=True):
        title, _, key = choice.partition(":")
        title = (
            names.CONLLU[int(title) - 1]
            if chosen and title in map(str, range(1, 11))
            else title.lower()
        )
        title = title if _ALIASES.get(title) in schemes else _ALIASES.get(title, title)
        if title in names.CONLLU[_LEMMA:_MISC] and not key and (chosen or scheme == "plain"):
            place = title
        elif title == "misc" and not _NOT_IN_KEY.search(key):
            place = f"misc:{key or (DEFAULT_KEY if scheme != 'plain' else 'Misc')}"
        elif chosen:
            usable = ", ".join(names.CONLLU[_LEMMA:_MISC])
            raise ChaintagError(f"--column {choice}: use one of {usable}, or misc:KEY")
        elif name.isdigit():
            is_first = scheme != "plain" and f"misc:{DEFAULT_KEY}" not in places
            place = f"misc:{DEFAULT_KEY}" if is_first else f"misc:Column{name}"
        else:
            place = f"misc:{_NOT_IN_KEY.sub('_', name)}"
        if place in places:
            raise ChaintagError(f"two layers would go in CoNLL-U's {place}. Name others: --column")
        places.append(place)
    return places


def with_tags(cells: Sequence[str], columns: Sequence[TagColumn], tags: Sequence[str]) -> list[str]:
    """A word's ten cells, with its tag from each column in that column's place."""
    cells = list(cells)
    for column, tag in zip(columns, tags, strict=True):
        title, _, name = (column.conllu or "misc").partition(":")
        if title != "misc" and column.level == 0:
            cells[names.CONLLU.index(title)] = tag
            continue
        key = MiscKey(name or DEFAULT_KEY)
        if column.level == (title != "misc") and column.marks_spans:
            cells[_MISC] = key.without_inner_levels(cells[_MISC])
        if column.level == 0 or tag != "O":
            cells[_MISC] = key.of_level(column.level).with_value(cells[_MISC], tag)
    return cells


def labelled_sentence(sentence: Sentence, layout: Layout) -> str:
    """A sentence of a corpus, whose tokens and tags stay exactly as they are."""
    rows = [checked_cells(row) for row in (sentence.tokens, *layout.tags(sentence))]
    whole = slice(0, len(sentence.tokens))
    return "".join(_lines(sentence, rows, sentence.multiwords, whole, layout))


def tagged_sentences(tagged: Tagged, layout: Layout) -> str:
    """An answer's sentences, with Unicode and white space as the format demands them."""
    rows = [[_tidy(cell) for cell in row] for row in (tagged.tokens, *layout.tags(tagged))]
    given = tagged.multiwords or _sharing_offsets(tagged)
    multiwords = [each._replace(form="".join(_tidy(each.form).split())) for each in given]
    parts = sentence_slices(tagged)
    lines = (line for part in parts for line in _lines(tagged, rows, multiwords, part, layout))
    return normalize("NFC", "".join(lines))


def _sharing_offsets(tagged: Tagged) -> Iterator[Multiword]:
    """The multiword tokens that the offsets show, in a flat model's answer, which lists none."""
    done = 0
    for (start, end), words in groupby(tagged.offsets or ()):
        first, done = done, done + len(list(words))
        if done - first > 1:
            yield Multiword(first, done, (tagged.text or "")[start:end])


def _tidy(cell: str) -> str:
    if cell.isprintable() and " " not in cell:
        return cell or EMPTY
    return " ".join(cell.split()) or EMPTY


def _lines(
    item: Sentence | Tagged,
    rows: Sequence[Sequence[str]],
    multiwords: Sequence[Multiword],
    part: slice,
    layout: Layout,
) -> Iterator[str]:
    """The sentence that is this part of the item. `rows` has the words, then each column's tags."""
    first, end = (bisect_left(multiwords, (at,)) for at in (part.start, part.stop))
    starting = {multiword.start: multiword for multiword in multiwords[first:end]}
    text, lines, covered = [], [], 0
    words = zip(*(row[part] for row in rows), strict=True)
    for number, (word, *tags) in enumerate(words, 1):
        at, misc = part.start + number - 1, EMPTY
        if at >= covered:
            _, covered, form = starting.get(at) or (at, at + 1, word)
            space = _space_after(item, covered)
            text += [form, space]
            misc = EMPTY if space else "SpaceAfter=No"
            if at in starting:
                lines.append([f"{number}-{number + covered - at - 1}", form, *[EMPTY] * 7, misc])
                misc = EMPTY
        lines.append(with_tags([str(number), word, *[EMPTY] * 7, misc], layout.columns, tags))
    yield f"# sent_id = {next(layout.numbers)}\n# text = {''.join(text[:-1])}\n"
    yield from ("\t".join(cells) + "\n" for cells in lines)
    yield "\n"


def _space_after(item: Sentence | Tagged, end: int) -> str:
    """What stands before word `end`. Line ends and markup become a space."""
    if item.text is None or not item.offsets or end >= len(item.offsets):
        return " "
    between = item.text[item.offsets[end - 1][1] : item.offsets[end][0]]
    return " " if between.strip(" ") else between
