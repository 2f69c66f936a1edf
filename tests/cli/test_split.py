import gzip
import json

import pytest

import chaintag
from chaintag.cli.main import main

COUNT = 20
PARTS = ("train", "dev", "test")
WORD = "{0}\tw{n}.{0}\tl\tNOUN\tNN\t_\t0\troot\t_\tSpaceAfter=No\n"
# Each file's name, its header, and the lines of its document number n.
FILES = {
    "a.txt": ("", "-DOCSTART- -X- O\n\nAda{n} NNP B-PER\nran VBD O\n\nw{n} NN O\n. . O\n\n"),
    "a.conllu": (
        "",
        "# newdoc id = {n}\n# text = x\n1-2\tx\t_\t_\t_\t_\t_\t_\t_\t_\n"
        + "".join(WORD.replace("{0}", at) for at in ("1", "2", "2.1"))
        + "\n",
    ),
    "a.csv": ("Sentence #,Word,POS,Tag\r\n", "Sentence: {n},Ada{n},NNP,B-PER\r\n,ran,VBD,O\r\n"),
    "a.jsonl": ("", '{{"id": {n}, "text": "Ada ran {n}. So {n}.", "label": [[0, 3, "PER"]]}}\n'),
}


def write(folder, name):
    header, document = FILES[name]
    documents = [document.format(n=n) for n in range(COUNT)]
    (folder / name).write_bytes("".join([header, *documents]).encode())
    return folder / name, header, documents


def run(*arguments):
    return main(["split", *map(str, arguments)])


@pytest.mark.parametrize("name", FILES)
def test_each_part_is_the_header_and_the_lines_of_whole_documents(tmp_path, name):
    path, header, documents = write(tmp_path, name)
    assert run(path, "--out", tmp_path / "out") == 0
    texts = [(tmp_path / "out" / f"{part}{path.suffix}").read_bytes().decode() for part in PARTS]
    held = [[document for document in documents if document in text] for text in texts]
    assert texts == ["".join([header, *part]) for part in held]
    assert list(map(len, held)) == [16, 2, 2] and len(set().union(*held)) == COUNT


def test_a_document_keeps_its_mark_when_its_headline_goes_elsewhere(tmp_path):
    text = "".join(f"-DOCSTART- O\n\nNews O\n\nAda{n} B-PER\nran O\n\n" for n in range(COUNT))
    (tmp_path / "a.txt.gz").write_bytes(gzip.compress(text.encode()))
    assert run(tmp_path / "a.txt.gz", "--out", tmp_path, "--shares", "70,30,0") == 0
    dev = chaintag.read(tmp_path / "dev.txt.gz")
    assert [s.document for s in dev] == list(range(12)) and not list(tmp_path.glob("test*"))


def test_bad_records_are_in_no_part_and_the_other_fields_stay(tmp_path, capsys):
    (path, _, documents), bad = write(tmp_path, "a.jsonl"), '{"text": "Bob\n'
    path.write_text("".join([*documents[:5], bad, *documents[5:]]))
    assert run(path, "--out", tmp_path / "out", "--skip-bad") == 0
    assert "skipped 1 of" in capsys.readouterr().err
    text = "".join(part.read_text() for part in (tmp_path / "out").iterdir())
    assert sorted(text.split()) == sorted("".join(documents).split())


def test_nothing_is_replaced_unasked_and_the_input_never(tmp_path, capsys):
    path, *_ = write(tmp_path, "a.txt")
    (tmp_path / "test.txt").write_text("mine")
    assert run(path, "--out", tmp_path) == 1 and "--overwrite" in capsys.readouterr().err
    assert (tmp_path / "test.txt").read_text() == "mine" and not (tmp_path / "train.txt").exists()
    assert run(path, "--out", tmp_path, "--overwrite") == 0
    before = (tmp_path / "train.txt").read_text()
    assert run(tmp_path / "train.txt", "--out", tmp_path, "--overwrite") == 1
    assert (tmp_path / "train.txt").read_text() == before


def test_a_json_list_is_cut_into_lists_of_its_records(tmp_path):
    records = [{"id": n, "text": f"Ada {n}. So {n}.", "label": [[0, 3, "P"]]} for n in range(COUNT)]
    (tmp_path / "a.json").write_text(json.dumps(records))
    assert run(tmp_path / "a.json", "--out", tmp_path) == 0
    copied = [r for part in PARTS for r in json.loads((tmp_path / f"{part}.json").read_text())]
    assert sorted(copied, key=lambda record: record["id"]) == records


def test_what_cannot_be_copied_by_lines_is_written_anew_with_a_notice(tmp_path, capsys):
    records = [{"id": n, "text": f"Ada ran {n}", "label": [[0, 3, "PER"]]} for n in range(COUNT)]
    (tmp_path / "a.json").write_text(json.dumps(records))
    assert run(tmp_path / "a.json", "--out", tmp_path, "--map-types", "PER=P") == 0
    assert 'left out: "id"' in capsys.readouterr().err
    read = [s for part in PARTS for s in chaintag.read(tmp_path / f"{part}.jsonl")]
    assert sorted(s.text for s in read) == sorted(record["text"] for record in records)
    assert {s.tags[0] for s in read} == {"B-P"}


@pytest.mark.parametrize("shares", ["80,20", "a,b,c", "0,0,0", "110,-5,-5", "nan,1,1", "inf,1,1"])
def test_bad_shares_are_bad_usage(tmp_path, shares):
    with pytest.raises(SystemExit, match="2"):
        run("a.txt", "--out", tmp_path, "--shares", shares)


def test_too_few_sentences_are_refused(tmp_path, capsys):
    (tmp_path / "a.txt").write_text("Ada B-PER\nran O\n\n" * 5)
    assert run(tmp_path / "a.txt", "--out", tmp_path / "out") == 1
    assert "too few" in capsys.readouterr().err and not (tmp_path / "out").exists()


def test_tokens_of_unknown_tag_stay_unknown_in_parts_that_are_written_anew(tmp_path):
    spans = [{"start": 0, "end": 3, "label": "PER"}, {"start": 8, "end": 12, "label": "LOC"}]
    records = [
        {"text": f"Ada saw Oslo {n}", "spans": [span], "_view_id": "ner", "answer": "accept"}
        for span in spans
        for n in range(COUNT)
    ]
    (tmp_path / "a.jsonl").write_text("\n".join(map(json.dumps, records)))
    assert run(tmp_path / "a.jsonl", "--out", tmp_path) == 0
    read = [s for part in PARTS for s in chaintag.read(tmp_path / f"{part}.jsonl")]
    assert [s.tags for s in read] == [("B-PER", "?", "B-LOC", "?")] * COUNT


def test_conllu_keeps_its_trees_when_its_tags_are_mapped(tmp_path):
    path, _, documents = write(tmp_path, "a.conllu")
    assert run(path, "--out", tmp_path / "out", "--map-types", "NOUN=N") == 0
    text = "".join(part.read_text() for part in (tmp_path / "out").iterdir())
    assert all(document.replace("NOUN", "N", 2) in text for document in documents)
