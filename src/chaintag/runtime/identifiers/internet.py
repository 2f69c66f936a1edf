"""E-mail addresses, URLs, IP addresses and user names."""

import ipaddress
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress

from chaintag.data.tagset import Span
from chaintag.runtime.identifiers.labels import Value

# Each pattern starts only where its first run of characters does, which keeps the time linear.
_HOST = r"[^\W_][\w-]*+(?:\.[^\W_][\w-]*+)"
_EMAIL = re.compile(
    r"(?<![\w.%+'-])[.'-]*+(?P<all>(?:[\w%+][\w.%+'-]*+|\"[^\"\n]{1,64}\"(?=@))"
    rf"(?:[@＠]\n?{_HOST}*+(?<=[^\W\d]{{2}})| @ {_HOST}++(?<=[a-z]{{2}})))"
)
_DOT = r"(?: ?[\[({]dot[\])}] ?| dot |\.)"
_SPELT_EMAIL = re.compile(
    rf"(?i)(?<![\w.+-])[\w+-]++(?:{_DOT}[\w+-]++){{0,3}}"
    rf"(?: ?[\[({{]at[\])}}] ?| at (?=[\w.-]++ ?[\[({{]?dot\b))[\w-]++(?:{_DOT}[\w-]++){{1,4}}"
)
_PATH = r"""[^\s<>‹›"`|\\^]"""
_URL = re.compile(rf"(?i)(?<![\w@.+-])(?:[a-z][a-z0-9+.-]{{1,15}}://|www\d?\.(?=\w)){_PATH}++")
# Endings that are seldom those of a file's name, or a word after a stop with no space.
_DOMAINS = (
    "com org net edu gov mil info biz io co dev app eu uk de fr nl ch se dk fi cz ru cn jp kr au "
    "nz ca br mx za ie es pt hu tv ly local lan COM ORG NET EDU GOV"
)
_BARE_HOST = re.compile(
    rf"(?<![\w@.-])(?:[^\W_][\w-]*+\.){{1,8}}(?:(?:{'|'.join(_DOMAINS.split())})(?![\w@-]|\.\w)"
    rf"|[a-z]{{2}}(?=/\w))(?::\d{{2,5}})?(?:/{_PATH}*+)?"
)
# These name a vocabulary, and markup stops working without them.
_NAMESPACE = re.compile(r"https?://(?:www\.w3\.org|schema\.org|schemas\.\w+\.(?:org|com))(?:/|$)")
_IPV4 = re.compile(r"(?<![\d.])\d{1,3}(?:\.\d{1,3}){3}(?!\.?\d)")
_IPV6 = re.compile(
    r"(?i)(?<![\w.])(?:[0-9a-f]{0,4}:){2,7}(?:\d{1,3}(?:\.\d{1,3}){3}|[0-9a-f]{0,4})(?!\w)"
)
_MAC = re.compile(r"(?i)(?<![\w:-])[0-9a-f]{2}([:-])(?:[0-9a-f]{2}\1){4}[0-9a-f]{2}(?![\w-])")
_HANDLE = re.compile(r"@(?<![\w@./]@)[^\W\d][\w.-]{0,40}\w(?![\w(@/])")
_USER = re.compile(
    r"(?:/home/|/Users/|\\Users\\|\b[A-Z]{3,15}\\(?=[a-z]{3})|\b[Ii]nvalid user |\bfor user "
    r"|/(?:users?|u|people|members?|profiles?)/(?=[a-zA-Z]++[._\d-]\w)|\bBearer (?=\S{12})"
    r"|[?&](?:token|key)="
    r"|~ - (?=\S++ \[)"  # in a web server's log, after the client's address
    r"|\b(?:password|publickey) for (?=\S++ from )|\blogged in as "
    r"|\b(?:[Uu]ser ?name|[Ll]ogin|[Uu]ser id|[Hh]andle|[Pp]assword)(?: is| was)? ['\"]"
    r"|\b[Uu]ser ?name (?:is|was) (?!(?:not|the|an?|in\w+|\w+ed|wrong|\w+ing|taken)\b)"
    r"|\b(?:[Uu]ser(?: ?name| id)?|[Ll]ogin|[Aa]ccount|[Pp]assword)(?: is| was)? "
    r"(?=[a-zA-Z]++[._\d]\w))"
    r"([^\W\d][\w.-]{0,2000}\w)"
)
_MENTIONS_USER = re.compile(
    r"ser|assword|ogin|logged in|ccount|andle|key f|earer|token=|key=|/[hump]|\\|~ - "
)
_NOT_USERS = frozenset(
    "true false null none yes no unknown failed success ok n/a @media @import @param "
    "@return @keyframes @charset @font-face @context @type @id @graph @here @channel @all "
    "@everyone".split()
)
_WORD = re.compile(r"[^\s~]*[^\s~.,;)]")
_MAY_BE_LOGIN = ("ACCOUNT", "ID", "MAYBE_PERSON")
_LOGIN = re.compile(r"[^\W\d]{2}[\w.-]*\w(?![\w~]| \d)")


def urls(text: str, values: Sequence[Value]) -> Iterator[Span]:
    return (_link(match) for match in _URL.finditer(text) if not _NAMESPACE.match(match[0]))


def hosts(text: str, values: Sequence[Value]) -> Iterator[Span]:
    """URLs that have no scheme."""
    for match in _BARE_HOST.finditer(text):
        if text[max(match.start() - 3, 0) : match.start()] != "://":
            yield _link(match)


def emails(text: str, values: Sequence[Value]) -> Iterator[Span]:
    yield from ((*match.span("all"), "EMAIL") for match in _EMAIL.finditer(text))
    if re.search(r"[\[({](?:at|AT)\b| dot ", text):
        yield from ((*match.span(), "EMAIL") for match in _SPELT_EMAIL.finditer(text))
    for start, end, meaning, is_whole in values:
        if meaning == "EMAIL" and is_whole and "@" in text[start:end]:
            yield start, end, "EMAIL"


def ip_addresses(text: str, values: Sequence[Value]) -> Iterator[Span]:
    """Addresses of version 4 and 6. A device's hardware address is an ID."""
    for match in _IPV6.finditer(text):
        with suppress(ValueError):
            ipaddress.IPv6Address(match[0])
            if any(map(str.isdigit, match[0])):  # and not C++'s "add::face"
                yield *match.span(), "IP"
    for match in _IPV4.finditer(text):
        if max(map(int, match[0].split("."))) < 256:
            yield *match.span(), "IP"
    yield from ((*match.span(), "ID") for match in _MAC.finditer(text))


def user_names(text: str, values: Sequence[Value]) -> list[Span]:
    """User names, and the passwords and keys that a label announces."""
    found = [match.span() for match in _HANDLE.finditer(text)] if "@" in text else []
    if _MENTIONS_USER.search(text):
        found += [match.span(1) for match in _USER.finditer(text)]
    for start, end, meaning, is_whole in values:
        if meaning == "USER" and (word := _WORD.match(text, start, end)):
            found.append((start, end) if is_whole else word.span())
        elif meaning in _MAY_BE_LOGIN and (word := _LOGIN.match(text, start, end)):
            is_alone = not text[word.end() : end].strip(" .,;)") and meaning != "MAYBE_PERSON"
            is_code = meaning == "ID" and len(word[0]) > 4 and not word[0].istitle()
            if re.search(r"[._]\w|\d", word[0]) or (is_alone and (is_code or word[0].islower())):
                found.append(word.span())
    return [(a, b, "ID") for a, b in found if text[a:b].lower() not in _NOT_USERS]


def _link(match: re.Match[str]) -> Span:
    """The URL without the punctuation of the sentence around it."""
    url = match[0]
    unmatched = {close: url.count(close) - url.count(begin) for begin, close in ("()", "[]", "{}")}
    end = len(url)
    while url[end - 1] in ".,;:!?'*" or unmatched.get(url[end - 1], 0) > 0:
        end -= 1
        unmatched[url[end]] = unmatched.get(url[end], 0) - 1
    return match.start(), match.start() + end, "URL"
