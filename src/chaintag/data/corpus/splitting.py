"""Divides a corpus into parts: by whole documents, with no sentence in two, and rare types in each.

Documents that share a sentence are joined into a group, and groups are dealt to the parts.
"""

import random
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass

from chaintag.data.annotation import are_feature_sets, are_lemmas
from chaintag.data.sentence import Sentence
from chaintag.data.terminal import quoted
from chaintag.errors import ChaintagError

# A part may miss its share of the sentences by this much of that share.
_TOLERANCE = 0.05
# Dealing is tried again while it can be bettered, until this many groups have been dealt in all.
_MOST_DEALT = 100_000
_MOST_DEALS = 50


@dataclass(frozen=True)
class Split:
    """The places in the corpus of each part's sentences, in order, and what was not as asked."""

    parts: dict[str, list[int]]
    notices: list[str]


def types_of(sentence: Sentence, skipped: Collection[str] = ()) -> Collection[str]:
    """The type of each of its spans, or its plain tags, in each layer that is not `skipped`."""
    layers = (own for name, own in sentence.annotations.items() if name not in skipped)
    return [
        kind
        for own in layers
        for kind in (own.tags if own.scheme == "plain" else (span[2] for span in own.all_spans()))
    ]


def split(sentences: Sequence[Sentence], shares: Mapping[str, float], seed: int) -> Split:
    """`shares` are positive, and in proportion to the sentences that each part should get."""
    total = sum(shares.values())
    targets = {name: len(sentences) * (share / total) for name, share in shares.items()}
    largest, notices = max(targets, key=targets.__getitem__), []
    documents = _documents(sentences)
    if len(documents) < len(shares):
        notices.append(f"too few documents ({len(documents)}), so single sentences were dealt")
        documents = [[at] for at in range(len(sentences))]
    groups, common = _groups(sentences, documents, limit=len(sentences))
    biggest = max(groups, key=len)
    if len(groups) < len(shares) or len(biggest) > (1 + _TOLERANCE) * targets[largest]:
        groups, common = _groups(sentences, documents, limit=min(targets.values()))
    elif len(biggest) > max(min(targets.values()), *map(len, documents)):
        notices.append(
            f"repeated sentences tie {len(biggest) / len(sentences):.0%} of the corpus together. "
            "It went to one part, so the others may hold other kinds of text"
        )
    if common:
        repeated = Counter(sentences[at].tokens for at in common)
        notices.append(
            f"repeated sentences would tie too much together ({len(repeated):,} in all, such as "
            f"{quoted(' '.join(repeated.most_common(1)[0][0]))}). "
            f"All {len(common):,} copies went to {largest}, wherever their documents went"
        )
    if len(groups) < len(shares) - bool(common):
        raise ChaintagError(
            f"{sentences[0].file}: too few different sentences for {len(shares)} parts"
        )

    groups += [common] * bool(common)
    skipped = _open_ended_layers(sentences)
    types = [
        sorted({kind for at in group for kind in types_of(sentences[at], skipped)})
        for group in groups
    ]
    dealt = _best_deal(list(map(len, groups)), types, targets, seed, last_is_fixed=bool(common))
    parts: dict[str, list[int]] = {name: [] for name in shares}
    for number, name in dealt.part_of.items():
        parts[name] += groups[number]
    for name in shares:
        if lacking := sorted(dealt.holders.keys() - dealt.held[name]):
            notices.append(f"some types are too rare to be in {name}: {quoted(', '.join(lacking))}")
    return Split({name: sorted(places) for name, places in parts.items()}, notices)


def _open_ended_layers(sentences: Sequence[Sentence]) -> set[str]:
    """The layers of lemmas or of features, whose tags are too many to be in every part."""

    def pairs(name: str) -> Iterator[tuple[str, str]]:
        return (p for s in sentences for p in zip(s.tokens, s.annotations[name].tags, strict=True))

    return {
        name
        for name in filter(None, sentences[0].annotations)
        if are_lemmas(name, pairs(name)) or are_feature_sets(tag for _, tag in pairs(name))
    }


def _documents(sentences: Sequence[Sentence]) -> list[list[int]]:
    """The places of each document's sentences. A sentence outside any is a document."""
    documents = defaultdict(list)
    for at, sentence in enumerate(sentences):
        documents[~at if sentence.document is None else sentence.document].append(at)
    return list(documents.values())


def _groups(
    sentences: Sequence[Sentence], documents: Sequence[Sequence[int]], limit: float
) -> tuple[list[list[int]], list[int]]:
    """Joins the documents that share a sentence, the least repeated first, by union-find.

    A sentence that would make a group larger than `limit` joins nothing. The places of those
    sentences are in no group, and are the second result.
    """
    holders = defaultdict(list)
    for number, document in enumerate(documents):
        for at in document:
            holders[sentences[at].tokens].append(number)
    parents, sizes = list(range(len(documents))), list(map(len, documents))

    def root(number: int) -> int:
        while parents[number] != number:
            parents[number] = parents[parents[number]]
            number = parents[number]
        return number

    too_common = set()
    for tokens, numbers in sorted(holders.items(), key=lambda item: len(item[1])):
        if len(roots := set(map(root, numbers))) == 1:
            continue
        if (size := sum(sizes[number] for number in roots)) > limit:
            too_common.add(tokens)
            continue
        kept = max(roots, key=lambda number: (sizes[number], number))
        for number in roots:
            parents[number] = kept
        sizes[kept] = size
    groups: dict[int, list[int]] = defaultdict(list)
    common: list[int] = []
    for number, document in enumerate(documents):
        for at in document:
            (common if sentences[at].tokens in too_common else groups[root(number)]).append(at)
    return list(groups.values()), common


class _Deal:
    """One random dealing of groups to parts. Groups are numbers, into `sizes` and `types`."""

    def __init__(
        self, sizes: Sequence[int], types: Sequence[Sequence[str]], targets: Mapping[str, float]
    ) -> None:
        self.sizes, self.types, self.targets = sizes, types, targets
        self.room = dict(sorted(targets.items(), key=lambda item: -item[1]))
        self.empty = list(self.room)
        self.part_of: dict[int, str] = {}
        self.held: dict[str, set[str]] = {name: set() for name in targets}
        self.holders: dict[str, list[int]] = defaultdict(list)

    def deal(self, order: Sequence[int], fixed: int | None) -> None:
        """Gives `fixed` to the largest part, each type to each part, then the rest by room."""
        if fixed is not None:
            self._give(fixed, self.empty[0])
        for group in order:
            for kind in self.types[group]:
                self.holders[kind].append(group)
        for kind in sorted(self.holders, key=lambda kind: len(self.holders[kind])):
            for name in self.room:
                if kind not in self.held[name]:
                    self._give_one_of(self.holders[kind], name)
        # Groups that could fill a part go first, while there is room for them.
        smallest = max(1, min(self.targets.values()))
        for group in sorted(order, key=lambda group: -(self.sizes[group] // smallest)):
            if group not in self.part_of:
                self._give(group, max(self._takers(), key=self.room.__getitem__))

    def faults(self) -> tuple[int, float]:
        """How many more parts the types could be in, and by how much the worst share is missed."""
        possible = sum(min(len(groups), len(self.held)) for groups in self.holders.values())
        missed = max(abs(room) / max(1, self.targets[name]) for name, room in self.room.items())
        return possible - sum(map(len, self.held.values())), max(missed, _TOLERANCE)

    def _takers(self) -> Collection[str]:
        """The parts that may have another group. The last groups are kept for empty parts."""
        return self.room if len(self.sizes) - len(self.part_of) > len(self.empty) else self.empty

    def _give_one_of(self, groups: Sequence[int], name: str) -> None:
        """Gives the first that fits, or else the smallest, unless the part is full."""
        free = [group for group in groups if group not in self.part_of]
        if not free or name not in self._takers() or self.room[name] <= 0:
            return
        group = min(free, key=lambda group: max(self.sizes[group], self.room[name]))
        if self.sizes[group] <= self.room[name] + max(1, self.targets[name]):
            self._give(group, name)

    def _give(self, group: int, name: str) -> None:
        self.part_of[group] = name
        self.room[name] -= self.sizes[group]
        self.held[name].update(self.types[group])
        if name in self.empty:
            self.empty.remove(name)


def _best_deal(
    sizes: Sequence[int],
    types: Sequence[Sequence[str]],
    targets: Mapping[str, float],
    seed: int,
    *,
    last_is_fixed: bool,
) -> _Deal:
    """The dealing with the fewest faults, of a few. One fixed group goes to the largest part."""
    order, generator = list(range(len(sizes))), random.Random(seed)
    biggest = max(order, key=sizes.__getitem__)
    fits_no_other = sizes[biggest] > 2 * max(1, *sorted(targets.values())[:-1], 0)
    fixed = order[-1] if last_is_fixed else biggest if fits_no_other else None
    deals = []
    for _ in range(min(_MOST_DEALS, 1 + _MOST_DEALT // len(sizes))):
        generator.shuffle(order)
        deals.append(_Deal(sizes, types, targets))
        deals[-1].deal(order, fixed)
        if deals[-1].faults() == (0, _TOLERANCE):
            break
    return min(deals, key=_Deal.faults)
