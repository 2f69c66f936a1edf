import io
import json
import sys

import pytest

from chaintag.data.read.inputs import read_inputs
from chaintag.data.read.reading import read, read_corpus
from chaintag.data.read.source import Source
from chaintag.data.sentence import Multiword
from chaintag.errors import ChaintagError, ChaintagWarning
from tests.data.layered import TREEBANK

POS, NER = ("NNP", "VBD", "CD"), ("B-PER", "O", "O")
RECORD = {"tokens": ["Ada", "wrote", "3"], "pos": POS, "ner": NER}


def lenient(path, column):
    with Source(path) as source:
        return read_corpus(source, column=column, missing_ok=True).sentences[0]


@pytest.mark.parametrize(
    ("name", "content", "column"),
    [
        ("a.conll", "Ada NNP B-PER\nwrote VBD O\n3 CD O\n", "2,3"),
        ("a.conll", "NNP B-PER Ada\nVBD O wrote\nCD O 3\n", [1, 2]),
        ("a.tsv", "Wort\tArt\tName\nAda\tNNP\tB-PER\nwrote\tVBD\tO\n3\tCD\tO\n", "2,3"),
        ("a.csv", "word,pos,ner\nAda,NNP,B-PER\nwrote,VBD,O\n3,CD,O\n", "pos, ner"),
        ("a.csv", "tokens,pos,ner\nAda wrote 3,NNP VBD CD,B-PER O O\n", "pos,ner"),
        ("a.txt", "Ada|NNP|B-PER wrote|VBD|O 3|CD|O\n", "2,3"),
        ("a.jsonl", json.dumps(RECORD), ["pos", "ner"]),
    ],
)
def test_columns_of_any_format_are_layers(save, name, content, column, recwarn):
    (sentence,) = read(save(content, name), column=column)
    assert sentence.tokens == ("Ada", "wrote", "3") and sentence.tags == POS
    assert list(sentence.layers.values()) == [POS, NER]
    assert [own.scheme for own in sentence.annotations.values()] == ["plain", "BIO"]


def test_parquet_names_each_columns_integers_itself(tmp_path):
    arrow, parquet = map(pytest.importorskip, ("pyarrow", "pyarrow.parquet"))
    names = {"pos": ["CD", "VBD", "NNP"], "ner": ["O", "B-PER"]}
    info = {"features": {name: {"feature": {"names": each}} for name, each in names.items()}}
    table = arrow.table({"tokens": [RECORD["tokens"]], "pos": [[2, 1, 0]], "ner": [[1, 0, 0]]})
    table = table.replace_schema_metadata({"huggingface": json.dumps(info)})
    parquet.write_table(table, tmp_path / "a.parquet")
    assert read(tmp_path / "a.parquet", column="pos,ner")[0].layers == {"pos": POS, "ner": NER}


def test_one_list_of_tag_names_never_serves_two_columns(save):
    path = save(json.dumps({"tokens": ["Ada"], "ner": [1], "pos": [0]}), "a.jsonl")
    with pytest.raises(ChaintagError, match='"pos" are not strings'):
        read(path, column="ner,pos", tag_names=["O", "B-PER"])


def test_conllu_names_its_layers_and_gives_multiword_tokens(save):
    first, _ = read(save(TREEBANK, "a.conllu"), column="UPOS,6,lemma,misc:NER")
    assert list(first.layers) == ["upos", "feats", "lemma", "misc:NER"]
    assert first.layer("misc:NER").entities[0].text == "B-52"
    assert first.multiwords == (Multiword(1, 3, "del"),)


def test_lemmas_are_never_respelt_mapped_or_taken_for_spans(save):
    path = save("B-52\tb-52\tB-MISC\nO\to\tO\nI\tI\tO\nI-95\tI-95\tB-LOC\n", "a.conll")
    (sentence,) = read(path, column="2,3", token_column=1, map_types={"MISC": "X"})
    assert sentence.layers == {"2": ("b-52", "o", "I", "I-95"), "3": ("B-X", "O", "O", "B-LOC")}
    assert sentence.annotations["2"].scheme == "plain"


def test_standard_input_gives_several_columns(monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(TREEBANK.encode())))
    assert read("-", column="upos,xpos")[1].layers["xpos"] == ("n", "p", "n", "c")


def test_one_column_has_no_layers_even_with_a_comma_in_its_title(save):
    path = save('word,"ner,outer",pos\nAda,B-PER,NNP\nwrote,O,VBD\n', "a.csv")
    for column in "ner,outer", ["ner,outer"]:
        (sentence,) = read(path, column=column)
        assert (sentence.tags, sentence.layers) == (("B-PER", "O"), None)


@pytest.mark.parametrize(
    ("column", "message"),
    [
        ("upos,upos", "named twice"),
        ("upos,", "a name is empty"),
        ("upos,4", "upos and 4 are the same column"),
        ("upos,chunk", "--column chunk: no such column"),
        ("upos,deps", '--column deps: it holds only "_"'),
        ("upos,misc:Gloss", "no word has Gloss="),
    ],
)
def test_a_bad_choice_of_columns_is_named(save, column, message):
    with pytest.raises(ChaintagError, match=message):
        read(save(TREEBANK, "a.conllu"), column=column)


def test_a_corpus_may_lack_some_columns_or_all(save):
    assert list(lenient(save(TREEBANK, "a.conllu"), "chunk,upos,deps").layers) == ["upos"]
    assert list(lenient(save(json.dumps(RECORD), "a.jsonl"), "upos,ner").layers) == ["ner"]
    for name, content in [
        ("a.conll", "Ada B-PER\nwrote O\n"),
        ("a.jsonl", '{"text": "Ada wrote", "spans": [[0, 3, "PER"]]}'),
        ("a.pubtator", "1|t|Ada wrote\n1\t0\t3\tAda\tPER\n"),
    ]:
        sentence = lenient(save(content, name), "upos,ner")
        assert (sentence.tags, sentence.layers) == (("B-PER", "O"), None)


def test_a_record_that_is_bad_in_one_column_leaves_every_layer(save):
    path = save("A NNP B-PER\n\nB NNP 0\n\nC NNP B-LOC\nran VBD O\n", "a.conll")
    with pytest.raises(ChaintagError, match=r"a\.conll:3: .0. is not O"):
        read(path, column="2,3")
    with pytest.warns(ChaintagWarning) as caught:
        sentences = read(path, column="2,3", skip_bad=True)
    assert [sentence.tokens[0] for sentence in sentences] == ["A", "C"]
    assert "skipped 1 of 3 records" in str(caught[0].message)


def test_fields_of_spans_that_cut_a_text_differently_share_their_tokens(save):
    text = "Oslobank won. Ada left."
    record = {"text": text, "places": [[0, 4, "LOC"]], "events": [[0, 17, "WIN"]]}
    with pytest.warns(ChaintagWarning, match="cuts a word"):
        (sentence,) = read(save(json.dumps(record), "a.jsonl"), column="places,events")
    assert sentence.tokens == ("Oslo", "bank", "won", ".", "Ada", "left", ".")
    found = [sentence.layer(name).entities[0].text for name in sentence.layers]
    assert found == ["Oslo", "Oslobank won. Ada"]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.txt", "en:Ada\tB-PER\nen::\tO\n\nzh-yue:a:b\tO\n"),
        (
            "a.jsonl",
            '{"tokens": ["en:Ada", "en::"], "tags": ["B-PER", "O"]}\n'
            '{"tokens": ["en:a:b"], "tags": ["O"]}',
        ),
    ],
)
def test_wikianns_language_codes_are_no_part_of_a_token(save, labels, name, content):
    with pytest.warns(ChaintagWarning, match='"en:", which was removed'):
        assert labels(content, name) == ["Ada/B-PER :/O", "a:b/O"]
        assert next(iter(list(read_inputs(save(content, name))))).content == ("Ada", ":")


@pytest.mark.parametrize("tokens", [("http://a", "http://b"), ("en:Ada", "ran"), ("re:a", "to:b")])
def test_tokens_that_only_look_as_if_they_had_a_code_stay_whole(save, tokens):
    assert read(save("".join(f"{token}\tO\n" for token in tokens)))[0].tokens == tokens


def test_several_columns_are_parsed_in_one_pass(save, monkeypatch):
    passes, lines = [], Source.lines
    monkeypatch.setattr(Source, "lines", lambda source: passes.append(1) or lines(source))
    assert len(read(save(TREEBANK, "a.conllu"), column="upos,xpos,lemma")[0].layers) == 3
    assert len(passes) == 1
