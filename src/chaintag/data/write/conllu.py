"""Writes CoNLL-U, and Universal NER's .iob2, which has a token's number, its form and one tag."""

from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any
from unicodedata import normalize

from chaintag.data.annotation import EMPTY
from chaintag.data.read import names
from chaintag.data.read.cells import HEAD, MISC, Place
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
        lines = "".join("\t".join(cells) + "\n" for cells in rows)
        yield f"# text = {text}\n{lines}\n"


def _untagged(
    item: Sentence | Tagged, words: Sequence[str], multiwords: Sequence[Multiword], part: slice
) -> tuple[str, list[list[str]], list[list[str]]]:
    """A sentence's text, all its rows, and those of its words alone, which leave out the ranges.

    Universal Dependencies' scorer reads only trees, so each word's HEAD is the word before it.
    DEPREL stays empty, which shows that this is no parse.
    """
    starting = {multiword.start: multiword for multiword in multiwords}
    text, rows, word_rows, covered = [], [], [], 0
    for number, at in enumerate(range(part.start, part.stop), 1):
        cells = spaced = _row(str(number), words[at])
        cells[HEAD] = str(number - 1)
        if at >= covered:
            _, covered, form = starting.get(at) or (at, at + 1, words[at])
            if at in starting:
                rows.append(spaced := _row(f"{number}-{number + covered - at - 1}", form))
            text += [form, space := _space_after(item, covered)]
            spaced[MISC] = EMPTY if space else "SpaceAfter=No"
        rows.append(cells)
        word_rows.append(cells)
    return "".join(text[:-1]), rows, word_rows


def _row(number: str, form: str) -> list[str]:
    return [number, form, *[EMPTY] * (len(names.CONLLU) - 2)]


def _tidied(cells: Sequence[str]) -> Sequence[str]:
    """The cells with single spaces inside them and none around, and "_" for an empty one."""
    whole = "".join(cells)
    if whole.isprintable() and " " not in whole and all(cells):
        return cells
    return [" ".join(cell.split()) or EMPTY for cell in cells]


def _space_after(item: Sentence | Tagged, end: int) -> str:
    """What stands before word `end`. Line ends and markup become a space."""
    if item.text is None or not item.offsets or end >= len(item.offsets):
        return " "
    between = item.text[item.offsets[end - 1][1] : item.offsets[end][0]]
    return " " if between.strip(" ") else between
