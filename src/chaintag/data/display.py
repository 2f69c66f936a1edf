"""Shows a text with its entities marked: as HTML in a notebook, or in colour on a terminal."""

import html
import zlib
from collections.abc import Iterator, Sequence

from chaintag.data.annotation import Entity
from chaintag.errors import printable

# The classes keep a notebook from reading the text between two dollar signs as mathematics.
_OPENING = (
    '<div class="tex2jax_ignore mathjax_ignore" dir="auto" '
    'style="white-space:pre-wrap;line-height:2.4">'
)
_MARK = "color:inherit;padding:.2em .3em;border-radius:.3em;background:hsla({},70%,55%,.3)"
_LABEL = "font-size:.7em;font-weight:bold;margin-inline-start:.4em"

_COLOURS = (31, 32, 33, 34, 35, 36)
_USUAL_COLOURS = {"PER": 32, "ORG": 34, "LOC": 33, "MISC": 35}
_BOLD, _NOT_BOLD, _PLAIN = "\x1b[1m", "\x1b[22m", "\x1b[0m"


def with_entities_marked(
    text: str, offsets: Sequence[tuple[int, int]], entities: Sequence[Entity]
) -> str:
    """HTML of the text with a mark around each entity, one inside another where they are nested."""
    parts = [_OPENING]
    for before, entity, opens, _ in _edges(text, offsets, entities):
        parts.append(_escaped(before))
        if entity and opens:
            hue = zlib.crc32(entity.type.encode(errors="replace")) % 360
            sure = entity.confidence
            title = "" if sure is None else f' title="confidence {sure:.2f}"'
            parts.append(f'<mark style="{_MARK.format(hue)}"{title}>')
        elif entity:
            parts.append(f'<bdi style="{_LABEL}">{_escaped(entity.type)}</bdi></mark>')
    return "".join([*parts, "</div>"])


def with_tags_above(tokens: Sequence[str], tags: Sequence[str]) -> str:
    """HTML of the tokens, each under its tag, for tags that mark no spans."""
    pairs = zip(map(_escaped, tokens), map(_escaped, tags), strict=True)
    words = " ".join(f"<ruby>{token}<rt>{tag}</rt></ruby>" for token, tag in pairs)
    return f"{_OPENING}{words}</div>"


def in_colour(text: str, offsets: Sequence[tuple[int, int]], entities: Sequence[Entity]) -> str:
    """The text for a terminal, with each entity in brackets and in its type's colour."""
    parts = []
    for before, entity, opens, outer in _edges(text, offsets, entities):
        parts.append(_shown(before))
        if entity and opens:
            parts.append(f"{_colour(entity.type)}[{_BOLD}")
        elif entity:
            after = _colour(outer.type) + _BOLD if outer else _PLAIN
            parts.append(f"{_NOT_BOLD} {printable(entity.type)}]{after}")
    return "".join(parts)


def _edges(
    text: str, offsets: Sequence[tuple[int, int]], entities: Sequence[Entity]
) -> Iterator[tuple[str, Entity | None, bool, Entity | None]]:
    """Each start and end of an entity, in order, and last the end of the text, with no entity.

    It gives the text since the edge before, the entity, whether this is its start, and the entity
    around it.
    """
    inside: list[Entity] = []  # The entities that are open, the innermost last.
    done = 0
    for entity in [*sorted(entities, key=lambda entity: (entity.start, -entity.end)), None]:
        while inside and (entity is None or inside[-1].end <= entity.start):
            closed = inside.pop()
            stop = max(done, offsets[closed.end - 1][1])
            yield text[done:stop], closed, False, inside[-1] if inside else None
            done = stop
        stop = max(done, offsets[entity.start][0]) if entity else len(text)
        yield text[done:stop], entity, True, inside[-1] if inside else None
        done = stop
        inside += [entity] if entity else []


def _colour(label: str) -> str:
    name = ascii(label.partition(" ")[0]).encode()
    return f"\x1b[{_USUAL_COLOURS.get(label) or _COLOURS[zlib.crc32(name) % len(_COLOURS)]}m"


def _shown(text: str) -> str:
    return printable(text.replace("\r\n", "\n"))


def _escaped(text: str) -> str:
    return html.escape(_shown(text))
