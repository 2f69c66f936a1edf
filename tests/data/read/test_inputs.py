import io
from itertools import islice

import pytest

from chaintag.data.read.inputs import read_inputs
from chaintag.errors import ChaintagError


def contents(path, **options):
    return [given.content for given in read_inputs(path, **options)]


@pytest.mark.parametrize(
    "text",
    [
        "It rained, so we left.\n\nThen, at last, it stopped.\n",
        "I like tea\nI like Rome\n" * 5,
        "O gato dorme\nO cão ladra\n" * 5,
        "She joined IBM\nHe joined NASA\n" * 5,
        "Send e-mail\nBuy e-books\n" * 5,
        "Paris\nRome\nOslo\nBern\nRiga\n",
        "今天天气很好。\n我们去公园吧。\n他在北京工作。\n\n明天会下雨吗？\n",
        '[1] A note\n{not JSON}\n"Open quote\n',
        "\n\n",
    ],
)
def test_prose_is_a_text_on_each_line_and_empty_lines_keep_their_place(save, text):
    assert contents(save(text)) == text.splitlines()


@pytest.mark.parametrize(
    "row", ["{}\n", "{} O\n", "{} NN B-NP\n", "{} NOUN\n", "{}\tn\n", "B-X\t{}\n", "{},O\n"]
)
def test_a_corpus_named_txt_is_known_by_its_columns(save, row):
    sentences = [("Ada", "wrote", "#notes", "."), ("We", "read", "them")]
    content = "\n".join("".join(map(row.format, tokens)) for tokens in sentences)
    assert contents(save(content)) == sentences


def test_the_format_option_overrides_the_guess(save):
    assert contents(save("a O\nb O\n"), format="text") == ["a O", "b O"]
    assert contents(save("La Paz\nwon\n"), format="conll") == [("La Paz", "won")]


def test_a_text_may_be_a_paragraph_or_the_file(save):
    path = save("One\r\ntwo\r\n\r\n \r\nThree\r\n")
    assert contents(path, unit="paragraph") == ["One\r\ntwo", "Three"]
    assert contents(path, unit="file") == ["One\r\ntwo\r\n\r\n \r\nThree\r\n"]


@pytest.mark.parametrize("suffix", ["txt", "conll", "conllu", "csv", "jsonl"])
def test_an_empty_file_has_nothing_to_tag(save, suffix):
    assert contents(save("", f"a.{suffix}")) == []


def test_records_give_text_or_tokens_and_keep_their_other_fields(save):
    path = save('{"id": 1, "text": ""}\n{"tokens": ["a"], "text": "a"}\n"Bare"\n')
    assert [(given.content, given.fields) for given in read_inputs(path)] == (
        [("", {"id": 1}), (("a",), {"text": "a"}), ("Bare", {})]
    )


def test_a_table_of_texts_is_not_taken_for_tokens(save):
    (given,) = read_inputs(save('id,text\n7,"It rained, a lot"\n', "a.csv"))
    assert (given.content, given.fields) == ("It rained, a lot", {"id": "7"})
    assert contents(save('text\n"It rained, a lot"\nSo it goes\n', "a.csv"))[0] == given.content
    path = save("id,review\n7,It rained\n8,It did not\n", "a.csv")
    assert contents(path, token_column="review") == ["It rained", "It did not"]
    with pytest.raises(ChaintagError, match="--token-column"):
        contents(path)


@pytest.mark.parametrize("unit", [b"It rained all day.\n", b"a O\nb O\n\n", b'{"text": "a"}\n'])
def test_input_is_streamed(monkeypatch, unit):
    stream = io.BytesIO(unit * 100_000)
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BufferedReader(stream)))
    assert len(list(islice(read_inputs("-"), 3))) == 3
    assert stream.tell() < 100_000


@pytest.mark.parametrize(
    "texts", [["今天天气很好。", "他在北京工作。"], ["Bayer", "Angela Merkel", "Lisbon", "Siemens"]]
)
@pytest.mark.parametrize(
    ("name", "header", "row"),
    [
        ("a.csv", "id,text", "{0},{1}"),
        ("a.txt", "id,text", "{0},{1}"),
        ("a.tsv", "id\ttext", "{0}\t{1}"),
        ("a.csv", "text", "{1}"),
        ("a.tsv", "text", "{1}"),
        ("a.csv", "text,source", "{1},web"),
        ("a.csv", "text,label", "{1},positive"),
        ("a.csv", "sentence_id,text", "{0},{1}"),
        ("a.csv", "id,content", "{0},{1}"),
    ],
)
def test_texts_in_a_table_need_no_spaces(save, texts, name, header, row):
    rows = [header, *(row.format(*pair) for pair in enumerate(texts))]
    assert contents(save("\n".join(rows) + "\n", name)) == texts


@pytest.mark.parametrize(
    "content",
    [
        "sentence_id,text\n1,Ada\n1,ran\n2,We\n2,sat\n",
        "id,text\n1,Ada\n2,ran\n\n1,We\n2,sat\n",
        "text,tag\nAda,n\nran,v\n\nWe,p\nsat,v\n",
        "text,ner,note\nAda,B-PER,a\nran,O,b\n\nWe,O,c\nsat,O,d\n",
    ],
)
def test_a_text_column_holds_tokens_where_the_table_shows_it(save, content):
    assert contents(save(content, "a.csv")) == [("Ada", "ran"), ("We", "sat")]


@pytest.mark.parametrize(
    ("record", "message"),
    [
        ('{"id": 2, "text": null}', '"text" is null'),
        ('{"text": 7}', '"text" is 7'),
        ('{"tokens": null}', '"tokens" is null'),
        ('{"data": {"text": null, "source": "web"}}', '"text" is null'),
    ],
)
def test_a_field_that_holds_no_text_is_named_with_its_value(save, record, message):
    with pytest.raises(ChaintagError, match=f":2: {message}, not a text"):
        contents(save(f'{{"text": "Go"}}\n{record}\n'))
