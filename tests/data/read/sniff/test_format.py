import re
from pathlib import Path

import pytest

from chaintag.data.read.inputs import read_inputs
from chaintag.data.read.reading import read, read_corpus
from chaintag.data.read.source import Source
from chaintag.data.text.tokenizer import Tokenizer
from chaintag.errors import ChaintagError
from chaintag.features.gazetteer import read_gazetteer

DOCS = Path(__file__).parents[4] / "docs"
MANUAL = (DOCS / "formats.md").read_text("utf-8")

SHAPES = [
    ('version: "3.1"\nnlu:\n- intent: book\n  examples: |\n    - to [Oslo](city)\n', "Rasa"),
    ("## intent:book\n- to [Oslo](city)\n- hello there\n", "Rasa"),
    ('fly to [Oslo]{"entity": "city"}\nstay in [Rome](city)\n', "Rasa"),
    ("<PER>Ada</PER> ran\n<LOC>Oslo</LOC> froze\n", "XML"),
    ('<DOC>\n<ENAMEX TYPE="PERSON">Ada</ENAMEX> ran off.\n</DOC>\n', "XML"),
    ('<?xml version="1.0"?>\n<doc>\n<w ne="PER"/>\n</doc>\n', "XML"),
    ("<START:person> Ada <END> ran\nin <START:place> Oslo <END>\n", "XML"),
    ("a/b  0  0  Ada  NNP  (TOP(NP*)  -  (PERSON)\na/b  0  1  ran  VBD  *)  -  *\n", "OntoNotes"),
]


@pytest.mark.parametrize(
    ("format", "example"), re.findall(r"```(\w+)\n(.*?)```", MANUAL, re.DOTALL)
)
def test_each_example_in_the_manual_is_known_by_its_content(save, format, example):
    with Source(save(example)) as source:
        corpus = read_corpus(source)
    assert (corpus.format, corpus.problems) == (format, [])
    first = corpus.sentences[0]
    assert (first.tokens[0], first.tags[0]) in [("Ada", "B-PER"), ("Ada", "PROPN")]


@pytest.mark.parametrize(("text", "found"), SHAPES)
def test_a_shape_that_is_not_read_is_named_with_those_that_are(save, text, found):
    with pytest.raises(ChaintagError, match=f"(?s)corpus.txt: .*{found}.*conllu.*brat") as caught:
        read(save(text))
    assert "--" not in str(caught.value)


def test_such_a_file_can_still_be_tagged_as_text(save):
    assert len(list(read_inputs(save("<b>Ada</b> ran off\nand then she came back\n")))) == 2


@pytest.mark.parametrize(
    "text", ["<b>x</b>\tX\nran\tVERB\n", "<b>x</b> B-X\nran O\n", "I O\nB B-X\n", "O O\nAda B-X\n"]
)
def test_tokens_that_look_like_markup_or_tags_are_tokens(save, text):
    assert [s.tokens for s in read(save(text))] == [tuple(text.split()[::2])]


@pytest.mark.parametrize(
    "text", ['{"label": "ORG", "pattern": "Acme"}\n', '[\n  {\n    "label": "ORG",\n']
)
def test_a_file_of_patterns_is_no_gazetteer(save, text):
    with pytest.raises(ChaintagError, match=r"patterns.*a name on each line"):
        read_gazetteer(str(save(text)), Tokenizer())


@pytest.mark.parametrize("content", ["O B-from O B-to\nO O B-to\n", "B-PER\nO\n\nO\n", "O,B-X;O\n"])
def test_a_file_of_tags_alone_is_refused(labels, content):
    with pytest.raises(ChaintagError, match="tags but no tokens"):
        labels(content)
