"""Python counts objects, not bytes, so files that a command left in cycles would pile up."""

import gc

import pytest

import chaintag
from chaintag.cli.main import main
from tests.documents import MAKERS
from tests.paths import DEV, RELEASE_MODELS

MODEL = str(RELEASE_MODELS / "crf")
BAD = {"bad.txt": b"Ada left.\n" * 1000 + b"caf\xe9"}


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    ("name", "to"),
    [
        ("a.html", "csv"),
        ("bad.txt", "csv"),
        ("bad.txt", "redacted"),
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


def test_loading_and_reading_leave_the_collector_as_they_found_it(tmp_path):
    chaintag.load(MODEL)
    with pytest.raises(chaintag.ChaintagError):
        chaintag.read(tmp_path / "absent.conll")
    assert gc.isenabled()
    gc.disable()
    try:
        chaintag.read(DEV)
        assert not gc.isenabled()
    finally:
        gc.enable()
