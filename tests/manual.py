"""Reads the examples of the manual."""

import re

from tests.paths import ROOT


def blocks(page, language):
    """The page's fenced blocks of code in this language."""
    text = (ROOT / page).read_text(encoding="utf-8")
    return re.findall(rf"^```{language}\n(.*?)^```", text, re.DOTALL | re.MULTILINE)
