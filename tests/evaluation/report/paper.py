"""Prints a page, and reads back the text that reached the paper."""

import re
import zlib

_OBJECT = re.compile(rb"(\d+) 0 obj\n(.*?)\nendobj", re.DOTALL)


def printed(page):
    """The text of the page's A4 PDF, with all spacing removed.

    Chromium leaves out of a PDF what is clipped away. It writes the rest as numbers of glyphs, and
    gives each font a table from those to characters.
    """
    pdf = page.pdf(format="A4", margin=dict.fromkeys(["top", "right", "bottom", "left"], "15mm"))
    objects = dict(_OBJECT.findall(pdf))

    def stream(number):
        head, _, data = objects[number].partition(b"stream\n")
        return (zlib.decompress(data) if b"/FlateDecode" in head else data).decode("latin-1")

    def linked(key, body):
        return re.findall(rb"/%s (\d+) 0 R" % key, body)

    fonts = {
        name.decode(): _characters(stream(*linked(b"ToUnicode", objects[number])))
        for name, number in set(re.findall(rb"/(F\d+) (\d+) 0 R", pdf))
    }
    text, font = [], {}
    for sheet in (body for body in objects.values() if b"/Type /Page\n" in body):
        # Rotated text is in objects of its own, whose names start with X.
        drawing = "".join(map(stream, linked(b"Contents", sheet) + linked(rb"X\d+", sheet)))
        shown = re.findall(r"/(F\d+) [\d.]+ Tf|<(\w+)> Tj", drawing)
        for name, glyphs in shown:
            font = fonts.get(name, font)
            text += (font.get(int(glyph, 16), "") for glyph in re.findall("....", glyphs))
    return "".join("".join(text).split())


def _characters(table):
    characters = {}
    rows = re.findall(r"^<(\w+)>(?: <(\w+)>)? <(\w+)>$", table, re.MULTILINE)
    for first, last, code in rows:
        glyphs = range(int(first, 16), int(last or first, 16) + 1)
        start = bytes.fromhex(code).decode("utf-16-be", "replace")
        for step, glyph in enumerate(glyphs):
            characters[glyph] = start[:-1] + chr(min(ord(start[-1]) + step, 0x10FFFF))
    return characters
