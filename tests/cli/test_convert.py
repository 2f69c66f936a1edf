from pathlib import Path

import pytest

from chaintag.cli.main import main

CORPUS = "La NNP I-LOC\nPaz NNP I-LOC\nwon VBD O\n"


@pytest.fixture(autouse=True)
def corpus(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("in.txt").write_text(CORPUS)


def test_the_name_gives_the_format_and_unwritten_columns_are_warned_of(capsys):
    assert main(["convert", "in.txt", "out.jsonl.gz", "--scheme", "biluo"]) == 0
    assert "left out: column 2" in capsys.readouterr().err
    assert main(["convert", "out.jsonl.gz", "-"]) == 0
    assert capsys.readouterr() == ("La\tB-LOC\nPaz\tL-LOC\nwon\tO\n\n", "")


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("in.txt", "holds the input"),
        ("out.ann", "brat cannot"),
        ("out --column 2 --scheme BIO", "plain"),
    ],
)
def test_a_refusal_leaves_the_folder_as_it_was(capsys, arguments, cause):
    assert main(["convert", "in.txt", *arguments.split()]) == 1
    assert cause in capsys.readouterr().err
    assert [path.read_text() for path in Path().iterdir()] == [CORPUS]


def sentence(word, misc, newdoc=""):
    rows = [f"1-2\t{word}s" + "\t_" * 8, f"1\t{word}\tl\tX\tNN\t_\t0\troot\t_\t{misc}"]
    rows += ["2\ts\tl\tY\tNN\t_\t1\tcase\t_\tSpaceAfter=No"]
    return f"{newdoc}# text = {word}s\n" + "\n".join(rows) + "\n\n"


@pytest.mark.parametrize(("sound", "faulty"), [("\troot", ""), ("s\t_", "s")])
@pytest.mark.filterwarnings("ignore")
def test_conllu_loses_only_its_bad_sentence_and_changes_only_its_tags(capsys, sound, faulty):
    first, last = sentence("Ada", "name=B-PER", "# newdoc id = a\n"), sentence("Cy", "name=B-PER")
    bad = sentence("Bo", "name=B-PER", "# newdoc id = b\n").replace(sound, faulty, 1)
    Path("in.conllu").write_text(first + bad + last + "# the end\n")
    options = ["--column", "misc:name", "--skip-bad", "--scheme", "BIOES"]
    assert main(["convert", "in.conllu", "out.conllu", *options]) == 0
    wanted = first + "# newdoc id = b\n" + last + "# the end\n"
    assert Path("out.conllu").read_text() == wanted.replace("=B-", "=S-")


def test_universal_ner_keeps_its_comments_and_last_columns(capsys):
    text = "# sent_id = x\n# text = Ada ran\n1\tAda\tB-PER\t-\tbo\n2\tran\tO\t-\t-\n\n"
    Path("in.iob2").write_text(text)
    assert main(["convert", "in.iob2", "-", "--to", "iob2", "--map-types", "PER=P"]) == 0
    assert capsys.readouterr() == (text.replace("B-PER", "B-P"), "")
