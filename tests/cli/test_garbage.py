"""A command seldom looks for cycles, so what it has done with must not pile up in them."""

import gc

import pytest

from chaintag.cli.main import main
from tests.documents import MAKERS
from tests.paths import RELEASE_MODELS

MODEL = str(RELEASE_MODELS / "crf")
BAD = {"bad.txt": b"Ada left.\n" * 1000 + b"caf\xe9", "bad.pdf": b"%PDF-1.4"}


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    ("name", "to"),
    [
        *((name, "csv") for name in ("a.html", "a.eml", "a.pdf", "a.docx", "a.xlsx", *BAD)),
        *((name, "redacted") for name in ("a.docx", "bad.txt", "bad.pdf")),
    ],
)
def test_garbage_does_not_grow_with_the_files_of_a_folder(tmp_path, monkeypatch, name, to):
    content = BAD.get(name) or MAKERS[name]("Ada Berg", "She left Kiel.")
    monkeypatch.setattr("chaintag.cli.tagging.SHARE_CHARACTERS", 1)
    monkeypatch.setattr("chaintag.cli.redacting._SHARE_BYTES", 1)

    def garbage(files):
        (folder := tmp_path / str(files)).mkdir()
        for number in range(files):
            (folder / f"{number}{name}").write_bytes(content)
        gc.collect()
        gc.disable()
        try:
            assert main(["tag", MODEL, str(folder), "--to", to, "--threads", "1"]) == (name in BAD)
            return gc.collect()
        finally:
            gc.enable()

    garbage(1)  # which imports the libraries
    assert garbage(5) <= garbage(3)


def test_the_server_looks_for_cycles_as_often_as_usual(monkeypatch):
    seen = []
    monkeypatch.setattr(
        "chaintag.cli.commands.serve.run", lambda _: seen.append(gc.get_threshold())
    )
    assert main(["serve", MODEL]) == 0
    assert seen == [gc.get_threshold()]
