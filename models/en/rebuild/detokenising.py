"""Restores likely raw text from the tokens of an English corpus."""

import html
import re
from collections.abc import Sequence

Rules = Sequence[tuple[str, str]]

_ENGLISH: Rules = (
    (r"(?i) (n['’]t|['’](?:s|m|d|re|ve|ll))\b", r"\1"),
    (r"(?i)(?<=\w) (['’]) (s|t|m|d|re|ve|ll)\b", r"\1\2"),
    (r'" ([^"]+?) "', r'"\1"'),
    (r"(?<!\S)' ([^']+?) '(?!\w)", r"'\1'"),
    (r"(?<!\S)([(\[“‘]+) ", r"\1"),
    (r"(?<=[$£€]) (?=\d)", ""),
    (r' (?=[.,;:!?%)\]”’]+["\']?(?: |$))', ""),
)
# The Broad Twitter Corpus often parts a hashtag or a handle from its sign.
TWEETS: Rules = ((r"(?<!\S)([#@]) (?=\w)", r"\1"),)
# The filings were cut at every mark, even inside numbers and words.
FILINGS: Rules = (
    (r"(?<=\d) , (?=\d{3}\b)", ","),
    (r"(?<=\d) ([.:]) (?=\d)", r"\1"),
    (r"(?<=\w) ([-/]) (?=\w)", r"\1"),
    (r"(?<=\b[A-Z]) \. (?=[A-Z] \.)", "."),
    (r'\(" ', '( " '),
    (r' "(?=[),.;])', ' " '),
)


def detokenise(tokens: Sequence[str], rules: Rules = ()) -> str:
    """`rules` are the corpus's own: patterns and their replacements, which are applied first."""
    text = " ".join(html.unescape(" ".join(tokens)).split())
    for pattern, replacement in (*rules, *_ENGLISH):
        text = re.sub(pattern, replacement, text)
    return text
