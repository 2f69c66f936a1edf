import pytest

import chaintag
from chaintag import ChaintagError
from chaintag.cli.main import main

ROWS = [("Who", "?"), ("#", "?"), ("New", "B-ORG|B-LOC"), ("York", "?"), ("Times", "I-ORG")]
ROWS += [("?", "?"), ("said", "O")]


def write(tmp_path, rows, separator=" ", name="a.conll"):
    path = tmp_path / name
    path.write_text("".join(f"{separator.join(row)}\n" for row in rows))
    return path


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(("separator", "name"), [(" ", "a.conll"), ("\t", "a.tsv"), (",", "a.csv")])
def test_partial_labels_are_read_as_they_stand(tmp_path, separator, name):
    (sentence,) = chaintag.read(write(tmp_path, ROWS, separator, name))
    assert list(zip(sentence.tokens, sentence.tags, strict=True)) == ROWS
    assert sentence.scheme == "BIO"


def test_a_first_sentence_of_one_unknown_token_is_no_title(tmp_path):
    assert len(chaintag.read(write(tmp_path, [("Hello", "?"), (), *ROWS]))) == 2


def test_choices_are_respelt_and_mapped(tmp_path):
    path = write(tmp_path, [("a", "b_ORG|B-LOC"), ("b", "B-MISC|B-LOC"), ("c", "B-GPE|B-LOC")])
    (sentence,) = chaintag.read(path, map_types={"MISC": None, "GPE": "LOC"})
    assert sentence.tags == ("B-ORG|B-LOC", "O|B-LOC", "B-LOC")


@pytest.mark.parametrize(
    ("tags", "mapping", "expected"),
    [
        (["B-X", "UNK", "O"], {"UNK": "?"}, ("B-X", "?", "O")),
        (["?", "X", "?"], {"X": "I-X"}, ("?", "I-X", "?")),
        (["?", "B-X|B-Y", "O"], {"?": "O"}, ("O", "B-X|B-Y", "O")),
    ],
)
def test_whole_tags_are_renamed_first(tmp_path, tags, mapping, expected):
    (sentence,) = chaintag.read(write(tmp_path, zip("abc", tags, strict=True)), map_types=mapping)
    assert sentence.tags == expected and sentence.scheme != "plain"


@pytest.mark.parametrize("tag", ["B-ORG|LOC", "B-ORG|?", "B-ORG|B-LOC|", "B-?"])
def test_a_mistyped_choice_is_warned_of(tmp_path, tag):
    with pytest.warns(chaintag.ChaintagWarning, match="a.conll:3: .* was read as a type"):
        chaintag.read(write(tmp_path, [("a", "B-LOC"), ("b", "O"), ("c", tag), ("d", "O")]))


def test_the_scheme_comes_from_the_neighbours_that_are_known(tmp_path):
    rows = [("a", "O"), ("b", "I-X"), ("c", "B-X"), ("d", "?"), ("e", "I-X")]
    assert chaintag.read(write(tmp_path, rows))[0].scheme == "IOB1"


@pytest.mark.parametrize("tags", [("NN|JJ", "?", "VB"), ("O", "?", "O"), ("O", "?", ",")])
def test_plain_tags_keep_their_marks(tmp_path, tags):
    (sentence,) = chaintag.read(write(tmp_path, zip("abc", tags, strict=True)))
    assert (sentence.tags, sentence.scheme) == (tags, "plain")


def test_a_stray_tag_among_partial_labels_is_still_named(tmp_path):
    with pytest.raises(ChaintagError, match=r'a.conll:8: "0" is not O'):
        chaintag.read(write(tmp_path, [*ROWS, ("x", "0")]))


def test_only_training_and_inspecting_take_them(tmp_path, model, capsys):
    path = str(write(tmp_path, ROWS))
    assert main(["inspect", path]) == 0 and "B-ORG|B-LOC" in capsys.readouterr().out
    for command in ["evaluate", str(model), path], ["score", path, path], ["convert", path, "-"]:
        assert main(command) == 1
        assert 'a.conll:1: "?" is a partial label' in capsys.readouterr().err
