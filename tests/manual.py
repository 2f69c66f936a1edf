"""Reads the examples of the manual."""

import re
import shlex

from tests.paths import ROOT


def blocks(page, language):
    """The page's fenced blocks of code in this language."""
    text = (ROOT / page).read_text(encoding="utf-8")
    return re.findall(rf"^```{language}\n(.*?)^```", text, re.DOTALL | re.MULTILINE)


def commands(page, language="sh"):
    """The arguments of each `chaintag` command in the page's blocks."""
    lines = [line for block in blocks(page, language) for line in block.splitlines()]
    return [shlex.split(line, comments=True)[1:] for line in lines if line.startswith("chaintag ")]
