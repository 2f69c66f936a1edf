"""A record as HTML, with its entities marked, which is how a notebook shows it."""

import html
import zlib
from collections.abc import Sequence
from typing import TYPE_CHECKING

from chaintag.errors import printable

if TYPE_CHECKING:
    from chaintag.data.annotation import Entity
    from chaintag.data.sentence import Offsets

# The classes keep a notebook from reading the text between two dollar signs as mathematics.
_OPENING = (
    '<div class="tex2jax_ignore mathjax_ignore" dir="auto" '
    'style="white-space:pre-wrap;line-height:2.4">'
)
_MARK = "color:inherit;padding:.2em .3em;border-radius:.3em;background:hsla({},70%,55%,.3)"
_LABEL = "font-size:.7em;font-weight:bold;margin-inline-start:.4em"


def with_entities_marked(text: str, offsets: "Offsets", entities: Sequence["Entity"]) -> str:
    """The text with a mark around each entity. Those that lie inside others are marked inside."""
    parts, place = [_OPENING], 0
    inside: list[tuple[int, Entity]] = []  # the open marks, each with the character that ends it

    def write_up_to(end: int) -> None:
        nonlocal place
        parts.append(_escaped(text[place:end]))
        place = max(place, end)

    def close_up_to(start: int) -> None:
        while inside and inside[-1][1].end <= start:
            end, entity = inside.pop()
            write_up_to(end)
            parts.append(f'<bdi style="{_LABEL}">{_escaped(entity.type)}</bdi></mark>')

    for entity in sorted(entities, key=lambda entity: (entity.start, -entity.end)):
        close_up_to(entity.start)
        write_up_to(offsets[entity.start][0])
        hue = zlib.crc32(entity.type.encode(errors="replace")) % 360
        title = "" if entity.confidence is None else f' title="confidence {entity.confidence:.2f}"'
        parts.append(f'<mark style="{_MARK.format(hue)}"{title}>')
        inside.append((offsets[entity.end - 1][1], entity))
    close_up_to(len(offsets))
    write_up_to(len(text))
    return "".join([*parts, "</div>"])


def with_tags_above(tokens: Sequence[str], tags: Sequence[str]) -> str:
    """The tokens, each under its tag, for tags that mark no spans."""
    pairs = zip(map(_escaped, tokens), map(_escaped, tags), strict=True)
    words = " ".join(f"<ruby>{token}<rt>{tag}</rt></ruby>" for token, tag in pairs)
    return f"{_OPENING}{words}</div>"


def _escaped(text: str) -> str:
    return html.escape(printable(text.replace("\r\n", "\n")))
