"""Writes CoNLL-U, and Universal NER's .iob2, which has a token's number, its form and one tag."""

from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import pairwise
from typing import Any
from unicodedata import normalize

from chaintag.data.annotation import EMPTY
from chaintag.data.read.cells import MISC, Place
from chaintag.data.read.record import TagRows
from chaintag.data.sentence import Multiword, Sentence
from chaintag.data.tagged import Tagged
from chaintag.data.write.columns import checked_cells, sentence_slices
from chaintag.data.write.layout import OutputLayout

# CoNLL-U has no empty sentence. This stands for one where each text must get an answer.
_EMPTY_TEXT = "# text =\n\n"


def write(
    sentences: Iterable[Sentence], layout: OutputLayout, format: str = "conllu"
) -> Iterator[str]:
    """A corpus, whose tokens and tags stay exactly as they are."""
    document = None
    for number, sentence in enumerate(sentences, 1):
        if sentence.document != document:
            document = sentence.document
            yield "# newdoc\n"
        yield sentence_id(number)
        whole = [slice(0, len(sentence.tokens))]
        yield from _sentences(sentence, sentence.multiwords, whole, layout, format, checked_cells)


def write_tagged(
    tagged: Tagged, fields: Mapping[str, Any] | None, layout: OutputLayout, format: str = "conllu"
) -> list[str] | str:
    """An answer's sentences, with Unicode and white space as the format demands them.

    Each still lacks its `sentence_id`, which depends on the answers before it.
    """
    multiwords = [each._replace(form="".join(each.form.split())) for each in tagged.multiwords]
    blocks = _sentences(tagged, multiwords, sentence_slices(tagged), layout, format, _tidied)
    return [normalize("NFC", block) for block in blocks] or _EMPTY_TEXT


def write_iob2(sentences: Iterable[Sentence], layout: OutputLayout) -> Iterator[str]:
    return write(sentences, layout, "iob2")


def write_tagged_iob2(
    tagged: Tagged, fields: Mapping[str, Any] | None, layout: OutputLayout
) -> list[str] | str:
    return write_tagged(tagged, fields, layout, "iob2")


def sentence_id(number: int) -> str:
    return f"# sent_id = {number}\n"


def put_tags(
    rows: Sequence[list[str]],
    layers: Sequence[TagRows],
    layout: OutputLayout,
    places: Sequence[Place],
) -> None:
    """Puts each layer's tags in its place in the cells of these words."""
    for levels, layer, place in zip(layers, layout.layers, places, strict=True):
        place.write(rows, levels, marks_spans=layer.tagset.marks_spans)


def _sentences(
    item: Sentence | Tagged,
    multiwords: Sequence[Multiword],
    parts: Iterable[slice],
    layout: OutputLayout,
    format: str,
    as_cells: Callable[[Sequence[str]], Sequence[str]],
) -> Iterator[str]:
    """The lines of each of these parts of the item. `as_cells` makes tokens or tags fit a row."""
    words = as_cells(item.tokens)
    layers = [list(map(as_cells, levels)) for levels in layout.levels(item)]
    for part in parts:
        first, end = (bisect_left(multiwords, (at,)) for at in (part.start, part.stop))
        text, rows, word_rows = _untagged(item, words, multiwords[first:end], part)
        tags = [[row[part] for row in levels] for levels in layers]
        if format == "conllu":
            put_tags(word_rows, tags, layout, layout.new_places)
        else:
            pairs = zip(word_rows, tags[layout.main][0], strict=True)
            rows = [[*cells[:2], tag, "-", "-"] for cells, tag in pairs]
        yield "\n".join([f"# text = {text}", *map("\t".join, rows), "\n"])


def _untagged(
    item: Sentence | Tagged, words: Sequence[str], multiwords: Sequence[Multiword], part: slice
) -> tuple[str, list[list[str]], list[list[str]]]:
    """A sentence's text, all its rows, and those of its words alone, which leave out the ranges.

    Universal Dependencies' scorer reads only trees, so each word's HEAD is the word before it.
    DEPREL stays empty, which shows that this is no parse.
    """
    forms, spaces = list(words[part]), _spaces_after(item, part)
    word_rows = [
        _row(str(head + 1), form, str(head), space)
        for head, (form, space) in enumerate(zip(forms, spaces, strict=True))
    ]
    rows, done = [], 0
    for multiword in multiwords:
        first, end = multiword.start - part.start, multiword.end - part.start
        rows += word_rows[done:first]
        rows.append(_row(f"{first + 1}-{end}", multiword.form, EMPTY, spaces[end - 1]))
        for cells in word_rows[first:end]:
            cells[MISC] = EMPTY
        # In the text, its form stands for all its words, with the space that follows the last.
        blanks, done = [""] * (end - first - 1), first
        forms[first:end], spaces[first : end - 1] = [multiword.form, *blanks], blanks
    text = "".join(map(str.__add__, forms, [*spaces[:-1], ""]))
    return text, rows + word_rows[done:], word_rows


def _row(number: str, form: str, head: str, space: str) -> list[str]:
    misc = EMPTY if space else "SpaceAfter=No"
    return [number, form, EMPTY, EMPTY, EMPTY, EMPTY, head, EMPTY, EMPTY, misc]


def _tidied(cells: Sequence[str]) -> Sequence[str]:
    """The cells with single spaces inside them and none around, and "_" for an empty one."""
    whole = "".join(cells)
    if whole.isprintable() and " " not in whole and all(cells):
        return cells
    return [" ".join(cell.split()) or EMPTY for cell in cells]


def _spaces_after(item: Sentence | Tagged, part: slice) -> list[str]:
    """What follows each of these words. Line ends and markup become a space."""
    text, offsets, count = item.text, item.offsets, part.stop - part.start
    if text is None or not offsets:
        return [" "] * count
    pairs = pairwise(offsets[part.start : part.stop + 1])
    spaces = [" " if (gap := text[a[1] : b[0]]).strip(" ") else gap for a, b in pairs]
    return spaces + [" "] * (count - len(spaces))
