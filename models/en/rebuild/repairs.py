"""Changes the teacher's entities where its conventions or its slips do not serve a user."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable

from models.en.rebuild.sources import Span

NAMES = frozenset(
    ("PERSON", "ORG", "GPE", "LOC", "FAC", "NORP", "PRODUCT", "EVENT", "LAW", "WORK_OF_ART")
)
POSSESSIVE = re.compile(r"(?<=\S)['’][sS]$|(?<=[sS])['’]$")
_ARTICLE = re.compile(r"the\s+(?=\S)", re.IGNORECASE)
_TITLES = re.compile(
    r"(?i:(?:mr|mrs|ms|mx|miss|dr|doctor|prof|professor|sir|dame|rev|reverend|hon|sgt|sergeant|cpl"
    r"|pvt|lt|lieutenant|capt|captain|maj|col|colonel|gen|general|adm|admiral|sen|senator|rep|gov"
    r"|governor|congressman|congresswoman|president|chairman|secretary|minister|judge|officer"
    r"|detective|inspector|mayor|dear|hi|hey)\.?\s+)+(?=\S)"
)
# An entity ends before these: the end of a cell or a paragraph, a handle, an address or a link.
_STOP = re.compile(r"\t|\n\n|[^\s\"(]*@\w|https?://|www\.")
_OPENING, _CLOSING = ' \n*_"“-–—:,;<>|', ' \n*_"”-–—:,;<>|('
_SIGN = re.compile(
    r"(?:\b[A-Z]{1,3}|\bU\.S\.)?[$£€¥₹₦₩₱₽₪₫฿₺₴] ?(?:US|AU?|NZ)? ?$"
    r"|\b(?:Rs\.?|USD|AUD|EUR|GBP|INR|CHF|RMB|RM) ?$"
)
_SCALE = re.compile(r" ?(?:[mb]illion|trillion|crore|lakh|bn|m|k)\b", re.IGNORECASE)
_LONGEST_SIGN = 8
# What is plain from its digits. The type None is no entity: a phone number.
_BY_FORM = {
    "DATE": r"\d\d?/\d\d?/(?:\d\d){1,2}|\d{4}-\d\d-\d\d",
    "TIME": r"\d\d?:\d\d(?::\d\d)? ?(?i:[ap]m\b|[ap]\.m\.)",
    None: r"(?:\(\d{3}\) ?|\d{3}[-./ ])\d{3}[-.]\d{4}",
}
_FORMS = re.compile(
    rf"(?=[\d(])(?<![\w/.:-])(?:{'|'.join(f'({form})' for form in _BY_FORM.values())})(?![\d/])"
)
# A town's team is an organisation, so places and organisations may well share a name.
_MAY_SHARE_A_NAME = {"GPE", "ORG"}


def repaired(text: str, spans: Iterable[Span], possessive_names: Collection[str]) -> list[Span]:
    """A document's entities. `possessive_names` are those that keep their "'s", as Moody's does."""
    kept, free = [], 0
    for span in spans:
        start, end, kind = _with_sign(text, *span)
        start, end = _trimmed(text, max(start, free), end, kind, possessive_names)
        if start < end:
            kept.append((start, end, kind))
            free = end
    return _with_one_type_for_a_name(text, _with_plain_forms(text, kept))


def _with_sign(text: str, start: int, end: int, kind: str) -> Span:
    """An amount with its currency's sign, and any "million" after it."""
    if kind not in ("MONEY", "CARDINAL") or not text[start].isdecimal():
        return start, end, kind
    if not (sign := _SIGN.search(text, max(start - _LONGEST_SIGN, 0), start)):
        return start, end, kind
    scale = _SCALE.match(text, end)
    return sign.start(), scale.end() if scale else end, "MONEY"


def _trimmed(
    text: str, start: int, end: int, kind: str, possessive_names: Collection[str]
) -> tuple[int, int]:
    name = text[start:end]
    if name.isalnum() and text[start - 1 : start] != "@" != text[end : end + 1]:
        return start, end
    if text[start - 1 : start] == "@":
        return start, start
    if stop := _STOP.search(text, start, end + 2):
        name = name[: stop.start() - start]
    if kind not in NAMES:
        return start, start + len(name.rstrip())
    if name.count('"') != 2 or name[0] == name[-1]:  # A nickname keeps its quotes.
        start += len(name) - len(name.lstrip(_OPENING))
        name = name.lstrip(_OPENING).rstrip(_CLOSING)
    if kind != "WORK_OF_ART" and name not in possessive_names:
        name = POSSESSIVE.sub("", name)
    lead = (_TITLES if kind == "PERSON" else _ARTICLE).match(name)
    skipped = lead.end() if lead and not _owns_article(text, start, name, kind) else 0
    return start + skipped, start + len(name)


def _owns_article(text: str, start: int, name: str, kind: str) -> bool:
    """Whether a name starts with "The" wherever it stands, as The Hague does."""
    before = text[max(start - 2, 0) : start]
    is_inside_sentence = before[1:] == " " and before[0].islower()
    return name.startswith("The ") and (
        is_inside_sentence or kind == "WORK_OF_ART" or name == "The Hague"
    )


def _with_plain_forms(text: str, spans: list[Span]) -> list[Span]:
    """The entities with each date and time in digits, and without phone numbers."""
    for found in _FORMS.finditer(text):
        start, end = found.span()
        kind = list(_BY_FORM)[(found.lastindex or 0) - 1]
        if not any(a <= start and end <= b and own == kind for a, b, own in spans):
            spans = [span for span in spans if span[1] <= start or end <= span[0]]
            spans = sorted([*spans, (start, end, kind)]) if kind else spans
    return spans


def _with_one_type_for_a_name(text: str, spans: list[Span]) -> list[Span]:
    """Each name gets the type that most of its mentions have, if there is one."""
    votes: defaultdict[str, list[str]] = defaultdict(list)
    for start, end, kind in spans:
        if kind in NAMES:
            votes[text[start:end]].append(kind)
    chosen = {}
    for name, kinds in votes.items():
        if len(kinds) > 2 and len(set(kinds)) > 1 and set(kinds) != _MAY_SHARE_A_NAME:
            kind, count = Counter(kinds).most_common(1)[0]
            if 2 * count > len(kinds):
                chosen[name] = kind
    return [(a, b, chosen.get(text[a:b], kind) if kind in NAMES else kind) for a, b, kind in spans]
