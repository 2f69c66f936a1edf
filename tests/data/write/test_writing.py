import io
import json

import pytest

from chaintag.data.read.inputs import Input, read_inputs
from chaintag.data.read.reading import read
from chaintag.data.sentence import Sentence
from chaintag.data.text.tokenizer import Tokenizer
from chaintag.errors import ChaintagError
from tests.answers import write_answers
from tests.making import flat_record


def answer(given):
    """Tags every token that starts with a capital."""
    text = offsets = sentences = None
    tokens = given.content
    if isinstance(tokens, str):
        text, (offsets, sentences) = tokens, Tokenizer().split(tokens)
        tokens = tuple(text[start:end] for start, end in offsets)
    tags = tuple("B-N" if token[0].isupper() else "O" for token in tokens)
    entities = Sentence(tokens, tags, offsets, text=text).entities
    return flat_record(tokens, tags, (1.0,) * len(tokens), entities, text, offsets, sentences)


def written(inputs, to=None, out=None):
    out = out or io.StringIO(newline="")
    write_answers(((given, answer(given)) for given in inputs), out, to=to)
    return out.getvalue()


@pytest.mark.parametrize(
    "template",
    [
        "# text = Ada's\r\n1-2\tAda's{pad}\t_\t_\r\n1\tAda\tada\t{}{pad}\r\n"
        "2\t's\t_\t{}{pad}\r\n\r\n# end",
        "# sent_id = 1\n1\tAda\t{}\t-\t-\n\n\n# sent_id = 2\n1\tby\t{}\t-\tx",
    ],
)
def test_in_conllu_and_iob2_only_the_tag_column_changes(save, template):
    before, after = (template.format(*t, pad="\t_" * 6) for t in (("O", "O"), ("B-N", "O")))
    assert written(read_inputs(save(before))) == after


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("-DOCSTART- O\n\nAda  O \nran O", "-DOCSTART- O\n\nAda  O B-N\nran O O\n"),
        ("# a note\nAda\t\tO\nran\t\tO\n\n", "# a note\nAda\t\tO\tB-N\nran\t\tO\tO\n\n"),
        ("Ada\nran\noff\n.\n", "Ada\tB-N\nran\tO\noff\tO\n.\tO\n"),
        (
            'sentence;word;tag;note\r\n1;Ada;O\r\n1;"=;";O;x\r\n',
            'sentence;word;tag;note;predicted\r\n1;Ada;O;;B-N\r\n1;"\'=;";O;x;O\r\n',
        ),
    ],
)
def test_columns_gain_a_last_one_that_reads_back_as_the_tags(save, before, after):
    assert written(read_inputs(save(before))) == after
    assert read(save(after))[0].tags[:2] == ("B-N", "O")


def test_sentences_of_two_files_stay_apart(save):
    path = save("a O\nb O")
    assert written([*read_inputs(path), *read_inputs(path)]) == "a O O\nb O O\n\na O O\nb O O\n"


def test_a_records_fields_pass_through_and_none_is_overwritten(save):
    record = json.loads(written(read_inputs(save('{"id": 7, "tokens": ["Ada"], "tags": ["O"]}'))))
    assert (record["id"], record["tags"], record["input_tags"]) == (7, ["B-N"], ["O"])


def test_raw_text_is_a_line_of_json_or_its_sentences_in_columns(save):
    inputs = [Input("Go. Ada ran"), Input("")]
    assert [json.loads(line)["text"] for line in written(inputs).splitlines()] == [
        "Go. Ada ran",
        "",
    ]
    assert written(inputs, "conll") == "Go\tB-N\n.\tO\n\nAda\tB-N\nran\tO\n\n\n"
    assert [s.text for s in read(save(written(inputs, "conllu")))] == ["Go.", "Ada ran"]


def test_a_token_that_would_break_the_columns_is_refused():
    with pytest.raises(ChaintagError, match="JSON Lines"):
        written([Input(("a\tb",))], "conll")


def test_colour_marks_entities_in_the_text_as_it_was():
    shown = written([Input("by  Ada")], "color")
    assert shown.startswith("by  \x1b[") and "Ada\x1b[22m N]" in shown


@pytest.mark.parametrize("to", ["color", "conll", "conllu", "jsonl"])
def test_control_characters_never_reach_a_terminal(to):
    class Terminal(io.StringIO):
        def isatty(self):
            return True

    shown = written([Input(("A\x1b[2J", "\x9b2J\x07"))], to, Terminal())
    assert "\\u001b[2J" in shown and not {"\x9b", "\x07"} & {*shown} and "\x1b[2J" not in shown


@pytest.mark.parametrize("cell", ["-0.5", "+2", "-1e-3", "-1,5", "-5%", "-", "'-2", "'=A1"])
@pytest.mark.parametrize("separator", [";", "\t"])
def test_a_cell_that_cannot_run_stays_as_it_was(save, cell, separator):
    before = f"sentence;word;score\n1;Ada;{cell}\n1;-3;0\n".replace(";", separator)
    after = f"sentence;word;score;predicted\n1;Ada;{cell};B-N\n1;-3;0;O\n".replace(";", separator)
    assert written(read_inputs(save(before))) == after


def test_a_rows_quotes_and_spaces_stay_as_they_were(save):
    path = save('sentence,word,code\n1,Ada,"007"\n1,ran, x\n', "a.csv")
    assert written(read_inputs(path)).splitlines()[1:] == ['1,Ada,"007",B-N', "1,ran, x,O"]


@pytest.mark.parametrize("cell", ["-2+3", "+A1", "=2", "@2", "-1e"])
def test_what_only_starts_as_a_number_is_guarded(save, cell):
    path = save(f"sentence,word,score\n1,Ada,{cell}\n1,ran,0\n", "a.csv")
    assert f"1,Ada,'{cell},B-N\n" in written(read_inputs(path))


@pytest.mark.parametrize("empty", [1, 40])
def test_empty_texts_keep_their_place_in_conllu(save, empty):
    output = written([*[Input("")] * empty, Input("Ada ran"), Input(" ")], "conllu")
    blocks = [
        block.removeprefix("# sent_id = 1\n").splitlines()[0] for block in output.split("\n\n")[:-1]
    ]
    assert blocks == ["# text ="] * empty + ["# text = Ada ran", "# text ="]
    assert [(s.text, s.tags) for s in read(save(output))] == [("Ada ran", ("B-N", "O"))]
    assert written(read_inputs(save(output))) == output
