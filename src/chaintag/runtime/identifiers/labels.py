"""What a label says of its value: a column's title, a key, or the words before a colon."""

import re
from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import NamedTuple

_NUMBERED = r"(?: (?:number|num|no|nr|id|#))?"
_ROLES = (
    "customer|client|patient|pt|user|author|employee|member|student|contact|agent|person|owner"
    "|applicant|candidate|subscriber|beneficiary|guest|tenant|buyer|payee|payer|sender|recipient"
    "|assignee|reporter|requester|reviewer|manager|supervisor|doctor|physician|surgeon|nurse"
    "|attending|provider|pcp|clinician|guardian|spouse|mother|father|witness|caller|speaker"
    "|attendee|participant|holder|cardholder|insured|claimant|passenger|driver|creator|signatory"
)
# Words that name an identifier by themselves.
ID_NAMES = (
    "identifier|ssn|mrn|emr|nhs|nino|npi|dea|vin|tin|ein|imei|udi|pin|uid|passport|licence|license"
    "|lic|plate|acct|a/c|s/n|routing|medicare|medicaid|hicn|mbi|badge|accession"
)
# Things of a person's that have a number, and hospitals' short names for such numbers.
NUMBERED_THINGS = (
    "account|record|rec|chart|policy|plan|insurance|ins|group|grp|claim|certificate|registration"
    "|tax|national|device|serial|encounter|admission|hospital|hosp|specimen|requisition|guarantor"
    "|prescription|rx|authorization|authorisation|auth|mr|ehr|hrn|urn|csn|fin|chi|phn|uhid|sn"
)
# What a label ends in, and what it then introduces. The first that fits decides.
_MEANINGS = {
    "": r"(?:web|mac|memory|base|bind) address|user agent|(?:read|mapp|sort|group|order)(?:ed)? by",
    "EMAIL": r"e ?mail(?: addr(?:ess)?| id)?",
    "IP": r"ip(?:v\d)?(?: addr(?:ess)?)?|remote addr(?:ess)?",
    "PHONE": rf"(?:(?:tele|cell)?phone|tel|mobile|cell|fax|pager|msisdn|whatsapp){_NUMBERED}",
    "IBAN": "iban",
    "CARD": rf"(?:card|cvv|cvc){_NUMBERED}|cc (?:number|num)|last ?(?:4|four)",
    "ADDRESS": r"(?:address|addr|street)(?: line)?(?: ?\d)?|(?:post(?:al)? ?|zip ?)code|zip"
    r"|lat(?:itude)?|lon(?:gitude)?|lng",
    "USER": r"user ?name|login|handle|screen name|nick(?:name)?|pass(?:word|wd|code)|pwd?|secret"
    r"|(?:api|access|auth) key|(?:api|access|auth|refresh|session) token"
    r"|skype|twitter|instagram|github",
    "ID": rf"(?:{ID_NAMES}|account|social security|national insurance|sort code){_NUMBERED}"
    rf"|(?:{_ROLES}|{NUMBERED_THINGS}) (?:number|num|no|nr|id|#)",
    "PERSON": rf"(?:(?:{_ROLES})(?: s)?|full|first|last|given|family|middle|maiden|display|real"
    r"|legal|preferred|your) ?names?|(?:sur|fore|[fl])name|next of kin|signature|signed|attn"
    r"|^(?:first|last)",
    "ACCOUNT": r"user|author|owner|assignee|reporter|assigned to"
    r"|(?:creat|modifi|updat|approv|review|submitt|edit)ed by",
    # These may as well introduce a firm, a thing or a sentence.
    "MAYBE_PERSON": rf"(?:{_ROLES})s?|^names?|(?:\w+ed|sent|seen|written) by"
    r"|b?cc|^(?:from|to|present)",
    "MAYBE_ID": NUMBERED_THINGS,
}
_ENDINGS = [
    (kind, re.compile(rf"(?:^|\b)(?:{end})(?: value)?$")) for kind, end in _MEANINGS.items()
]
_WORD = re.compile(r"\b(?i:s/n|a/c)\b|[A-Z]{2,9}s\b|[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+|#")
_LONGEST_LABEL, _LONGEST_VALUE = 40, 200
_SIGN = re.compile(r"[:=](?!//)[ \t]{0,40}+(?:\n[ \t]{0,40}+)?")
_LABEL_BACKWARDS = re.compile(r"""[ *"']{0,3}+([\w#][\w #.'/-]*+)""")
_ROW = re.compile(r"(?m)^(?:\|.*|[^\t\n]++\t.*)")
_RULE = re.compile(r" ?\n\|[ :]*-")  # under the header, in Markdown
_CELL = re.compile(r"(?:^(?!\|)|[|\t](?! *$)) *+([^|\t\n]*+)", re.MULTILINE)
_VALUE = re.compile(
    r"""[ *_\[]{0,3}+(?:"([^"\n]*+)"|'([^'\n]*+)'"""
    r"""|(.+?)(?=\s{0,9}+$|[\n\t|;"}]|  |[ &,]{1,3}+[\w.-]{1,40}+=))"""
)


class Value(NamedTuple):
    """The characters that a label introduces. `meaning` is a key of the table above."""

    start: int
    end: int
    meaning: str
    is_whole: bool  # whether it surely ends there, as a cell or a quoted value does


def labelled_values(text: str, fields: Iterable[str] = ()) -> list[Value]:
    """The values in a text. Under one of the `fields`, a short text is itself one."""
    values = []
    if len(text) <= _LONGEST_VALUE and (meaning := next(filter(None, map(meaning_of, fields)), "")):
        values.append(Value(len(text) - len(text.lstrip()), len(text.rstrip()), meaning, True))
    if "|" in text or "\t" in text:
        values += _in_columns(text)
    for sign in _SIGN.finditer(text):
        label = _LABEL_BACKWARDS.match(
            text[max(sign.start() - _LONGEST_LABEL, 0) : sign.start()][::-1]
        )
        meaning = meaning_of(label[1][::-1]) if label else ""
        if meaning and (value := _VALUE.match(text, sign.end(), sign.end() + _LONGEST_VALUE)):
            group = value.lastindex or 0
            values.append(Value(*value.span(group), meaning, group < 3))
    return values


def _in_columns(text: str) -> Iterator[Value]:
    """The cells of a table whose rows are lines, parted by tabs or as in Markdown."""
    meanings: list[str] = []
    end = 0
    for row in _ROW.finditer(text):
        cells = list(_CELL.finditer(text, *row.span()))
        if row.start() > end + 1 or not any(meanings):
            meanings = [meaning_of(cell[1]) for cell in cells]
            # In a form, the value follows its label.
            is_form = len(cells) == 2 and not (meanings[1] or _RULE.match(text, row.end()))
            own = ["", meanings[0]] if is_form else []
            meanings = [] if any(own) else meanings
        else:
            own = meanings
        end = row.end()
        for cell, meaning in zip(cells, own, strict=False):
            if meaning and cell[1].strip(" -:") and len(cell[1]) <= _LONGEST_VALUE:
                yield Value(cell.start(1), cell.start(1) + len(cell[1].rstrip()), meaning, True)


@lru_cache(maxsize=4096)
def meaning_of(label: str) -> str:
    """What a label such as "Patient's name" or `billingAddress` introduces, or "" if nothing."""
    words = " ".join(words_of(label[-_LONGEST_LABEL:]))
    return next((kind for kind, ending in _ENDINGS if ending.search(words)), "")


def words_of(label: str) -> list[str]:
    """The words in lower case, be they joined by spaces, marks or capitals."""
    return [word.lower() for word in _WORD.findall(label)]
