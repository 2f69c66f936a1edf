"""Street addresses. A street, a flat, a box or a postcode anchors one, and it grows from there."""

import re
from collections.abc import Iterator, Sequence

from chaintag.data.tagset import Span
from chaintag.runtime.identifiers.labels import Value


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


# What follows a street's name. The second kind are common words too, and so need capitals.
_STREETS = _words(
    "street st avenue ave road rd boulevard blvd lane ln crescent cres terrace parkway pkwy "
    "highway hwy plaza mews alley quay esplanade turnpike expressway freeway causeway str strasse "
    "straße utca u út útja tér körút krt rkp rakpart ulica cesta sokak caddesi gade vej vei"
)
_STREETS_IN_CAPITALS = _words(
    "drive dr court ct place pl way close square sq circle cir trail row walk grove gardens hill "
    "park green rise view loop pike path parade ridge heights crossing wharf gate broadway run "
    "point pass vale end estate house weg platz"
)
# What comes before a street's name.
_STREETS_BEFORE = _words(
    "rue avenue av ave avda avenida boulevard bd chemin allée impasse quai route place via viale "
    "piazza piazzale corso vicolo largo strada calle carrer camino carretera ctra paseo plaza rua "
    "r travessa praça estrada alameda ul ulica al aleja trg náměstí nám jalan jl"
)
_JOINED = re.compile(
    r"\w\w(?:stra(?:ss|ß)e|str|gasse|weg|platz|allee|damm|ufer|straat|laan|plein|gracht|kade|dreef"
    r"|gatan|gata|vägen|väg|gränd|vej|gade|stræde|veien|vegen|vei|katu|tie|kuja|polku|vegur|braut"
    r"|stræti)$"
)
_UNITS = _words("apt apartment suite ste flat unit floor fl room rm building bldg box lot psc pmb")
_PARTICLES = _words(
    "de del della delle dei degli di da das do dos du des la le les el los las van von der den am "
    "an im ob na nad pod pri u v y e i sur en upon on-sea"
)
_STATES = (
    "AL AK AZ AR CA CO CT DE DC FL GA HI IL IN IA KS KY LA ME MD MA MI MN MS MO MT NE NV NH NJ NM "
    "NY NC ND OH OK OR PA PR RI SC SD TN TX UT VT VA WA WV WI WY"
)
_POSTCODE = re.compile(
    rf"\b(?:(?:{'|'.join(_STATES.split())}|(?i:[ADF]PO A[AEP])),? {{1,2}}\d{{5}}(?:-\d{{4}})?"
    r"|(?:NSW|VIC|QLD|TAS|ACT) \d{4}"
    r"|[A-Z]{1,2}\d[A-Z\d]? \d[ABD-HJLNP-UW-Z]{2}"
    r"|(?!T\dN\dM)[A-Z]\d[A-Z] ?\d[A-Z]\d)(?![\w-])"  # and not a tumour's stage
)
_NAMED_POSTCODE = re.compile(
    r"(?i:\b(?:zip|post(?:al)?) ?code|\bzip)(?: is| was| of)?[ :#]{1,3}"
    r"((?=[\w ]{0,4}\d)[A-Za-z\d]{2,6}(?:[ -](?:\d[A-Za-z\d]{1,3}|[A-Z]{2}))?)\b"
)
# The words after which a number and a name are an address, whatever the street is called.
_ANNOUNCED = re.compile(
    r"(?i)\b(?:address(?: is| was| to| of| as|\?)?(?: it is| it's)?"
    r"|(?:liv(?:e[sd]?|ing)|resid(?:e[sd]?|ing)|located|situated|based|home) (?:at|on|in)"
    r"|(?:moved?|moving|ship(?:ped)?|deliver(?:ed)?|sen[dt]|mail(?:ed)?)(?: \w{2,7}){0,2} to)"
    r"[ :\n]+$"
)
_STREET_NAME = r"(?:\d{1,5} )?(?:[A-Z][\w'-]{0,30}+|\d{1,3}(?:st|nd|rd|th))"
_SHORT_STREET = r"(?:St|Ave|Rd|Blvd|Street|Avenue|Road|Boulevard|Lane|Drive)\b"
_CORNER = re.compile(
    r"\b(?:[Tt]he )?(?:[Cc]orner|[Ii]ntersection|[Jj]unction) of "
    r"(?:(?=[^\Wa-z]|\w\w\. )(?:[\w'.-]{1,30}+ ){1,6}?"
    rf"(?:and|&|with) {_STREET_NAME}(?:(?:(?<=\b\w\w)\.)? (?:{_STREET_NAME}|\d{{1,5}}\b)){{0,4}}"
    r"|(?!the )(?:\w{1,30}+ ){1,2}(?:and|&) \w{1,30}+(?: (?:st|street|ave|avenue|rd|road)\b)?)"
    rf"|\b(?:{_STREET_NAME} ){{1,2}}{_SHORT_STREET}\.? (?:and|&) (?:{_STREET_NAME} ){{1,2}}"
    rf"{_SHORT_STREET}"
)
_TOKEN = re.compile(r"([^\W_]++(?:['/-][^\W_]++)*+)")
_NUMBER = re.compile(
    r"\d(?<![\w$€£.:/'-]\d)\d{0,5}[a-zA-Z]?(?:[/-]\d{1,5}[a-zA-Z]?)?(?![\w%]|[.,:/-]\d)"
)
_MAY_BE_POSTCODE = re.compile(r"\d(?:\d{3}|[A-Z])")
_SENTENCE = re.compile(r"[^~]+?(?=(?<=\w{5}|.{4}\d)\. |\.?$|\W{0,9}~)")
_YEAR = re.compile(r"(?:19|20)\d\d")
_HOUSE_NUMBER = re.compile(r"\d{1,6}[a-zA-Z]?(?:[/-]\d{1,5}[a-zA-Z]?)?")
_POSTAL_NUMBER = re.compile(r"\d{4,6}|\d{2,5}-\d{3,4}|\d[A-Z]{2}|\d[A-Z]\d")
_WITHIN_LINE = re.compile(r"\.?\)?,? {1,2}[(#]? ?|[.,]")
_NEXT_LINE = re.compile(r"[.,)]{0,2} *\n[^\w\n]{0,6}")
# These start a sentence, or a label, and so end an address.
_STOPS = _words(
    "i the a an he she we they it you my our his her their this that please thanks thank dear and "
    "or but on at in to for from with by is was are if when phone tel mobile fax email e-mail dob "
    "regards sincerely mr mrs ms january february march april june july august september october "
    "november december monday tuesday wednesday thursday friday saturday sunday am pm"
)
_SURE_STOPS = _STOPS - _PARTICLES
# A stop after any other word ends the sentence, and the address with it.
_ABBREVIATIONS = _words(
    "st ave rd blvd ln dr ct pl sq hwy pkwy apt ste fl bldg rm no nr str ul al av avda ctra bd krt "
    "rkp nám jl mt ft"
)
_LONGEST_NAME, _MOST_WORDS = 4, 16  # words of a street's name, and after it
_BEYOND = [""] * 2 * _MOST_WORDS
_AROUND = 160  # characters on each side of a number, in which its address is looked for


def addresses(text: str, values: Sequence[Value]) -> Iterator[Span]:
    done = 0
    for digits in _NUMBER.finditer(text):
        if digits.start() >= done and (found := _Words(text, digits.start(), done).address()):
            yield *found, "ADDRESS"
            done = found[1]
    if _MAY_BE_POSTCODE.search(text):
        yield from ((*match.span(), "ADDRESS") for match in _POSTCODE.finditer(text))
    if "zip" in (lower := text.lower()) or "code" in lower:
        yield from ((*match.span(1), "ADDRESS") for match in _NAMED_POSTCODE.finditer(text))


def corners(text: str, values: Sequence[Value]) -> Iterator[Span]:
    """Two streets that meet, as in "the corner of Elm and Fifth"."""
    return ((*match.span(), "ADDRESS") for match in _CORNER.finditer(text))


def labelled(text: str, values: Sequence[Value]) -> Iterator[Span]:
    """A cell under `address`, or what follows "Address:" if it has a number."""
    for start, end, meaning, is_whole in values:
        if meaning == "ADDRESS" and is_whole:
            yield start, end, "ADDRESS"
        elif meaning == "ADDRESS":
            sentence = _SENTENCE.match(text, start, end)
            if sentence and any(map(str.isdigit, sentence[0])):
                yield *sentence.span(), "ADDRESS"


class _Words:
    """The words around a number. Places are counted in them, and the number's is `self._at`."""

    def __init__(self, text: str, at: int, earliest: int) -> None:
        self._text, self._zero = text, max(at - _AROUND // 2, earliest)
        before, after = _TOKEN.split(text[self._zero : at]), _TOKEN.split(text[at : at + _AROUND])
        self._parts = before + after[1:]  # what stands before each word, and the word
        self._at = len(before) // 2
        # Past either end lie empty words, which nothing joins.
        self._words = self._parts[1::2] + _BEYOND
        self._gaps = ["", *self._parts[2::2], *_BEYOND]

    def address(self) -> tuple[int, int] | None:
        """The characters of the address that the number is in, if it is in one."""
        at = self._at
        if self._words[at - 1].lower() in ("in", "since", "by") and _YEAR.fullmatch(
            self._words[at]
        ):
            return None
        anchor = self._street_after(at) or self._street_before(at) or self._other_anchor(at)
        if not anchor:
            return None
        first, last = anchor
        is_caseless = not any(self._words[n][:1].isupper() for n in range(first - 3, last + 3))
        while self._joins(first) and first > anchor[0] - 3:
            word = self._words[first - 1]
            if not (
                _HOUSE_NUMBER.fullmatch(word)
                or word.lower() in _UNITS
                or word.lower() in ("po", "p", "o")
            ):
                break
            first -= 1
        last = self._grown(last, is_caseless)
        return self._start(first), self._start(last) + len(self._words[last])

    def _street_after(self, at: int) -> tuple[int, int] | None:
        """As in "14 Maple Street" and "9 rue Cler"."""
        has_capitals = True
        for last in range(at + 1, at + _LONGEST_NAME + 2):
            word = self._words[last]
            lower = word.lower()
            if not self._joins(last, may_wrap=True) or (lower in _STOPS and word != "The"):
                return None
            has_capitals = has_capitals and not word.islower()
            is_named = last > at + 1 or lower == "broadway"
            if is_named and has_capitals and lower in _STREETS_IN_CAPITALS:
                return at, last
            if is_named and lower in _STREETS and (has_capitals or last <= at + 3) and lower != "u":
                return at, last
            if last == at + 1 and self._opens_street(last):
                return at, last + 1
            if has_capitals and _JOINED.search(lower):
                return at, last
        return None

    def _street_before(self, at: int) -> tuple[int, int] | None:
        """As in "Hauptstraße 5", "Kossuth utca 5" and "Via Roma 5"."""
        name = self._words[at - 1]
        if not self._joins(at) or _YEAR.fullmatch(self._words[at]):
            return None
        is_street = name.lower() in _STREETS and self._is_name(at - 2) and self._joins(at - 1)
        if is_street or (_JOINED.search(name.lower()) and not name.endswith("tie")):
            first = at - 1
            while first > at - _LONGEST_NAME and self._joins(first) and self._is_name(first - 1):
                first -= 1
            return first, at
        for first in range(at - 2, at - _LONGEST_NAME - 3, -1):
            if not self._joins(first + 1) or self._words[first + 1].lower() in _SURE_STOPS:
                return None
            if self._opens_street(first):
                return first, at
        return None

    def _other_anchor(self, at: int) -> tuple[int, int] | None:
        """A flat or a box, or a number and a name that the words before them announce."""
        before = self._words[at - 1].lower()
        if self._joins(at) and before in ("apt", "apartment", "suite", "ste", "flat", "psc", "box"):
            is_box = (
                self._words[at - 2].lower() in ("po", "o", "office") or len(self._words[at]) > 2
            )
            if before == "box" and not is_box:
                return None
            first = at - 1
            # A street that no rule knows ends in its number: "Liivamäe 12, Apt. 3".
            while first > at - 6 and self._joins(first) and self._is_part(first - 1):
                first -= 1
            return first, at
        names = 0
        while names < _LONGEST_NAME and self._joins(at - names) and self._is_name(at - names - 1):
            names += 1
        is_named = names or (self._joins(at + 1) and self._is_part(at + 1))
        is_year = _YEAR.fullmatch(self._words[at])
        if not is_named or is_year:
            return None
        start = self._start(at - names)
        return (
            (at - names, at) if _ANNOUNCED.search(self._text[max(start - 40, 0) : start]) else None
        )

    def _grown(self, last: int, is_caseless: bool) -> int:
        """The address's last word: on through the flat, town, region, postcode and country."""
        sure, at = last, last + 1
        while at <= last + _MOST_WORDS and self._joins(at, may_wrap=True):
            word, is_new_line = self._words[at], "\n" in self._gaps[at]
            if (
                self._gaps[at + 1].lstrip()[:1] in (":", "@", "=")
                or sum(map(str.isdigit, word)) > 9
            ):
                break
            if word.lower() in _SURE_STOPS and word not in ("IN", "OR", "ON"):
                break
            is_code = bool(_POSTAL_NUMBER.fullmatch(word)) or word.lower() in _UNITS
            is_on_sure_line = sure == at - 1 and not is_new_line
            if is_code or (is_on_sure_line and self._is_part(at)):
                sure = at
            elif not (self._is_part(at) or is_caseless or word in _PARTICLES):
                # One word in lower case may lie between two parts.
                if not (self._is_part(at + 1) and "," in self._gaps[at]):
                    break
            elif self._is_part(at) and (self._ends_line(at) or self._words[at - 1] in _PARTICLES):
                sure = at
            at += 1
        return sure

    def _opens_street(self, at: int) -> bool:
        word, following = self._words[at].lower(), self._words[at + 1]
        is_english = word in ("via", "route", "place", "r", "al", "avenue", "plaza")
        has_capital = self._words[at][:1].isupper() or not is_english
        is_named = self._is_name(at + 1) or following in _PARTICLES or not is_english
        return word in _STREETS_BEFORE and has_capital and is_named and self._joins(at + 1)

    def _is_name(self, at: int) -> bool:
        return self._words[at][:1].isupper() and self._words[at].lower() not in _STOPS

    def _is_part(self, at: int) -> bool:
        word = self._words[at]
        is_short = word[:1].isdigit() and len(word) <= 6
        return self._is_name(at) or is_short or (len(word) == 2 and word.isupper())

    def _joins(self, at: int, *, may_wrap: bool = False) -> bool:
        """Whether only what parts the words of an address stands before this word."""
        if (gap := self._gaps[at]) == " " or not self._words[at]:
            return bool(self._words[at])
        before = self._words[at - 1]
        if gap[:1] == "." and not (_is_abbreviation(before) or gap[1:2] == ","):
            return False
        return bool(_WITHIN_LINE.fullmatch(gap) or (may_wrap and _NEXT_LINE.fullmatch(gap)))

    def _ends_line(self, at: int) -> bool:
        return not self._words[at + 1] or self._gaps[at + 1].lstrip(" )")[:1] in tuple("\n,.?")

    def _start(self, at: int) -> int:
        return self._zero + sum(map(len, self._parts[: 2 * at + 1]))


def _is_abbreviation(word: str) -> bool:
    word = word.lower()
    return word in _ABBREVIATIONS or word.endswith("str") or (len(word) == 1 and word.isalpha())
