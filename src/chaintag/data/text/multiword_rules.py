"""Learns the rules for multiword tokens from a treebank."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace

from chaintag.data.sentence import Sentence
from chaintag.data.text.multiwords import (
    LONGEST_AFFIX,
    MultiwordSplitter,
    Parts,
    folded,
    is_splittable,
    mirrored,
)
from chaintag.data.text.normalisation import normalised

# The odds at an ending lean on those at the next shorter one, as if that were this many words.
_SMOOTHING = 2.0
# A way of splitting is tried on new words if at least this many different words show it.
_FEWEST_WORDS = 2

# How many characters leave a word's end, and the parts that take their place.
_Edit = tuple[int, Parts]
_NO_EDIT: _Edit = (0, ("",))


def learn_rules(
    sentences: Sequence[Sentence], cut: Callable[[str], list[str]]
) -> MultiwordSplitter:
    """The rules that these sentences teach. `cut` gives the tokens that the other rules make."""
    seen: dict[str, Counter[Parts]] = defaultdict(Counter)
    for (form, words), count in Counter(p for s in sentences for p in _tokens(s)).items():
        # What the other rules take apart never comes whole, but its words do.
        is_cut = len(words) > 1 and cut(form) == list(words) and not form.isalpha()
        for token, its_words in [(w, (w,)) for w in words] if is_cut else [(form, words)]:
            word, *parts = map(folded, normalised([token, *its_words]))
            if all(map(is_splittable, (word, *parts))):
                seen[word][tuple(parts)] += count
    # A tie leaves the token whole.
    usual = {w: max(ways, key=lambda p: (ways[p], -len(p), p)) for w, ways in sorted(seen.items())}
    from_left = _split_at_beginning(usual)
    endings = _ending_rules({w: (w,) if w in from_left else p for w, p in usual.items()})
    beginnings = _ending_rules(
        {w[::-1]: mirrored(p if w in from_left else (w,)) for w, p in usual.items()}
    )
    rules = MultiwordSplitter(
        multiwords=frozenset(),
        endings=_written(endings),
        beginnings=_written({key[::-1]: mirrored(parts) for key, parts in beginnings.items()}),
        attached=_attached(sentences),
    )
    exceptions = {word: parts for word, parts in usual.items() if rules.parts(word) != parts}
    return replace(rules, multiwords=_written(exceptions))


def _tokens(sentence: Sentence) -> Iterator[tuple[str, Parts]]:
    """Each token as it is written, with its words."""
    done = 0
    for start, end, form in sentence.multiwords:
        yield from ((word, (word,)) for word in sentence.tokens[done:start])
        yield form, tuple(sentence.tokens[start:end])
        done = end
    yield from ((word, (word,)) for word in sentence.tokens[done:])


def _split_at_beginning(usual: Mapping[str, Parts]) -> set[str]:
    """The tokens whose split has more in common with others at its beginning than at its end."""
    edits = {
        word: (_edit(word[::-1], mirrored(parts)), _edit(word, parts))
        for word, parts in usual.items()
        if len(parts) > 1
    }
    left, right = (Counter(pair[side] for pair in edits.values()) for side in (0, 1))
    return {word for word, (a, b) in edits.items() if left[a] > 2 * right[b]}


def _ending_rules(usual: Mapping[str, Parts]) -> dict[str, Parts]:
    """Rules for the endings at which the likeliest edit differs from that of a shorter ending.

    Each word counts once, since new words resemble rare ones more than frequent ones.
    """
    edits = {word: _edit(word, parts) for word, parts in usual.items()}
    support = Counter(edits.values())
    edits = {w: e if support[e] >= _FEWEST_WORDS else _NO_EDIT for w, e in edits.items()}
    rules: dict[str, Parts] = {}

    def descend(words: list[str], size: int, odds: Mapping[_Edit, float], chosen: _Edit) -> None:
        groups = defaultdict(list)
        for word in words:
            if size < len(word):
                groups[word[-size:]].append(word)
        for ending, group in groups.items():
            counts = Counter(edits[word] for word in group)
            if chosen == _NO_EDIT and counts.keys() == {_NO_EDIT}:
                continue
            here = {
                edit: (counts[edit] + _SMOOTHING * odds.get(edit, 0)) / (len(group) + _SMOOTHING)
                for edit in (*odds, *counts)
            }
            best = max((edit for edit in here if edit[0] <= size), key=here.__getitem__)
            if best != chosen:
                removed, (first, *others) = best
                rules[ending] = (ending[: size - removed] + first, *others)
            if size < LONGEST_AFFIX:
                descend(group, size + 1, here, best)

    descend(list(usual), 1, {_NO_EDIT: 1.0}, _NO_EDIT)
    return rules


def _edit(word: str, parts: Parts) -> _Edit:
    stem = max(size for size in range(len(word) + 1) if parts[0].startswith(word[:size]))
    return len(word) - stem, (parts[0][stem:], *parts[1:])


def _attached(sentences: Sequence[Sentence]) -> frozenset[str]:
    """The words that are mostly in one multiword token with a word that they touch."""
    margins: Counter[tuple[str, str]] = Counter()
    for sentence in sentences:
        tokens, offsets = sentence.tokens, sentence.offsets or ()
        spelt = (m for m in sentence.multiwords if "".join(tokens[m.start : m.end]) == m.form)
        inside = {at for multiword in spelt for at in range(multiword.start + 1, multiword.end)}
        touching = {at for at in range(1, len(offsets)) if offsets[at - 1][1] == offsets[at][0]}
        for at in inside | touching:
            word = folded(normalised([tokens[at]])[0])
            margins[folded(tokens[at - 1][-1]), word] += 1 if at in inside else -1
    totals: Counter[str] = Counter()  # Each character before the word has one vote.
    for (last, word), margin in margins.items():
        totals[word] += last.isalnum() * ((margin > 0) - (margin < 0))
    anywhere = {word for word, margin in totals.items() if margin > 0}
    # A quotation mark, say, is attached only after an s.
    after = {
        f"{last} {w}" for (last, w), margin in margins.items() if margin > 1 and w not in anywhere
    }
    return frozenset(anywhere | after)


def _written(rules: Mapping[str, Parts]) -> frozenset[str]:
    return frozenset(" ".join((key, *parts)) for key, parts in rules.items())
