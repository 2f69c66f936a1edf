import gzip
import random
import sys
import zlib

import pytest
from spacy.tokens import Doc, DocBin, Span
from spacy.vocab import Vocab

from chaintag.data.read.inputs import read_inputs
from chaintag.data.read.reading import read
from chaintag.errors import ChaintagError, ChaintagWarning

WORDS = ["New", "\n", "York", "won", "\n\n", "Ada", "left"]
STARTS = [True, False, False, False, True, False, False]
ENTS = ["B-LOC", "I-LOC", "I-LOC", "O", "O", "B-PER", "O"]
POS = ["PROPN", "SPACE", "PROPN", "VERB", "SPACE", "PROPN", "VERB"]


def doc(**layers):
    return Doc(Vocab(), words=WORDS, sent_starts=list(STARTS), **layers)


def saved(*docs):
    return DocBin(docs=docs).to_bytes()


@pytest.mark.parametrize(("name", "pack"), [("a.spacy", bytes), ("a", bytes), ("a", gzip.compress)])
def test_tokens_and_sentences_are_kept_without_the_white_space(labels, save, name, pack):
    content = pack(saved(doc(ents=ENTS, pos=POS)))
    assert labels(content, name) == ["New/B-LOC York/I-LOC won/O", "Ada/B-PER left/O"]
    assert read(save(content, name))[0].entities[0].text == "New \n York"
    assert [given.content for given in read_inputs(save(content, name))][1] == ("Ada", "left")


def test_another_column_is_read_on_request_or_where_there_are_no_entities(labels, save):
    both = saved(doc(ents=ENTS, pos=POS))
    assert labels(both, column="pos")[1] == labels(saved(doc(pos=POS)))[1] == "Ada/PROPN left/VERB"
    assert read(save(both), columns=["pos"])[1].columns == {"pos": ("PROPN", "VERB")}
    with pytest.raises(ChaintagError, match='--column tag: the documents have only "ents", "pos"'):
        labels(both, column="tag")
    with pytest.raises(ChaintagError, match="no entities, spans or tags"):
        labels(saved(doc()))


def test_a_document_without_the_span_group_is_skipped_and_an_empty_group_is_gold(labels):
    grouped, empty = doc(), doc()
    grouped.spans["sc"], empty.spans["sc"] = [Span(grouped, 5, 6, "PER")], []
    with pytest.warns(ChaintagWarning, match=':1: skipped: .* no group of spans "sc"'):
        read_back = labels(saved(doc(), grouped, empty))
    assert read_back[1::2] == ["Ada/B-PER left/O", "Ada/O left/O"] and len(read_back) == 4


def test_a_span_group_is_flattened(labels):
    grouped = doc()
    grouped.spans["sc"] = [Span(grouped, 2, 3, "X"), Span(grouped, 0, 3, "LOC")]
    with pytest.warns(ChaintagWarning, match='X "York" overlaps LOC "New York"'):
        assert labels(saved(grouped))[0] == "New/B-LOC York/I-LOC won/O"


def test_missing_entity_tags_are_unknown(labels):
    assert labels(saved(doc(ents=[*ENTS[:-1], None])))[1] == "Ada/B-PER left/?"


def test_without_the_extra_the_error_says_what_to_install(labels, monkeypatch):
    content = saved(doc(ents=ENTS))
    monkeypatch.setitem(sys.modules, "spacy", None)
    with pytest.raises(ChaintagError, match=r"\[spacy\]"):
        labels(content)


@pytest.mark.filterwarnings("ignore")
def test_a_damaged_file_is_refused_by_name_or_read_soundly(save):
    chance, packed = random.Random(0), saved(doc(ents=ENTS, pos=POS))
    for trial in range(200):
        # Half are damaged under the compression, whose checksum would catch them.
        content = bytearray(zlib.decompress(packed) if trial % 2 else packed)
        at = chance.randrange(len(content))
        content[at : at + chance.choice([1, 1, 1, 9])] = chance.randbytes(1)
        path = save(zlib.compress(content) if trial % 2 else bytes(content), "a.spacy")
        try:
            sentences = read(path)
        except ChaintagError as error:
            assert str(error).startswith(str(path))
        else:
            assert all(s.tokens == tuple(s.text[a:b] for a, b in s.offsets) for s in sentences)
