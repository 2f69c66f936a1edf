"""The tokeniser's loop over a text, which cuts the commonest chunks without Python."""

from collections.abc import Callable, Iterable, Sequence

from chaintag.kernels import machine

Pairs = list[tuple[int, int]]


def chunk_cutter(
    *,
    joins: Iterable[str],
    clitics: Iterable[str],
    compounds: Iterable[list[str]],
    words: Iterable[str],
    rule_starts: Iterable[str],
    ordinals: bool,
    seams: bool,
) -> object:
    """The rules of a `data.text.chunks.ChunkCutter`, or with `seams` of a `SeamCutter`."""
    sets = map(list, (joins, clitics, compounds, words, rule_starts))
    return machine.baseline.chunk_cutter(*sets, ordinals, seams)


def token_offsets(
    cutter: object | None, text: str, sizes_of: Callable[[str], tuple[int, ...]]
) -> Pairs:
    """Each token's (start, end) in a text whose chunks are separated by U+0020 alone.

    `sizes_of` gives the sizes of a chunk's tokens, where there is no cutter or it cannot tell.
    """
    offsets: Pairs = machine.baseline.token_offsets(cutter, text, sizes_of)
    return offsets


def substrings(text: str, offsets: Sequence[tuple[int, int]]) -> tuple[str, ...]:
    """text[start:end] for each pair."""
    found: tuple[str, ...] = machine.baseline.substrings(text, offsets)
    return found
