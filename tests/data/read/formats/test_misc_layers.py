"""A layer that CoNLL-U keeps in MISC is read by the name that it was written under."""

import pytest

from chaintag import ChaintagError, read
from chaintag.cli.main import main
from tests.data.layered import TREEBANK


def test_a_layer_that_was_written_to_misc_is_read_by_its_name(tmp_path):
    table, treebank = tmp_path / "a.tsv", tmp_path / "a.conllu"
    table.write_text("token\tupos\tner\tgloss\nAda\tPROPN\tB-PER\tname\nran\tVERB\tO\trun\n\n")
    assert main(["convert", str(table), str(treebank), "--column", "upos,ner,gloss"]) == 0
    (before,), (after,) = (read(path, column="upos,ner,gloss") for path in (table, treebank))
    assert after.layers == before.layers


def test_a_name_that_is_no_column_and_no_key_is_refused(tmp_path):
    (path := tmp_path / "a.conllu").write_text(TREEBANK)
    assert read(path, column="upos,ner", nested=True)[1].spans == ((0, 3, "ORG"), (2, 3, "LOC"))
    with pytest.raises(ChaintagError, match="chunk: no such column"):
        read(path, column="upos,chunk")
