"""Phones, cards, IBANs and other numbers that identify.

Its shape and the words before it decide whether a number is one. Checksums and numbering plans
only choose its type, so a number with a slip in it is still found.
"""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from importlib import import_module
from itertools import chain

from chaintag.data.tagset import Span
from chaintag.runtime.identifiers import Doubtful, covered
from chaintag.runtime.identifiers.labels import ID_NAMES, NUMBERED_THINGS, Value, words_of

_DAY, _MONTH, _YEAR = r"(?:[0-2]?\d|3[01])", r"(?:0?[1-9]|1[0-2])", r"(?:19|20)\d\d"
_TIME = r"[0-2]?\d:[0-5]\d(?::[0-6]\d(?:[.,]\d{1,9})?)?(?:Z| ?[+-][01]\d:?[0-5]\d\b)?"
DATE = re.compile(
    rf"(?<![\w./-])(?:{_YEAR}([-/.]){_MONTH}\1{_DAY}|{_DAY}([-/.]){_DAY}\2(?:{_YEAR}|\d\d)"
    rf"|{_DAY}([-/]?)(?i:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)\3(?:{_YEAR}|\d\d))"
    rf"(?:T{_TIME})?(?!\w|[-/.]\d)"
)
_UNITS = (
    "% ° mg mcg µg g kg lb lbs oz ml mL dl dL cc mm cm km ft mph IU units mmHg mmol mEq bpm kcal "
    "px ms Hz kHz MHz GHz kB KB MB GB TB bytes USD EUR GBP dollars euros pounds people miles "
    "metres meters feet years months weeks days hours minutes seconds times million billion"
)
_QUANTITY = re.compile(
    r"(?<![\w.,#+/-])(?:"
    rf"\d[\d.,/-]{{0,14}}+ ?(?:{'|'.join(_UNITS.split())})(?!\w)"
    r"|\d{1,3}(?:,\d{3})++(?:\.\d++)?(?!\d)|\d{1,5}x\d{1,5}\b|\d{2,3}/\d{2,3}(?![\d/-])"
    rf"|(?:1[5-9]|20)\d\d ?[-/] ?(?:1[5-9]|20)?\d\d(?!\w|[-/ ]\d))"
    rf"|(?<![\d:]){_TIME}(?![\d:])|[$€£¥] ?\d[\d,.]*+|#(?=\d*[a-f])[0-9a-f]{{6}}\b"
    r'|\bv\d++(?:\.\d++)++|(?<=" )[1-5]\d\d \d++(?![ -]?\d)'  # a version; HTTP's status and size
)
_DECIMAL = re.compile(r"\d++\.\d++(?:-\d++\.\d++)?|\d{1,2}(?:\.\d{1,2}){2}|\d{1,3}(?:[ .]\d00)+")
_WITH_DIGITS = re.compile(
    r"\d\S*+(?:\s{1,3}(?:[^\s\d]{1,10}\s)?[^\s\d]*+\d\S*+)*+(?: [^\s\d]{1,12}+(?!\S))?"
)
_ONLY_DIGITS = re.compile(r"[\d\W]++(?:(?:x|ext\.?) ?\d+)?")
_LISTED = re.compile(r"(?:19|20)\d\d|\d|\d+\.\d\d?|-")
# A part of a secret: long with a digit inside, or changing often between letters and digits.
_RANDOM = re.compile(
    r"(?<![A-Z\d])(?=[A-Z]*+\d++[A-Z])[A-Z\d]{16}|(?:[a-zA-Z]\d{1,9}+[a-zA-Z]{0,9}?){3}[^\W_]{4}"
)
_BARE = re.compile(r"\d[\d./-]*+")
_MAY_BE_POSTAL = re.compile(r"[1-9]\d* \d+|\d{4,5}[ -]\d{1,4}|\d{2}-\d{3}")
_PREFIX = re.compile(r"\b([A-Z]{1,4}) $")
_NUMBER = re.compile(
    r"(?<![^\W_])(?<![^\W_][-_/])(?:"
    r"(?P<digits>(?:\+ ?)?(?:\(\+?\d{1,5}\)[ .-]?)?\d++"
    r"(?:(?:[ ./-]| - |-? ?\n| ?\(\d{1,5}\)[ -]?)\d++(?![^\W_]{2}(?<!x\d))){0,12}"
    r"(?: ?(?:x|ext\.?) ?\d{1,6})?)(?![^\W_]|[-_/][^\W_])"
    r"|(?=(?:[^\W\d]|[/-]){0,40}+\d)[^\W_]++(?:(?:[-_/]|\.(?=\d))[^\W_]++)*+)"
)
_IBAN = re.compile(
    r"(?i)(?<![^\W_])[a-z]{2}\d\d(?:[ \n-]?[a-z0-9]{4}){2,7}(?:[ \n-]?[a-z0-9]{1,4})?(?![^\W_])"
)
_SOCIAL_SECURITY = re.compile(r"\d{3}([- ])\d\d\1\d{4}")
_CARD_GROUPS = re.compile(r"\d{4}([- ]?)\d{4}\1\d{4}\1\d{3,4}|\d{4}([- ])\d{6}\2\d{4,5}")
# National numbers that are written like phones, by their module in python-stdnum.
_NATIONAL = {9: "ca.sin", 10: "gb.nhs", 11: "br.cpf", 12: "in_.aadhaar"}

# Words that say what the next number is.
_CUES = {
    word: kind
    for kind, words in {
        "PHONE": "phone telephone tel ph mobile mob cell fax pager whatsapp ext extension",
        "CARD": "card cvv cvc visa mastercard amex",
        "IBAN": "iban",
        "ID": "id serial sort " + ID_NAMES.replace("|", " "),
    }.items()
    for word in words.split()
}
# The same, but only before a longer number, or with one of the next words: "plan no. 123".
_LOOSE_CUES = dict.fromkeys(("call", "called", "text", "dial", "reach"), "PHONE") | dict.fromkeys(
    NUMBERED_THINGS.split("|")
    + "patient member subscriber beneficiary subject customer client employee student security "
    "case file visit unit lot tag ref reference order invoice booking tracking".split(),
    "ID",
)
_NUMBER_WORDS = frozenset("number num no nr # code ending ends digit".split())
# What a label's meaning says of a number, as `_cue` gives it.
_LABELS = {kind: (kind, 0) for kind in _CUES.values()} | dict.fromkeys(
    ("MAYBE_ID", "MAYBE_PERSON"), ("ID", 1)
)
# After these, five digits with no cue are a measure.
_MEASURE = re.compile(r"(?i)(?:port|pid|line|size|count|total|amount|about|over|of|\[)\W{0,3}$")
_NEXT_IN_LIST = re.compile(r"[,;/]?(?: (?:and|or|to|&|not|rather than|instead of))?\s{0,3}#?")
_FIVE_DIGITS = re.compile(r"\d{5}(?<!00)|(?=.{6}$)\d{1,4}-\d{1,4}(?<![05])")
_FURTHER_GROUPS = re.compile(
    r"(?: (?=[A-Z]{0,7}\d)[A-Z\d]{2,8}+(?![\w%]|[-/.:,]\d)|\(\d\d\)\w{1,20}+){0,6}+"
    r"(?: (?!I\b)[A-Z]{1,3}(?=[.,;)\n]|$| [a-z]))?"
)
_CUE_WORDS = frozenset((*_CUES, *_LOOSE_CUES, *_NUMBER_WORDS, "is"))
_FILLERS = frozenset(
    "is was are of as in on at s the my his her their me us with changed from last four him".split()
)
_CLAUSE = re.compile(r"(?s).*(?:\d|[;!?]|[a-z]{5}\.\s|\n\s*[\n|])")
_REACH = 60  # characters before a number
_NO_CUE = "", 9
_LONG = 7  # digits, from which a number needs no cue


def ibans(text: str, values: Sequence[Value]) -> Iterator[Span]:
    for match in _IBAN.finditer(text):
        if sum(map(str.isdigit, match[0])) >= 10:
            from stdnum import iban, numdb

            number = match[0]
            while not iban.is_valid(number, False) and (word := re.search(r"\W\D{1,4}$", number)):
                number = number[: word.start()]
            is_country = bool(numdb.get("iban").info(number[:2].upper())[0][1])
            if is_country and len(iban.compact(number)) >= 15:
                yield match.start(), match.start() + len(number), "IBAN"


def numbers(text: str, values: Sequence[Value]) -> Iterator[Span]:
    """Those that might be a house number or a postcode are doubtful."""
    labels = {value.start: _LABELS[value.meaning] for value in values if value.meaning in _LABELS}

    def cue_at(start: int) -> tuple[str, int]:
        label = labels.get(start, _NO_CUE)
        return min(label, _cue(text, start), key=lambda cue: cue[1]) if label[1] else label

    def is_cued(other: str, start: int) -> bool:
        """A sort code can look like a date, and a record's number like a range of years."""
        cue, distance = cue_at(start) if _BARE.fullmatch(other) else _NO_CUE
        return distance == 0 or ((cue, distance) == ("ID", 1) and len(other) == 8 and "-" in other)

    cue, distance, last = "", 0, (0, 0)
    for zero, stretch in _stretches(text):
        others = [
            (*match.span(), "")
            for match in chain(DATE.finditer(stretch), _QUANTITY.finditer(stretch))
            if not is_cued(match[0], zero + match.start())
        ]
        rest = covered(stretch, others, "~") if others else stretch
        for start, number in _candidates(rest, zero):
            end = start + len(number)
            # Numbers of one length in a list share the first one's cue.
            if len(number) != last[1] - last[0] or not _NEXT_IN_LIST.fullmatch(
                text, last[1], start
            ):
                cue, distance = cue_at(start)
            kind = _type_of(number, cue, distance)
            if kind or (kind := "ID" if _is_unexplained(text, start, end) else None):
                last = start, end
                has_groups = cue and (kind == "ID" or (kind == "CARD" and not _is_card(number)))
                span = *(_whole_code(text, start, end) if has_groups else last), kind
                is_phone = kind == "PHONE" and not _MAY_BE_POSTAL.fullmatch(number)
                yield span if distance == 0 or kind == "CARD" or is_phone else Doubtful(*span)


def _is_unexplained(text: str, start: int, end: int) -> bool:
    """Whether it is five digits in a sentence, and neither round nor plainly a measure."""
    is_exact = bool(_FIVE_DIGITS.fullmatch(text, start, end))
    is_in_sentence = is_exact and len(text) > 9 and "\t" not in text[max(start - 1, 0) : end + 1]
    return is_in_sentence and not _MEASURE.search(text[max(start - 9, 0) : start])


def _stretches(text: str) -> Iterator[tuple[int, str]]:
    """The runs of words that have digits, and their places. The other patterns see only these."""
    done = 0
    for match in _WITH_DIGITS.finditer(text):
        space = max(text.rfind(" ", done, match.start()), text.rfind("\n", done, match.start()))
        start = space - 1 if space > done and text[space - 1] in '+$€£¥"' else max(space + 1, done)
        if (done := match.end()) - start > 2:
            yield start, text[start:done]


def _candidates(stretch: str, zero: int) -> Iterator[tuple[int, str]]:
    """Runs of digits, and words that have some. A run goes over a line end only if it fits."""
    for match in _NUMBER.finditer(stretch):
        number, start = match[0], zero + match.start()
        is_wrapped = number.count("\n") == 1 and (
            "-\n" in number or _is_card(number) or _is_phone(number)
        )
        for line in [number] if is_wrapped else number.split("\n"):
            if len(line) > 2:
                yield start, line.rstrip()
            start += len(line) + 1


def _cue(text: str, at: int) -> tuple[str, int]:
    """The type that the words before a number suggest, and how far from sure that is, from 0."""
    before = text[max(at - _REACH, 0) : at]
    clause = before[earlier.end() :] if (earlier := _CLAUSE.match(before)) else before
    if (prefix := _PREFIX.search(clause[-6:])) and prefix[1].lower() not in _CUE_WORDS:
        clause = clause[: -len(prefix[0])]
    distance, is_numbered = int(clause.rstrip().endswith((",", ")"))), False
    for word in reversed(words_of(clause)):
        word = word if word in _CUE_WORDS or word[:-1] not in _CUE_WORDS else word.removesuffix("s")
        if word in _CUES:
            return _CUES[word], distance - (distance == 2 and _CUES[word] == "ID")
        if word in _LOOSE_CUES:
            return _LOOSE_CUES[word], distance + (not is_numbered)
        if word in _NUMBER_WORDS:
            is_numbered = is_numbered or not distance
        elif word not in _FILLERS and (distance := distance + 1) > 4:
            break
    return ("ID", 1) if is_numbered else _NO_CUE


def _type_of(number: str, cue: str, distance: int) -> str | None:
    """The type of a candidate, or None if it identifies nothing."""
    digits = sum(map(str.isdigit, number))
    if not _ONLY_DIGITS.fullmatch(number):
        if distance == 0 and (len(number) > 3 or digits > 1):
            return cue
        if distance == 1 and digits > 1 and number.isupper() and number[0].isalpha():
            return cue
        return "ID" if _is_code(number, digits, is_cued=bool(cue)) else None
    is_year = len(number) == 4 and number.startswith(("19", "20"))
    fewest = 3 if distance == 0 else 4 if distance == 1 and not is_year else 5 if cue else 6
    if digits < fewest or (distance and (_DECIMAL.fullmatch(number) or _is_list(number))):
        return None
    if not cue and (number.endswith("000") and digits < 9 and number.isdigit()):
        return None
    if number[0] == "+" and digits >= _LONG:
        return "PHONE"
    if _is_card(number) and (cue in ("", "CARD") or distance):
        return "CARD"
    if cue and (distance == 0 or (distance == 1 and cue != "ID")):
        return cue
    if digits < _LONG:
        return "ID" if cue or " " not in number else None
    if _CARD_GROUPS.fullmatch(number) or (cue == "CARD" and digits > 11):
        return "CARD"
    if _SOCIAL_SECURITY.fullmatch(number):
        return "ID"
    if cue == "PHONE" or (not cue and not number.isdigit() and digits <= 15):
        return "ID" if not cue and _is_national(number) and not _is_phone(number) else "PHONE"
    return "PHONE" if not (cue and number.isdigit()) and _is_phone(number) else "ID"


def _is_code(word: str, digits: int, *, is_cued: bool) -> bool:
    """Whether letters and digits are mixed as in a serial number, and not as in "COVID-19"."""
    runs = re.findall(r"\d+", word)
    if _RANDOM.search(word) or (is_cued and word.isupper() and len(word) > 5 and digits > 1):
        return True
    if len(runs) == 1 and re.search(r"(?:^|[-_/])(?:1[5-9]|20)\d\ds?(?:[-_/]|$)", word):
        return False  # "mid-1990s"
    if re.search(r"(?:^|[-_/])[a-z]{3,}(?:[-_/]|$)", word) and max(map(len, runs)) < 5:
        return is_cued and digits >= 4  # "45-year-old"
    fewest = 3 if is_cued else 4 if word.isupper() else 5
    return digits >= fewest or (len(word) >= 7 and (digits > 3 or len(runs) > 2))


def _is_list(number: str) -> bool:
    """Whether it is several years, measurements or single digits in a row."""
    groups = number.split(" ")
    return len(groups) > 1 and all(map(_LISTED.fullmatch, groups)) and not _is_card(number)


def _is_card(number: str) -> bool:
    if not 12 <= len(digits := re.sub(r"[\s-]", "", number)) <= 19:
        return False
    from stdnum import luhn

    return digits[0] != "0" and bool(luhn.is_valid(digits))


@lru_cache(maxsize=16)
def _is_phone(number: str) -> bool:
    """Whether it has a country's code, or is in use in North America or Britain."""
    if number[0] == "+" or len(number) < 10:
        return number[0] == "+"
    import phonenumbers

    try:
        parsed = phonenumbers.parse(number.replace("\n", " "), "GB" if number[0] == "0" else "US")
    except phonenumbers.NumberParseException:
        return False
    return phonenumbers.is_valid_number(parsed)


def _is_national(number: str) -> bool:
    digits = re.sub(r"\D", "", number)
    module = _NATIONAL.get(len(digits)) if number[0] not in "0(" else None
    return bool(module and import_module(f"stdnum.{module}").is_valid(digits))


def _is_in_code(cue: str, text: str, end: int) -> bool:
    """Whether a loose cue that ends here has a sure one before it, as in "hospital no. RX 22"."""
    return cue.lower() in _LOOSE_CUES and _cue(text, end - len(cue) - 1)[1] == 0


def _whole_code(text: str, start: int, end: int) -> tuple[int, int]:
    """The number with the groups that stand apart from it, as in "QQ 12 34 56 C"."""
    before = _PREFIX.search(text[max(start - 6, 0) : start])
    if before and (before[1].lower() not in _CUE_WORDS or _is_in_code(before[1], text, start)):
        start -= len(before[0])
    after = _FURTHER_GROUPS.match(text, end)
    return start, after.end() if after else end
