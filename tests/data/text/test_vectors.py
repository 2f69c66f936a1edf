import gzip
import zipfile

import pytest

from chaintag import ChaintagError, ChaintagWarning
from chaintag.data.text.vectors import read_vectors

ROWS = {
    "the": [0.5, -1.0],
    "New York": [0.25, 2.0],
    "route 66": [1.0, 1.5],
    "7": [3.0, 4.0],
    "a\u00a0b\u2028": [1.0, 0.0],
}
TEXT = "".join(f"{word} {a} {b}\n" for word, (a, b) in ROWS.items())


def read(tmp_path, data, name="vectors.txt"):
    (tmp_path / name).write_bytes(data if isinstance(data, bytes) else data.encode())
    vectors = read_vectors(tmp_path / name)
    return dict(zip(vectors.words, vectors.table.tolist(), strict=True))


@pytest.mark.parametrize(
    "text",
    [
        TEXT,
        "5 2\n" + TEXT,
        "5 2 \n" + TEXT.replace("\n", " \n"),
        "\ufeff5 2\r\n" + TEXT.replace("\n", "\r\n"),
        "\n" + TEXT.replace("\n", "\n\n").rstrip("\n"),
        TEXT.replace(" ", "\t"),
        TEXT.replace(" ", "  "),
        TEXT.replace("0.25", "2.5e-01"),
    ],
)
def test_files_as_tools_write_them_read_alike(tmp_path, text):
    assert read(tmp_path, text) == ROWS


def test_gzip_and_zip_are_opened(tmp_path):
    assert read(tmp_path, gzip.compress(TEXT.encode()), "v.vec.gz") == ROWS
    with zipfile.ZipFile(tmp_path / "one.zip", "w") as archive:
        archive.writestr("folder/v.txt", TEXT)
        archive.writestr("__MACOSX/folder/._v.txt", "junk")
    assert list(read_vectors(tmp_path / "one.zip").words) == list(ROWS)


def test_an_archive_of_several_files_needs_one_named(tmp_path):
    with zipfile.ZipFile(tmp_path / "all.zip", "w") as archive:
        archive.writestr("2d.txt", TEXT)
        archive.writestr("1d.txt", "a 1.5\n")
    with pytest.raises(ChaintagError, match=r"2d\.txt, 1d\.txt"):
        read_vectors(tmp_path / "all.zip")
    assert read_vectors(tmp_path / "all.zip" / "1d.txt").table.tolist() == [[1.5]]


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ("", "no vectors"),
        ("word\nother\n", r":1: expected a word and then its numbers"),
        (TEXT + "short 0.5\n", ":6: expected a word and 2 numbers, but found 1"),
        (TEXT + "long 0.3 0.5 0.5\n", ":6: expected a word and 2 numbers, but found 3"),
        (TEXT + "bad 0.5 x\n", ":6: a value is not a number"),
        (TEXT + "bad 0.5 nan\n", ":6: a value is not a number"),
        ("5 3\n" + TEXT, ":2: expected a word and 3 numbers"),
        (b"1 2\nthe \x80\x3f\xff\x00\n", r"binary one \(\.bin\)"),
        pytest.param("a " + "1 " * 600_000, "over 1,000,000 characters", id="long"),
    ],
)
def test_a_bad_file_is_refused_with_its_line(tmp_path, data, message):
    with pytest.raises(ChaintagError, match=message):
        read(tmp_path, data)


def test_a_cut_file_is_never_taken_silently(tmp_path):
    with pytest.raises(ChaintagError, match="damaged or incomplete"):
        read(tmp_path, gzip.compress(TEXT.encode())[:-12], "v.gz")
    with pytest.warns(ChaintagWarning, match="says 9 words, but there are 5"):
        read(tmp_path, "9 2\n" + TEXT)
