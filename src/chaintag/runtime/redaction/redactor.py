"""Finds all that must go from some documents. Rules, the model and patterns each only add."""

import re
from bisect import bisect_left
from collections.abc import Collection, Iterable, Iterator, MutableMapping, Sequence
from dataclasses import dataclass, field
from os import PathLike
from typing import NamedTuple

from chaintag.data.documents.document import Document, Piece
from chaintag.data.tagged import Tagged
from chaintag.data.tagset import Span
from chaintag.errors import ChaintagError
from chaintag.runtime import identifiers
from chaintag.runtime.batch import Call, InputBatch
from chaintag.runtime.identifiers.labels import labelled_values
from chaintag.runtime.identifiers.numbers import DATE
from chaintag.runtime.patterns.entity_rules import kept_types, matcher_of
from chaintag.runtime.redaction.language import RankedWords
from chaintag.runtime.redaction.legible import DATA, Legible, encoded_data
from chaintag.runtime.redaction.likely import AMOUNTS, Likely, LikelySpans
from chaintag.runtime.redaction.people import is_person, people
from chaintag.runtime.redaction.placeholders import Placeholders
from chaintag.runtime.redaction.spreading import Found, is_plain_verb
from chaintag.runtime.redaction.words import is_vague
from chaintag.runtime.tokenized_input import TextOrTokens, TokenizedInput, tokenize_input

# A word goes if its chance of being part of an entity reaches this. See `likely` for the weights.
THETA = 0.3
# What is this likely is removed everywhere in its document.
_SURE = 0.4
# A cell that holds only this is left to the rules: the model would call every one a number.
_NUMBER = re.compile(r"\s*+[-+$€£]?[\d.,]++%?\s*+")
# What may part the words of one name, or the lines of one address.
_WITHIN_NAME, _WITHIN_ADDRESS = re.compile(r"[ ._-]?"), re.compile(r"[.,]?[ \n,]{0,6}")
_PLACEHOLDER = re.compile(r"\[([^][\n]{1,60}?)(?:_\d{1,12})?\]")
_WORD_OR_POSTCODE = re.compile(r"[A-Za-z]{4}|[A-Za-z][a-z]{2}|[^\W\x00-\x7f]|\d{4}|\d\d[ -]\d{3}")
_NEAR = 20  # characters
_MAY_BE_DATE = re.compile(r"\d[-/.A-Z]")
_PARTED = str.maketrans("./-+", "    ")
_LETTERS, _DIGIT = re.compile(r"[^\W\d_]{3}"), re.compile(r"\d")
# The start of an e-mail address that is somebody's, unlike "office".
_IS_USER = re.compile(r"[\d._-]")


class Removals(NamedTuple):
    """What must go from a document. `refusal` says why it cannot be redacted, if it cannot."""

    removals: dict[Piece, list[Span]]
    found: Found
    refusal: str | None = None


@dataclass(slots=True, eq=False)
class _Reading:
    """One distinct piece, and what is found in its legible text."""

    piece: Piece
    legible: Legible
    identifiers: list[Span] = field(default_factory=list)
    whole: list[Span] = field(default_factory=list)  # by rules and patterns
    people: list[Span] = field(default_factory=list)  # by the layout
    likely: list[Likely] = field(default_factory=list)


class Redactor:
    """A model with the options of one redaction. Threads may share it."""

    def __init__(
        self,
        call: Call,
        vocabulary: RankedWords,
        threads: int,
        *,
        types: Collection[str] | None = None,
        patterns: str | PathLike[str] | None = None,
        theta: float | None = None,
    ) -> None:
        own = [kind for layer in call.backend.layers for kind in layer.layer.tagset.types]
        if not own:
            raise ChaintagError("redaction is about entities, and this model's tags mark none")
        if theta is not None and not 0 < theta <= 1:
            raise ChaintagError(f"theta must be above 0 and at most 1, not {theta}")
        self._call, self._vocabulary, self._threads = call, vocabulary, threads
        self._matcher = matcher_of(patterns, call.backend.layers)
        self._types = kept_types(types, [*own, *identifiers.TYPES], self._matcher)
        self._likely = LikelySpans(call, self._types, theta or THETA)
        self._spares_vague = types is None
        self._person = next((k for k in own if is_person(k) and k in self._types), None)
        self._needs_language = not set(own) & self._types <= set(identifiers.TYPES)
        self._placeholder_names = {*own, *identifiers.TYPES, *self._types, DATA}

    def redact(self, texts: Sequence[str], key: MutableMapping[str, str] | None) -> list[str]:
        """Plain texts with placeholders. Each is a document."""
        placeholders, documents = Placeholders(key), list(map(Document.of_text, texts))
        findings = self.find(documents)
        for number, each in enumerate(findings):
            if each.refusal:
                raise ChaintagError(f"texts[{number}]: " * (len(texts) > 1) + each.refusal)
        pairs = zip(documents, findings, strict=True)
        return [placeholders.write(document, each.removals) for document, each in pairs]

    def find(self, documents: Sequence[Document], known: Found | None = None) -> list[Removals]:
        """Each document's findings, which the others do not change. `known` goes from them all."""
        readings = [self._readings(document) for document in documents]
        distinct = [list(dict.fromkeys(each.values())) for each in readings]
        self._run_model(distinct)
        findings = []
        for by_piece, own in zip(readings, distinct, strict=True):
            found = self._found(own)
            if known:
                found.update(known)
            spans = {reading: self._removals(reading, found) for reading in own}
            removals = {piece: spans[each] for piece, each in by_piece.items() if spans[each]}
            findings.append(Removals(removals, found, self._refusal(own)))
        return findings

    def _readings(self, document: Document) -> dict[Piece, _Reading]:
        """Pieces that are alike, as a table's cells often are, share one reading."""
        readings: dict[Piece, _Reading] = {}
        alike: dict[tuple[object, ...], _Reading] = {}
        for piece in document.pieces():
            key = piece.text, piece.field, piece.context, piece.is_content
            readings[piece] = alike.get(key) or alike.setdefault(key, self._by_rules(piece))
        return readings

    def _by_rules(self, piece: Piece) -> _Reading:
        reading = _Reading(piece, legible := Legible(piece.text))
        if "[" in legible.text:
            legible.text = _PLACEHOLDER.sub(self._blank_if_ours, legible.text)
        text = legible.text
        values = labelled_values(text, (*piece.context, piece.field))
        matches = [*encoded_data(text), *identifiers.find_identifiers(text, self._types, values)]
        reading.identifiers = matches
        if self._matcher:
            tokens, _ = self._call.tokenizer.split(legible.for_model())
            matches = self._matcher.find(text, tokens, (), may_cut=True, tag=self._tag) + matches
            matches = [span for span in matches if span[2] in self._types or span[2] in (DATA, "O")]
        reading.whole = sorted(matches, key=lambda span: span[0] - span[1])
        if "DATE" in self._types and piece.is_content and _MAY_BE_DATE.search(text):
            reading.whole += [(*date.span(), "DATE") for date in DATE.finditer(text)]
        if self._person:
            reading.people = [(*place, self._person) for place in people(text, values)]
        return reading

    def _blank_if_ours(self, match: re.Match[str]) -> str:
        """A placeholder from an earlier redaction is no name."""
        is_ours = not self._placeholder_names.isdisjoint((match[1], match[0][1:-1]))
        return " " * len(match[0]) if is_ours else match[0]

    def _tag(self, given: TextOrTokens) -> Tagged:
        """The model's answer, for patterns that ask for lemmas or parts of speech."""
        item = tokenize_input(given, None, self._call.tokenizer)
        return InputBatch([item], self._call).run(self._threads).records()[0]

    def _run_model(self, documents: Sequence[Sequence[_Reading]]) -> None:
        if not self._likely:
            return
        read: list[_Reading] = []

        def inputs() -> Iterator[TokenizedInput]:
            for readings in documents:
                # The content is one document for the model, and its markup is no part of that.
                whole = object()
                for reading in sorted(readings, key=lambda each: not each.piece.is_content):
                    if words := self._words(reading):
                        read.append(reading)
                        item = tokenize_input(words, None, self._call.tokenizer)
                        yield item._replace(document=whole) if reading.piece.is_content else item

        for spans, reading in zip(self._likely.find(inputs(), self._threads), read, strict=True):
            keep = _plausible if reading.piece.is_content else self._in_markup
            reading.likely = keep(spans, reading)
        for readings in documents:
            if cells := [each for each in readings if each.piece.field and each.piece.is_content]:
                _judge_by_column(cells, self._person)

    def _words(self, reading: _Reading) -> str:
        """What the model reads of a piece, if anything."""
        # The model may know better than the rules where an address ends, and what is a postcode.
        text = reading.legible.text
        words = reading.legible.for_model(
            [
                (start, end, kind)
                for start, end, kind in reading.identifiers
                if kind != "ADDRESS" and not (end - start == 5 and text[start:end].isdigit())
            ]
        )
        if not reading.piece.is_content:
            return words.translate(_PARTED) if self._person and _LETTERS.search(words) else ""
        return "" if reading.piece.field and _NUMBER.fullmatch(words) else words

    def _in_markup(self, spans: Iterable[Likely], reading: _Reading) -> list[Likely]:
        """A key, a class or a script loses only people, and in lower case only sure ones."""
        text = reading.legible.text
        return [
            span._replace(type=self._person or span.type)
            for span in spans
            if span.person_chance >= (_SURE / 4 if text[span.start].isupper() else 1.5 * _SURE)
        ]

    def _found(self, readings: Iterable[_Reading]) -> Found:
        """What is sure enough to be removed everywhere."""
        found = Found()
        for reading in readings:
            text = reading.legible.text
            for start, end, kind in reading.people + reading.whole:
                if is_person(kind):
                    found.add_person(text[start:end], kind)
                elif kind not in (DATA, "O", "DATE", "URL"):
                    found.add_phrase(text[start:end], kind, in_any_case=True)
                if kind == "EMAIL" and _IS_USER.search(user := text[start:end].partition("@")[0]):
                    own = self._person if self._person and not _DIGIT.search(user) else "ID"
                    found.add_phrase(user, own if own in self._types else kind, in_any_case=True)
            # The model's "person" may be an e-mail address, whose host is nobody's name.
            rest = identifiers.covered(text, reading.whole, " ")
            for span in reading.likely:
                if not (name := rest[span.start : span.end].strip()):
                    continue
                if self._person and span.person_chance >= _SURE:
                    found.add_person(name, span.type if is_person(span.type) else self._person)
                elif span.chance >= 2 * _SURE and name[0].isalpha() and span.type not in AMOUNTS:
                    found.add_phrase(name, span.type, in_any_case=name.islower())
        return found

    def _removals(self, reading: _Reading, found: Found) -> list[Span]:
        """Where two finds overlap, the surer gives its type, and the rest of the other goes too."""
        text = reading.legible.text
        first: list[Span] = []
        names, last = list(reading.people), []
        for span in sorted(reading.likely, key=lambda span: span.type != "ADDRESS"):
            words = text[span.start : span.end]
            if span.type in AMOUNTS:
                last += [] if self._spares_vague and is_vague(words) else [span[:3]]
            elif is_person(span.type) and span.person_chance >= _SURE:
                names.append(span[:3])
            else:
                is_sure = span.chance > _SURE and (span.type == "ADDRESS" or " " in words)
                (first if is_sure else last).append(span[:3])
        spans = [*reading.whole, *_joined(sorted(names), text), *first]
        if found and found.may_be_in(identifiers.covered(text, spans, " ")):
            spans += found.places(identifiers.covered(text, reading.whole, "~"))
        spans += last
        # A pattern of the type O keeps the others off its text.
        kept = [span for span in identifiers.without_overlaps(spans, text) if span[2] != "O"]
        return list(reading.legible.spans_in_source(_joined(kept, text))) if kept else []

    def _refusal(self, readings: Iterable[_Reading]) -> str | None:
        texts = [reading.legible.text for reading in readings if reading.piece.is_content]
        if self._needs_language and self._vocabulary.is_foreign(texts):
            return (
                "the model does not know this language, and would leave names in it. Use a model "
                "of that language, or name only identifiers as the types, such as EMAIL,PHONE."
            )
        return None


def _plausible(spans: Sequence[Likely], reading: _Reading) -> list[Likely]:
    """The model's spans, without plain verbs and false addresses.

    An address, or one next to it, has a word or a postcode. "BP 142/88, HR 96" has neither.
    """
    text = reading.legible.text
    found = [*reading.identifiers, *(span[:3] for span in spans)]
    places = sorted((start, end) for start, end, kind in found if kind == "ADDRESS")

    def is_plausible(span: Likely) -> bool:
        if span.type != "ADDRESS":
            return span.person_chance > 2 * _SURE or not is_plain_verb(text, span.start, span.end)
        at = bisect_left(places, span[:2])
        return any(
            _WORD_OR_POSTCODE.search(text, start, end)
            for start, end in places[max(at - 2, 0) : at + 3]
            if start - _NEAR < span.end and span.start < end + _NEAR
        )

    return list(filter(is_plausible, spans))


def _judge_by_column(cells: Sequence[_Reading], person: str | None) -> None:
    """A word or two alone might be anybody's name, so the other cells of its column decide."""
    columns: dict[str, list[_Reading]] = {}
    for cell in cells:
        columns.setdefault(cell.piece.field, []).append(cell)
    for column in columns.values():
        short = [cell for cell in column if len(cell.legible.text.split(None, 2)) < 3]
        names = sum(
            bool(cell.people) or any(span.person_chance > 2 * _SURE for span in cell.likely)
            for cell in short
        )
        for cell in short:
            if not names:
                cell.likely = [span for span in cell.likely if span.chance > _SURE]
            elif person and names > 1 and 2 * names > len(column) and not cell.people:
                text = cell.legible.text
                cell.people = [
                    (*at, person) for at in people(text, labelled_values(text, ["surname"]))
                ]


def _joined(spans: Sequence[Span], text: str) -> list[Span]:
    """The spans with the parts of each name, and the lines of each address, as one."""
    joined = list(spans[:1])
    for start, end, kind in spans[1:]:
        first, last, before = joined[-1]
        within = _WITHIN_ADDRESS if kind == "ADDRESS" else _WITHIN_NAME if is_person(kind) else None
        if kind == before and within and (start < last or within.fullmatch(text, last, start)):
            joined[-1] = first, max(end, last), kind
        else:
            joined.append((start, end, kind))
    return joined
