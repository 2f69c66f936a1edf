"""Mail, with its headers and parts decoded. It is written again in UTF-8, without attachments."""

import re
import zlib
from collections.abc import Iterator
from email import message_from_bytes
from email.header import Header
from email.headerregistry import HeaderRegistry
from email.message import Message
from email.utils import getaddresses
from functools import partial
from textwrap import wrap

from chaintag.data.documents import hypertext
from chaintag.data.documents.document import Part, Piece, ReadingOptions, Slot
from chaintag.data.read.source import Source
from chaintag.data.terminal import quoted

_ADDRESSES = re.compile(r"(?i)(?:resent-)?(?:from|to|cc|bcc|sender)|reply-to")
_IDS = re.compile(r"(?i)(?:resent-)?message-id|in-reply-to|references")
_WRITTEN = re.compile(r"(?i)subject|comments|keywords|organization|thread-topic|x-(?:from|to|b?cc)")
# These describe the encoding, which changes, or sign the text, which does too.
_DROPPED = re.compile(r"(?i)content-.*|mime-version|.*signature|arc-seal|autocrypt|(?:x-)?face")
_NEXT_MESSAGE = re.compile(rb"(?m)(?:\A|(?<=\n))From \S++ .{0,80}\d\d:\d\d.{0,80}\n(?=[\w-]++:)")
_NOT_ASCII = re.compile(r"(?<!\S)(?=\S*?[^\x00-\x7f])\S++(?: (?=\S*?[^\x00-\x7f])\S++)*+")
_UNSTRUCTURED = HeaderRegistry(use_default_map=False)


def read(source: Source, options: ReadingOptions, left_out: list[str]) -> Iterator[Part]:
    content = source.content.removeprefix(b"\xef\xbb\xbf").lstrip(b"\r\n")
    is_mailbox = bool(_NEXT_MESSAGE.match(content))
    mail = _Mail(source, left_out, is_mailbox)
    for raw in _NEXT_MESSAGE.split(content)[1:] if is_mailbox else [content]:
        if is_mailbox:
            yield f"From MAILER-DAEMON Thu Jan  1 00:00:00 1970{mail.newline}"
        try:
            yield from mail.parts(message_from_bytes(raw), 0)
        except RecursionError:
            raise source.error(None, "the mail's parts are nested too deeply") from None
        yield mail.newline * is_mailbox


class _Mail:
    def __init__(self, source: Source, left_out: list[str], is_mailbox: bool) -> None:
        self._source, self._left_out, self._is_mailbox = source, left_out, is_mailbox
        self.newline = "\r\n" if source.content.partition(b"\n")[0].endswith(b"\r") else "\n"
        # No text can hold the checksum of the file that it is in.
        self._boundary = "=_part_" + f"{zlib.crc32(source.content):08x}".translate(_AS_LETTERS)

    def parts(self, message: Message, depth: int, *, is_whole: bool = True) -> Iterator[Part]:
        """A message, or with `is_whole` false one part of a message."""
        newline = self.newline
        for name, value in message.raw_items():
            if not _DROPPED.fullmatch(name):
                yield f"{name}: "
                yield from self._header(name, " ".join(str(value).split()))
                yield newline
        yield f"MIME-Version: 1.0{newline}" * is_whole
        kind, inner = message.get_content_type(), message.get_payload()
        is_attached = message.get_content_disposition() == "attachment" or message.get_filename()
        if kind.startswith("multipart/") and isinstance(inner, list):
            boundary = f"{self._boundary}_{depth}_"
            kind = kind if kind == "multipart/alternative" else "multipart/mixed"
            yield f'Content-Type: {kind}; boundary="{boundary}"{newline}'
            for part in inner:
                yield f"{newline}--{boundary}{newline}"
                yield from self.parts(part, depth + 1, is_whole=False)  # type: ignore[arg-type]
            yield f"{newline}--{boundary}--{newline}"
        elif kind == "message/rfc822" and isinstance(inner, list) and not is_attached:
            yield f"Content-Type: message/rfc822{newline}{newline}"
            yield from self.parts(inner[0], depth + 1)  # type: ignore[arg-type]
        elif kind in ("text/plain", "text/html") and not is_attached:
            yield f'Content-Type: {kind}; charset="utf-8"{newline}'
            yield f"Content-Transfer-Encoding: 8bit{newline}{newline}"
            text = self._body(message)
            is_html = kind == "text/html"
            yield from hypertext.parts_of(text) if is_html else [Slot.of(Piece(text, 1, "body"))]
        else:
            name = self._decoded(message.get_filename() or "")
            self._left_out.append(f"the attachment {quoted(name)}" if name else f"a part in {kind}")
            yield newline.join(
                ["Content-Type: text/plain", "", "(An attachment was left out.)", ""]
            )

    def _header(self, name: str, value: str) -> Iterator[Part]:
        if _IDS.fullmatch(name):
            for number, word in enumerate(re.findall(r"[^\s<>]+", value)):
                yield " " * bool(number)
                piece = Piece(self._decoded(word), None, name, ("account id",), is_content=False)
                yield Slot.of(piece, _message_id)
            return
        pairs = list(filter(any, getaddresses([value]))) if _ADDRESSES.fullmatch(name) else []
        if not any(address for _, address in pairs):
            is_content = bool(_WRITTEN.fullmatch(name) or _ADDRESSES.fullmatch(name))
            piece = Piece(self._decoded(value), None, name, is_content=is_content)
            yield Slot.of(piece, partial(_encoded, newline=self.newline))
            return
        for number, (person, address) in enumerate(pairs):
            yield f",{self.newline} " * bool(number)
            if person:
                yield Slot.of(Piece(self._decoded(person), None, name, ("full name",)), _phrase)
                yield " "
            context = ("email",) if "@" in address else ("full name",)
            piece = Piece(self._decoded(address.strip('"')), None, name, context)
            yield Slot.of(piece, _address)

    def _decoded(self, value: str) -> str:
        text = value.encode("utf-8", "surrogateescape").decode(self._source.encoding, "replace")
        return " ".join(str(_UNSTRUCTURED("", text)).split())

    def _body(self, part: Message) -> str:
        charset = part.get_content_charset("us-ascii")
        if encoding := part.get("Content-Transfer-Encoding"):
            # With a space after its name, the library would leave the text encoded.
            part.replace_header("Content-Transfer-Encoding", str(encoding).strip())
        content = part.get_payload(decode=True)
        assert isinstance(content, bytes)
        try:
            text = content.decode(self._source.encoding if charset == "us-ascii" else charset)
        except (LookupError, ValueError) as error:
            cause = f"a part of this mail is not in the character set that it names, {charset}"
            advice = ". Name its encoding, such as --encoding cp1252." * (charset == "us-ascii")
            raise self._source.error(None, cause + advice) from error
        text = re.sub(r"\r?\n", self.newline, text)
        return re.sub(r"(?m)^From ", ">From ", text) if self._is_mailbox else text


# A boundary without digits is taken for nobody's number.
_AS_LETTERS = str.maketrans("0123456789", "ghijklmnop")


def _encoded(text: str, newline: str = "\n") -> str:
    """A header's text, with only the words that are not ASCII as encoded words."""
    text = " ".join(text.split())
    text = _NOT_ASCII.sub(lambda words: Header(words[0], "utf-8").encode(linesep=""), text)
    return f"{newline} ".join(wrap(text, 78, break_long_words=False, break_on_hyphens=False))


def _phrase(text: str) -> str:
    text = " ".join(text.split())
    return _quoted(text) if text.isascii() else Header(text, "utf-8").encode(linesep="")


def _address(text: str) -> str:
    """A placeholder's brackets are legal in an address only between quotation marks."""
    text = " ".join(text.split())
    return f"<{text}>" if re.fullmatch(r"[\w.+=/@$%'-]*", text) else f"<{_quoted(text)}>"


def _message_id(text: str) -> str:
    return f"<{text}>" if re.fullmatch(r"[^][\s<>]+", text) else f"<id@{''.join(text.split())}>"


def _quoted(text: str) -> str:
    return '"' + re.sub(r'["\\]', r"\\\g<0>", text) + '"'
