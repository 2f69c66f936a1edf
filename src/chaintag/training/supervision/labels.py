"""What is known of each training token: its training tag, or a set of them."""

from collections.abc import Iterator, Sequence

import numpy as np

from chaintag.caching import cached_property
from chaintag.data.partial import UNKNOWN
from chaintag.data.sentence import Sentence
from chaintag.data.tagset import TagSet, choices_of, find_spans, join_tag, split_tag
from chaintag.errors import ChaintagError
from chaintag.kernels.network import Float32Array
from chaintag.layers.decoding.notation import Bools, Notation, penalties
from chaintag.layers.decoding.posterior import ChainPosterior
from chaintag.layers.ragged import Ragged, like_lengths, mask_of
from chaintag.model.settings.sections import SupervisionSettings

# The training tags that a token may have, and those of them that would start a missed entity.
_Set = tuple[frozenset[int], frozenset[int]]
_ROLES = {(True, True): "S", (True, False): "B", (False, False): "I", (False, True): "E"}


class Labels:
    """The set of training tags that each token may have.

    The distinct sets are numbered, and `ids` has each token's number. A set of one tag has that
    tag's number, so where every label is known, `ids` holds the gold paths.
    """

    def __init__(
        self,
        tagset: TagSet,
        sentences: Sequence[Sentence],
        unmarked: Sequence[frozenset[str]],
        settings: SupervisionSettings,
    ) -> None:
        """The sentences have one layer or none. `unmarked` has the types that each leaves out."""
        self._notation, self._settings = Notation(tagset), settings
        self._training = training = self._notation.training
        nothing: frozenset[int] = frozenset()
        self._sets = {(frozenset([tag]), nothing): tag for tag in range(len(training.tags))}
        self._known: dict[object, int] = {}
        pairs = zip(sentences, unmarked, strict=True)
        values = np.fromiter((number for pair in pairs for number in self._of(*pair)), np.int64)
        self.ids = Ragged(values, np.array([len(s.tokens) for s in sentences], np.int64))
        self.are_whole = len(self._sets) == len(training.tags)
        if not self.are_whole:
            self._check_possible(sentences)

    @cached_property
    def allowed(self) -> Bools:
        """[sets, training tags]: the tags of each set."""
        return self._table(0)

    @cached_property
    def missed(self) -> Bools:
        """[sets, training tags]: those that would start an entity which the labeller missed."""
        return self._table(1)

    def scores(self, penalty: float = 0) -> Float32Array:
        """[sets, training tags]: -inf for a tag that does not fit, -penalty for a missed entity."""
        return np.where(self.missed, np.float32(-penalty), penalties(self.allowed))

    def named(self) -> Bools:
        """[sets, training tags]: as `allowed`, but an O that may hide anything is just O."""
        named, hides = self.allowed.copy(), self.missed.any(1)
        named[self.allowed.all(1)] = False
        named[hides] = np.arange(named.shape[1]) == 0
        return named

    def marked_share(self) -> float:
        """Of the tokens that have a label, the share that are known to be in an entity."""
        labelled = ~self.allowed.all(1) | self.missed.any(1)
        counts = np.bincount(self.ids.values, minlength=len(self.allowed))
        return float(counts[~self.allowed[:, 0]].sum() / max(counts[labelled].sum(), 1))

    def _table(self, part: int) -> Bools:
        table = np.zeros((len(self._sets), len(self._training.tags)), bool)
        for row, members in zip(table, self._sets, strict=True):
            row[list(members[part])] = True
        return table

    def _of(self, sentence: Sentence, unmarked: frozenset[str]) -> Iterator[int]:
        tags = sentence.tags or (UNKNOWN,) * len(sentence.tokens)
        spans, known, scheme = self._training.marks_spans, self._known, sentence.scheme
        partial = self._settings.partial or sentence.tags is None
        for triple in zip(("O", *tags), tags, (*tags[1:], "O"), strict=False):
            key = (triple, scheme, unmarked) if spans else (triple[1], partial)
            if key not in known:
                members = (
                    self._span_set(*triple, TagSet((), scheme or "BIO"), unmarked)
                    if spans
                    else self._plain_set(triple[1], partial=partial)
                )
                known[key] = self._sets.setdefault(members, len(self._sets))
            yield known[key]

    def _plain_set(self, tag: str, *, partial: bool) -> _Set:
        index = self._training.index
        names = [name for name in tag.split("|") if name] if partial else [tag]
        unknown = partial and (UNKNOWN in names or not names)
        return frozenset(index.values() if unknown else map(index.__getitem__, names)), frozenset()

    def _span_set(
        self, before: str, tag: str, after: str, written: TagSet, unmarked: frozenset[str]
    ) -> _Set:
        """The set of a span tag.

        It depends on the neighbouring tags, which in a scheme such as BIO say where a span ends.
        """
        index, kinds = self._training.index, self._training.tag_types
        if tag == UNKNOWN:
            return frozenset(index.values()), frozenset()
        allowed, missed = set(), set()
        for choice in choices_of(tag) or [tag]:
            prefix, kind = split_tag(choice) or ("O", None)
            if kind is None:
                anything = self._settings.unknown_o
                allowed |= {0, *(i for i, k in enumerate(kinds) if anything or k in unmarked)}
                opening = np.flatnonzero(self._notation.opens).tolist()
                missed |= {i for i in opening if anything and kinds[i] not in unmarked}
                continue
            inner = join_tag("I", kind)
            lefts = ("O", inner) if before == UNKNOWN else choices_of(before) or [before]
            rights = ("O", inner) if after == UNKNOWN else choices_of(after) or [after]
            opens = {not _joined(left, choice) for left in lefts}
            closes = {not _joined(choice, right) for right in rights}
            # An ill-formed edge is read as the scorer reads it, but only where nothing else fits.
            for edges, proper in (opens, written.may_open), (closes, written.may_close):
                if not proper(prefix) and (len(edges) > 1 or choice != tag):
                    edges.discard(True)
            allowed |= {index[join_tag(_ROLES[a, b], kind)] for a in opens for b in closes}
        return frozenset(allowed), frozenset(missed if tag == "O" else ())

    def _check_possible(self, sentences: Sequence[Sentence]) -> None:
        scores = self.scores()
        for rows in like_lengths(self.ids.lengths):
            mask = mask_of(self.ids.lengths[rows])
            paths = ChainPosterior(
                scores[self.ids.padded(rows)], *self._notation.rules, mask
            ).best()
            for row in rows[paths[:, 0] < 0].tolist():
                sentence = sentences[row]
                place = (
                    f"{sentence.file}:{sentence.line}"
                    if sentence.file
                    else f"the sentence {sentence.tokens!r:.60}"
                )
                raise ChaintagError(
                    f"{place}: no legal sequence of tags fits this sentence's partial labels: "
                    f"{' '.join(sentence.tags or ()):.200}"
                )


def gold_path(sentence: Sentence, training: TagSet) -> list[int]:
    """A sentence's tags as training tags, with -1 for one that the model does not have."""
    tags = list(sentence.tags or ())
    if training.marks_spans:
        tags = training.encode(training.spans(tags), len(tags))
    return [training.index.get(tag, -1) for tag in tags]


def _joined(left: str, right: str) -> bool:
    return [span[:2] for span in find_spans([left, right])] == [(0, 2)]
