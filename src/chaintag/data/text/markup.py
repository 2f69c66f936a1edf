"""HTML tags and character references, and the text that each stands for."""

import re
from html import unescape
from html.entities import html5

MARKUP = re.compile(
    r"<(?:/?(?P<name>[A-Za-z][A-Za-z0-9:]*+)|[!?][-A-Za-z\[])(?P<rest>[^<>]*+)>"
    r"|&(?P<reference>#[0-9]{1,7}|#[xX][0-9A-Fa-f]{1,6}|[A-Za-z][A-Za-z0-9]{1,31});"
    r"|(?<=<sup>)(?P<raised>[0-9]{1,3})(?=</sup>)"
)

_STYLES = "b big del em font i ins mark s small strike strong u wbr"
_INLINE = (
    "a abbr acronym area audio bdi bdo cite code data dfn embed img input kbd label link meta nobr "
    "picture q rp rt ruby samp source span sub sup time tt var video"
)
_BLOCKS = (
    "address article aside blockquote body button caption center col colgroup dd details dialog "
    "div dl dt fieldset figcaption figure footer form h1 h2 h3 h4 h5 h6 head header hr html iframe "
    "legend li main nav noscript ol option p pre script section select style summary table tbody "
    "td textarea tfoot th thead title tr ul"
)
# A style may begin inside a word. U+2029 ends a paragraph, and so a sentence.
_TAGS = {
    **dict.fromkeys(_STYLES.split(), ""),
    **dict.fromkeys(_INLINE.split(), " "),
    **dict.fromkeys(_BLOCKS.split(), "\u2029"),
    "br": "\n",
}
_RAISE = str.maketrans("0123456789", "⁰¹²³⁴⁵⁶⁷⁸⁹")


def rendered(match: re.Match[str]) -> str:
    """What a match of `MARKUP` stands for. What only looks like markup stays as it is."""
    if match["raised"]:
        return match["raised"].translate(_RAISE)
    if reference := match["reference"]:
        character = unescape(match[0]) if reference[0] == "#" else html5.get(f"{reference};", "")
        return character if len(character) == 1 else match[0]
    if not match["name"]:
        return " "  # a comment or a declaration
    name, rest = match["name"].lower(), match["rest"]
    if rest not in ("", "/") and not (rest[0].isspace() and ("=" in rest or not rest.strip(" /"))):
        return match[0]  # as in "<a@example.org>" and "<Table Mountain>"
    text = _TAGS.get(name, " " if ":" in name else match[0])
    # A tag with attributes never lies inside a token, which would then have spaces in it.
    return text or (" " if rest.strip("/") else "")
