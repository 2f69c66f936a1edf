"""A file that is cut into parts gives the inputs that it gives whole."""

import random
from itertools import groupby

import pytest

from chaintag import ChaintagError
from chaintag.data.read import inputs, parts
from chaintag.data.read.inputs import UnreadPart, inputs_or_parts, read_inputs

WORDS = ["Ada", "saw", "Kiel", ".", "--", "Dora", "#tag", "document_id"]
MARKS = {
    "a.conll": ["-DOCSTART- O\n\n", "-docstart- O\n", "# newdoc id = 1\n", "-DOCSTART- O\n\n" * 2],
    "a.conllu": ["# newdoc\n", "# newdoc\n\n", "# newdoc\n" + "# a remark\n" * 12],
}


def sentence(name, words):
    if name == "a.conll":
        return "".join(f"{word} {'B-PER' if word == 'Ada' else 'O'}\n" for word in words)
    rows = (f"{n}\t{word}\t_\tX\t_\t_\t0\t_\t_\t_\n" for n, word in enumerate(words, 1))
    return "# sent_id = 1\n" + "".join(rows)


def random_file(name, seed):
    """Some have no marks of documents, some only late ones, and some only an early one."""
    draw = random.Random(seed)
    marked = draw.choice([range(0), range(200), range(2, 200), range(120, 200), range(1)])
    words, blocks = WORDS[: draw.choice([-1, None])], []
    for number in range(200):
        if number in marked and (number == marked[0] or draw.random() < 0.3):
            blocks.append(draw.choice(MARKS[name]))
        blocks.append(sentence(name, ["Ada", *draw.choices(words, k=draw.randrange(6))]))
        blocks.append(draw.choice(["\n", "\n", "\n\n", " \n"]))
    blocks.append(draw.choice(["", *MARKS[name]]))
    return "".join(blocks).replace("\n", draw.choice(["\n", "\r\n"]))


def reading(path):
    """The documents' tokens and lines, the text that would be written back, and any fault."""
    found, fault = [], None
    try:
        found += read_inputs(path)
    except ChaintagError as error:
        fault = str(error)
    documents = [
        (document is None, [(each.content, each.line) for each in own])
        for document, own in groupby(found, lambda each: each.document)
    ]
    return documents, "".join("<tag>".join(each.frame.pieces) for each in found), fault


@pytest.fixture
def small_parts(monkeypatch):
    monkeypatch.setattr(inputs, "_LOOKAHEAD_TOKENS", 60)

    def begin():
        monkeypatch.setattr(parts, "_LEAST_LINES", 30)
        monkeypatch.setattr(parts, "_MOST_LINES", 150)

    return begin


@pytest.mark.parametrize("name", MARKS)
def test_parts_change_no_sentence_document_or_line(tmp_path, small_parts, name):
    paths = [tmp_path / f"{seed}{name}" for seed in range(60)]
    for seed, path in enumerate(paths):
        path.write_bytes(random_file(name, seed).encode())
    whole = list(map(reading, paths))
    small_parts()
    assert list(map(reading, paths)) == whole
    are_cut = [any(isinstance(x, UnreadPart) for x in inputs_or_parts(path)) for path in paths]
    assert sum(are_cut) > 15 and not any(fault for _, _, fault in whole)


@pytest.mark.parametrize("bad", [b"one two three four\n", b"caf\xe9 O\n"])
def test_a_late_fault_names_its_line_and_follows_the_sentences_before_it(
    tmp_path, small_parts, bad
):
    good = b"Ada B-PER\nleft O\n. O\n\n" * 2000
    (path := tmp_path / "a.conll").write_bytes(good + bad + good)
    documents, _, fault = whole = reading(path)
    assert "a.conll:8001: " in fault and len(documents[0][1]) > 1500
    small_parts()
    assert reading(path)[::2] == whole[::2]


def test_language_codes_are_removed_to_the_end(tmp_path, small_parts):
    small_parts()
    (path := tmp_path / "a.conll").write_text("en:Ada\tB-PER\nen:left\tO\n\n" * 500)
    with pytest.warns(match="language's code"):
        assert {each.content for each in read_inputs(path)} == {("Ada", "left")}
