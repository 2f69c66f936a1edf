"""HTML tags and character references, and the text that each stands for."""

import re
from html import unescape
from html.entities import html5
from itertools import pairwise

# A comment or a script that is never closed is given up at the next one, which keeps time linear.
MARKUP = re.compile(
    r"<!--(?:[^<-]++|-(?!->)|<(?!!--))*+-->"
    r"|(?i:<script(?=[\s>])(?:[^<]++|<(?!/?script))*+</script\s*+>)"
    r"|(?i:<style(?=[\s>])(?:[^<]++|<(?!/?style))*+</style\s*+>)"
    r"|<(?:(?P<closes>/)?(?P<name>[A-Za-z][A-Za-z0-9:-]*+)|[!?][-A-Za-z\[])"
    r'(?P<rest>(?:[^<>=]++|="[^"<]*+"|=)*+)>'
    r"|&(?P<reference>#[0-9]{1,7}|#[xX][0-9A-Fa-f]{1,6}|[A-Za-z][A-Za-z0-9]{1,31});"
    r"|(?<=<sup>)(?P<raised>[0-9]{1,3})(?=</sup>)"
)

_STYLES = "b big del em font i ins mark s small strike strong u wbr"
_INLINE = (
    "a abbr acronym area audio bdi bdo cite code data dfn embed img input kbd label link meta nobr "
    "picture q rp rt ruby samp source span sub sup svg time tt var video"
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
_KEEP_THEIR_LINES = ("pre", "textarea")
# The attributes that need no value.
_FLAGS = re.compile(
    r"(?i)(?:\s++(?:async|checked|controls|defer|disabled|hidden|itemscope|multiple|noshade|nowrap"
    r"|open|readonly|required|selected))*+\s*+/?"
)
_SPACE = re.compile(r"\s++")
_RAISE = str.maketrans("0123456789", "⁰¹²³⁴⁵⁶⁷⁸⁹")


def rendered(match: re.Match[str]) -> str:
    """What a match of `MARKUP` stands for. What only looks like markup stays as it is."""
    if match["raised"]:
        return match["raised"].translate(_RAISE)
    if reference := match["reference"]:
        character = unescape(match[0]) if reference[0] == "#" else html5.get(f"{reference};", "")
        return character if len(character) == 1 else match[0]
    if not match["name"]:
        return " "  # a comment, a declaration, a script or a style sheet
    name, rest = match["name"].lower(), match["rest"]
    if not (_FLAGS.fullmatch(rest) or (rest[0].isspace() and "=" in rest)):
        return match[0]  # as in "<a@example.org>" and "<Table Mountain>"
    is_surely_tag = match["closes"] or ":" in name or '="' in rest or rest.endswith("/")
    text = _TAGS.get(name, " " if is_surely_tag else match[0])
    # A tag with attributes never lies inside a token, which would then have spaces in it.
    return text or (" " if rest.strip("/") else "")


def unwrapped(text: str) -> str:
    """The text with spaces for the single line ends inside blocks, as a browser shows it."""
    if "\n" not in text:
        return text
    blocks = (tag for tag in MARKUP.finditer(text) if tag["name"] and rendered(tag) == "\u2029")
    parts, done = [], 0
    for before, after in pairwise(blocks):
        around = [before["name"]] * (not before["closes"]) + [after["name"]] * bool(after["closes"])
        if around and not any(name.lower() in _KEEP_THEIR_LINES for name in around):
            start, end = before.end(), after.start()
            parts += [text[done:start], _SPACE.sub(_without_line_end, text[start:end])]
            done = end
    return "".join(parts) + text[done:]


def _without_line_end(space: re.Match[str]) -> str:
    return " " * len(space[0]) if space[0].count("\n") == 1 else space[0]
