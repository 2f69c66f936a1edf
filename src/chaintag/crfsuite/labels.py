"""Labels as python-crfsuite takes them, and a model's own: their numbers, spans and constraints."""

from collections.abc import Iterable, Mapping
from numbers import Integral

import numpy as np

from chaintag.caching import cached_property
from chaintag.data.tagset import TagSet
from chaintag.errors import ChaintagError
from chaintag.features.dicts.model import ScoredSpan, spans_of
from chaintag.kernels.chain import Floats
from chaintag.layers.decoding.notation import Rules
from chaintag.layers.decoding.posterior import ChainPosterior


class CRFSuiteError(ChaintagError, RuntimeError):
    """A failed training, an unknown label or a closed tagger.

    python-crfsuite raises this class, `RuntimeError` or `ValueError` for those, so it is all three.
    """


Label = str | bytes


def label_text(label: Label) -> str:
    if isinstance(label, bytes):
        return label.decode(errors="surrogateescape")
    if not isinstance(label, str):
        raise ChaintagError(f"a label must be a string, not {label!r:.60}")
    return str.__str__(label)  # plain, even if it is NumPy's or an enum's


def label_list(yseq: Iterable[Label], tokens: int) -> list[str]:
    """The labels of a sequence of so many tokens. A string has one in each character."""
    if not isinstance(yseq, Iterable):
        raise ChaintagError(f"the labels must be a list of strings, not {yseq!r:.60}")
    labels = [label if type(label) is str else label_text(label) for label in yseq]
    if len(labels) != tokens:
        raise ChaintagError(f"{tokens} tokens but {len(labels)} labels")
    return labels


# For some tokens, by their positions, the label or labels that each may have.
Allowed = Mapping[int, Label | Iterable[Label]]
# Pairs of labels. None stands for the start or the end of the sequence.
Pairs = Iterable[tuple[Label | None, Label | None]]


class ModelLabels:
    """The labels of an open model."""

    def __init__(self, names: list[str]) -> None:
        self.names = names
        self.numbers: dict[Label, int] = {name: number for number, name in enumerate(names)}

    def number(self, label: Label) -> int:
        if (number := self.numbers.get(label_text(label))) is None:
            known = ", ".join(self.names)
            raise CRFSuiteError(f"the model has no label {label!r:.60}. It has {known:.500}")
        return number

    def path(self, labels: Iterable[Label]) -> list[int]:
        return [self.numbers[x] if x in self.numbers else self.number(x) for x in labels]

    def rules(self, scheme: str | None, forbid: Pairs) -> Rules:
        """The rules of a scheme such as BIO, if one is given, with these pairs forbidden too."""
        tagset = TagSet(tuple(self.names), scheme or "plain")
        if tagset.marks_spans and not _fits_its_scheme(tagset):
            likely = TagSet.from_names(self.names).scheme
            raise ChaintagError(f"the model's labels are not those of {scheme}. Try {likely}.")
        rules = Rules.of(tagset)
        for pair in forbid:
            match pair:
                case (None, str() | bytes() as first):
                    rules.start[self.number(first)] = -np.inf
                case (str() | bytes() as last, None):
                    rules.end[self.number(last)] = -np.inf
                case (str() | bytes() as previous, str() | bytes() as following):
                    rules.transitions[self.number(previous), self.number(following)] = -np.inf
                case _:
                    raise ChaintagError(f"forbid must list pairs of labels, but has {pair!r:.60}")
        return rules

    def restricted(self, emissions: Floats, allowed: Allowed) -> Floats:
        """A copy of the emissions [tokens, labels], with -inf for what is not allowed."""
        if not isinstance(allowed, Mapping):
            raise ChaintagError(f"allowed must be a dict by position, not {allowed!r:.60}")
        emissions, tokens = emissions.copy(), len(emissions)
        for position, labels in allowed.items():
            if not (isinstance(position, Integral) and -tokens <= position < tokens):
                raise ChaintagError(f"allowed has the position {position!r}, in {tokens} tokens")
            if isinstance(labels, str | bytes) or not isinstance(labels, Iterable):
                labels = [labels]
            forbidden = np.ones(len(self.names), bool)
            forbidden[list(map(self.number, labels))] = False
            emissions[position, forbidden] = -np.inf
        return emissions

    def spans(self, posterior: ChainPosterior, path: list[str]) -> list[ScoredSpan]:
        """A path's spans. Where labels have no prefixes, any run of one but O is a span."""
        tagset = self._span_tags
        found = spans_of(posterior, 0, [tagset.tags[self.numbers[x]] for x in path], tagset)
        if tagset.tags == tuple(self.names):
            return found
        return [span._replace(type=path[span.start]) for span in found]

    @cached_property
    def _span_tags(self) -> TagSet:
        """The labels if they mark spans, and otherwise tags that mark their runs."""
        if (tagset := TagSet.from_names(self.names)).marks_spans:
            return tagset
        return TagSet(tuple("O" if x == "O" else f"I-{i}" for i, x in enumerate(self.names)), "IO")


def _fits_its_scheme(tagset: TagSet) -> bool:
    """Whether the scheme knows every prefix, and lets a span both open and close if any can exist.

    BIOES knows the prefixes of BIO, but with no E or S it would leave only the path of all O.
    """
    if not tagset.has_prefixes_of(tagset):
        return False
    rules, in_span = Rules.of(tagset), np.array(tagset.tags) != "O"
    return not in_span.any() or all((x[in_span] == 0).any() for x in (rules.start, rules.end))
