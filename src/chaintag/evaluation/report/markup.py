"""Builds HTML and SVG. Any string that is not already `Markup` is escaped."""

from collections.abc import Sequence
from html import escape

from chaintag.data.terminal import printable
from chaintag.data.write.output import to_json


class Markup(str):
    """Text that is safe to put in a page as it is."""


def join(*parts: str) -> Markup:
    return Markup("".join(p if isinstance(p, Markup) else escape(printable(p)) for p in parts))


def element(name: str, /, *children: str, **attributes: str | float | None) -> Markup:
    """One element. `class_` and `data_kind` mean class and data-kind. None omits an attribute."""
    written = "".join(
        f' {key.rstrip("_").replace("_", "-")}="{join(str(value))}"'
        for key, value in attributes.items()
        if value is not None
    )
    return Markup(f"<{name}{written}>{join(*children)}</{name}>")


def script_data(value: object) -> Markup:
    """JSON for a script element, which only a "<" could end or turn into a comment."""
    text = to_json(value, separators=(",", ":"))
    return Markup(text.replace("<", "\\u003c"))


def table(
    heads: Sequence[str], rows: Sequence[str], foot: Sequence[str] = (), *, kind: str = "scores"
) -> Markup:
    """A table of figures, whose rows come from `row`."""
    head = element("thead", element("tr", *(element("th", text, scope="col") for text in heads)))
    parts = head, element("tbody", *rows), element("tfoot", *foot)
    return element("div", element("table", *parts, class_=kind), class_="scroll")


def row(name: str, *cells: str) -> Markup:
    head = element("th", element("bdi", name), scope="row")
    return element("tr", head, *(element("td", cell) for cell in cells))


def note(*parts: str) -> Markup:
    return element("p", *parts, class_="note")


def absent(reason: str) -> Markup:
    """Stands in for a table or a plot."""
    return element("p", reason, class_="absent")


def percent(share: float, digits: int = 2) -> str:
    return f"{100 * share:.{digits}f}"
