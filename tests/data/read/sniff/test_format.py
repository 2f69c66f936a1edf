import re
from pathlib import Path

import pytest

from chaintag.data.read.reading import read_corpus
from chaintag.data.read.source import Source

DOCS = Path(__file__).parents[4] / "docs"
PAGES = ("formats.md", "annotations.md", "columns.md")
MANUAL = "".join((DOCS / page).read_text("utf-8") for page in PAGES)


@pytest.mark.parametrize(
    ("format", "example"), re.findall(r"```(\w+)\n(.*?)```", MANUAL, re.DOTALL)
)
def test_each_example_in_the_manual_is_known_by_its_content(save, format, example):
    with Source(save(example)) as source:
        corpus = read_corpus(source)
    assert (corpus.format, corpus.problems) == (format, [])
    first = corpus.sentences[0]
    assert (first.tokens[0], first.tags[0]) in [("Ada", "B-PER"), ("Ada", "PROPN")]
