"""HTML and XML: the text of each block, and the attributes, comments and scripts."""

import re
from collections.abc import Iterator
from functools import partial
from html import escape, unescape

from chaintag.data.documents import json_values
from chaintag.data.documents.document import Part, Piece, ReadingOptions, Slot
from chaintag.data.documents.fields import Choice
from chaintag.data.read.source import Source

_VALUE = r""""[^"]*+"|'[^']*+'|[^\s<>"'][^\s<>]*+"""
_ATTRIBUTE = re.compile(rf"""(?P<name>[^\s<>"'=/]++)(?:\s*+=\s*+(?P<value>{_VALUE})?)?""")
# Whatever this does not match is read as text, so a damaged tag hides nothing.
_MARKUP = re.compile(
    r"<!--(?P<comment>.*?)(?:-->|\Z)|<!\[CDATA\[(?P<data>.*?)(?:]]>|\Z)|<[!?](?P<other>[^<>]*+)>"
    r"|<(?P<closes>/)?(?P<tag>[A-Za-z][\w:.-]*+)(?=[\s/>])"
    rf"""(?P<attributes>(?:[^<>"'=]++|=\s*+(?:{_VALUE})?)*+)>""",
    re.DOTALL,
)
_STRING = re.compile(
    r"""(?:\b(?P<key>\w{1,40}+)["']?\s?[:=]\s?)?(?P<quote>["'`])"""
    r"(?P<text>(?:(?!(?P=quote))[^\\\n]|\\.){0,500}+)(?P=quote)"
)
_CODE_ENDS = {name: re.compile(rf"(?i)</{name}|\Z") for name in ("script", "style")}

_INLINE = frozenset(
    "a abbr b bdi bdo big cite code data del dfn em font i img ins kbd mark nobr q s samp "
    "small span strike strong sub sup time tt u var wbr".split()
)
_BLOCKS = frozenset(
    "address area article aside audio base blockquote body br button canvas caption "
    "center col colgroup dd details dialog div dl dt embed fieldset figcaption figure "
    "footer form h1 h2 h3 h4 h5 h6 head header hr html iframe input label legend li link "
    "main meta nav noscript object ol optgroup option p picture pre script section select "
    "source style summary svg table tbody td template textarea tfoot th thead title tr ul "
    "video".split()
)
# The attributes that people read. In XML any may hold data.
_SHOWN = re.compile(r"alt|title|value|content|placeholder|label|summary|srcdoc|aria-label|data-.*")
_SETTINGS = ("viewport", "robots", "generator", "theme-color")  # of a <meta>
_LONGEST_LABEL = 40


def read(source: Source, options: ReadingOptions, left_out: list[str]) -> Iterator[Part]:
    text = "".join(source.lines())
    is_xml = source.suffix in ("xml", "svg") or text.lstrip().startswith("<?xml")
    return iter(parts_of(text, is_xml=is_xml and "<html" not in text[:1000]))


def parts_of(text: str, *, is_xml: bool = False) -> list[Part]:
    page, done, at = _Page(text, is_xml), 0, 0
    while markup := _MARKUP.search(text, at):
        at = markup.end()
        if markup["tag"] and not page.is_tag(markup):
            at = markup.start() + 1
            continue
        page.add_text(text[done : markup.start()])
        done = at = page.add_markup(markup)
    page.add_text(text[done:])
    page.end_block()
    return page.parts


class _Page:
    """The parts so far. A block's text is one piece, which inline tags cut into several slots."""

    def __init__(self, source: str, is_xml: bool) -> None:
        self.parts: list[Part] = []
        self._source, self._is_xml = source, is_xml
        self._closed = {name.lower() for name in re.findall(r"</([\w:.-]++)", source)}
        self._line = self._block_line = 1
        self._runs: list[tuple[int, str, str]] = []  # place in `parts`, text, and text as shown
        self._tag = self._previous = ""  # the block that is open, and the text of the one before
        self._titles: list[str] = []  # of the last table's columns
        self._column = -1

    def is_tag(self, markup: re.Match[str]) -> bool:
        """False for text in angle brackets, such as <Ida Roth>."""
        name, attributes = markup["tag"].lower(), markup["attributes"]
        is_known = name in _INLINE or name in _BLOCKS or name in self._closed
        return self._is_xml or is_known or "=" in attributes or attributes.endswith("/")

    def add_text(self, raw: str) -> None:
        if not (text := unescape(raw)):
            self.parts.append(raw)
            return
        if not self._runs:
            self._block_line = self._line + raw.count("\n", 0, len(raw) - len(raw.lstrip()))
        keeps_lines = self._is_xml or self._tag in ("pre", "textarea")
        shown = text if keeps_lines else re.sub(r"[\t\r\n]", " ", text)
        self._runs.append((len(self.parts), text, shown))
        self.parts.append(raw)
        self._line += raw.count("\n")

    def add_markup(self, markup: re.Match[str]) -> int:
        """Adds a tag or a comment, and a script after its tag. Returns where they end."""
        name, end = (markup["tag"] or "").lower(), markup.end()
        if not name:
            group = markup.lastgroup or 0
            piece = Piece(markup[group], self._line, "comment", is_content=group != "other")
            self._add_around(markup.start(), end, [(*markup.span(group), Slot.of(piece))])
            return end
        if name == "br" and self._runs:
            self._runs.append((-1, "\n", "\n"))
        elif self._is_xml or name not in _INLINE:
            self.end_block()
            self._tag = "" if markup["closes"] else markup["tag"] if self._is_xml else name
            self._column = -1 if name == "tr" else self._column + (self._tag in ("td", "th"))
            self._titles = [] if name == "table" else self._titles
        self._add_around(markup.start(), end, list(self._attributes(markup)))
        if name in _CODE_ENDS and not (markup["closes"] or markup[0].endswith("/>")):
            closing = _CODE_ENDS[name].search(self._source, end)
            assert closing
            self._add_code(end, closing.start(), name)
            return closing.start()
        return end

    def end_block(self) -> None:
        runs, self._runs = self._runs, []
        text = "".join(shown for _, _, shown in runs)
        if not text.strip():
            return
        field = self._tag if self._is_xml else ""
        if self._tag == "th":
            self._titles[self._column :] = [text.strip()]
        elif self._tag == "td" and 0 <= self._column < len(self._titles):
            field = self._titles[self._column]
        is_value = self._tag == "dd" or self._column > 0 or self._previous.endswith(":")
        context = (self._previous,) if is_value and len(self._previous) <= _LONGEST_LABEL else ()
        piece, start = Piece(text, self._block_line, field, context), 0
        for place, own, _ in runs:
            if place >= 0:
                raw = str(self.parts[place])
                encode = partial(_escaped, quote=False, is_ascii=raw.isascii())
                self.parts[place] = Slot(piece, raw, own, encode, start)
            start += len(own)
        self._previous = text.strip()

    def _attributes(self, tag: re.Match[str]) -> Iterator[tuple[int, int, Slot]]:
        found = [
            m for m in _ATTRIBUTE.finditer(self._source, *tag.span("attributes")) if m["value"]
        ]
        values = {m["name"].lower(): m["value"].strip("\"'") for m in found}
        # <meta name="author" content="..."> and <input name="phone" value="...">
        about = tuple(values[n] for n in ("name", "property", "id", "type") if n in values)
        is_setting = "http-equiv" in values or values.get("name") in _SETTINGS
        for match in found:
            name, raw = match["name"].lower(), match["value"]
            quote = raw[0] if raw[0] in "\"'" else ""
            is_content = self._is_xml or bool(_SHOWN.fullmatch(name) and not is_setting)
            piece = Piece(
                unescape(raw[1:-1] if quote else raw),
                self._line,
                name if is_content or name != "name" else "",
                about if name in ("content", "value") else (),
                is_content=is_content and not name.startswith("xmlns"),
            )
            encode = partial(_attribute, quote=quote or '"', is_ascii=raw.isascii())
            yield *match.span("value"), Slot.of(piece, encode, raw)

    def _add_code(self, start: int, end: int, tag: str) -> None:
        """A script or a style sheet. A script's strings of several words are content."""
        code = self._source[start:end]
        if json_values.is_json(code):
            for part in json_values.parts_of(code, self._line, Choice(None)):
                if not isinstance(part, str):
                    part = part._replace(encode=partial(_in_script, part))
                self.parts.append(part)
            self._line += code.count("\n")
            return
        done = 0
        for string in _STRING.finditer(code) if tag == "script" else ():
            if " " in string["text"].strip():
                self._add_verbatim(code[done : string.start("text")], tag, is_content=False)
                self._add_verbatim(string["text"], string["key"] or tag, is_content=True)
                done = string.end("text")
        self._add_verbatim(code[done:], tag, is_content=False)

    def _add_verbatim(self, text: str, field: str, *, is_content: bool) -> None:
        self.parts.append(Slot.of(Piece(text, self._line, field, is_content=is_content)))
        self._line += text.count("\n")

    def _add_around(self, start: int, end: int, slots: list[tuple[int, int, Slot]]) -> None:
        """Adds the source from `start` to `end`, with these slots in it."""
        self._line += self._source.count("\n", start, end)
        for first, last, slot in slots:
            self.parts += [self._source[start:first], slot]
            start = last
        self.parts.append(self._source[start:end])


def _escaped(text: str, *, quote: bool, is_ascii: bool) -> str:
    """Text that was ASCII stays so, since the page may declare another encoding than UTF-8."""
    text = escape(text, quote)
    return text.encode("ascii", "xmlcharrefreplace").decode() if is_ascii else text


def _attribute(text: str, *, quote: str, is_ascii: bool) -> str:
    return quote + _escaped(text, quote=True, is_ascii=is_ascii) + quote


def _in_script(slot: Slot, text: str) -> str:
    return slot.encode(text).replace("<", "\\u003c")
