"""Writes CoNLL-U, with the tags in the UPOS column, and Universal NER's .iob2."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from chaintag.data.formats.writers.columns import BREAKS, checked_cells, sentence_slices
from chaintag.data.sentence import Offsets, Sentence, Tagged


def conllu(sentences: Iterable[Sentence], format: str = "conllu") -> Iterator[str]:
    document = None
    for number, sentence in enumerate(sentences, 1):
        if sentence.document != document:
            document = sentence.document
            yield "# newdoc\n"
        yield f"# sent_id = {number}\n"
        yield _rows(sentence.tokens, sentence.tags or (), sentence.text, sentence.offsets, format)


def iob2(sentences: Iterable[Sentence]) -> Iterator[str]:
    return conllu(sentences, "iob2")


def tagged_conllu(tagged: Tagged, fields: Mapping[str, Any] | None) -> str:
    if not tagged.tokens:
        return "# text =\n\n"
    offsets = tagged.offsets
    return "".join(
        _rows(tagged.tokens[part], tagged.tags[part], tagged.text, offsets and offsets[part])
        for part in sentence_slices(tagged)
    )


def _rows(
    tokens: Sequence[str],
    tags: Sequence[str],
    text: str | None,
    offsets: Offsets | None,
    format: str = "conllu",
) -> str:
    """One sentence's text and rows, as "conllu" or "iob2"."""
    written = text[offsets[0][0] : offsets[-1][1]] if text and offsets else " ".join(tokens)
    lines = [f"# text = {BREAKS.sub(' ', written)}\n"]
    for at, (token, tag) in enumerate(
        zip(checked_cells(tokens), checked_cells(tags), strict=True), 1
    ):
        touches = offsets and at < len(offsets) and offsets[at - 1][1] == offsets[at][0]
        misc = "SpaceAfter=No" if touches else "_"
        rest = f"{tag}\t-\t-" if format == "iob2" else f"_\t{tag}\t_\t_\t_\t_\t_\t{misc}"
        lines.append(f"{at}\t{token}\t{rest}\n")
    return "".join(lines) + "\n"
