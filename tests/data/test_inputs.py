import io
from itertools import islice

import pytest

from chaintag.data import read_inputs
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
