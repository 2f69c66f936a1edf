import gzip
import json
import math
import os
from pathlib import Path

import pytest

from chaintag.data.write.output import open_output, to_json
from chaintag.errors import ChaintagError


def test_an_interrupted_write_leaves_the_old_file_and_nothing_else(save):
    path = save("old")
    with pytest.raises(KeyboardInterrupt), open_output(path) as out:
        out.write("new")
        raise KeyboardInterrupt
    assert (path.read_text(), list(path.parent.iterdir())) == ("old", [path])


def test_a_file_is_replaced_through_its_link_and_keeps_its_permissions(save):
    path = save("old")
    path.chmod(0o600)
    link = path.with_name("link")
    link.symlink_to(path)
    with open_output(link) as out:
        out.write("né\r\n")
    assert (path.read_bytes(), path.stat().st_mode & 0o777) == ("né\r\n".encode(), 0o600)


def test_a_name_that_ends_in_gz_is_gzipped(tmp_path):
    with open_output(tmp_path / "a.gz") as out:
        out.write("text")
    assert gzip.decompress((tmp_path / "a.gz").read_bytes()) == b"text"


def test_a_named_pipe_is_written_to_and_not_replaced(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    reader = os.open(tmp_path / "pipe", os.O_RDONLY | os.O_NONBLOCK)
    with open_output(tmp_path / "pipe") as out:
        out.write("text")
    assert os.read(reader, 9) == b"text"
    os.close(reader)


def test_a_place_that_cannot_be_written_is_named(tmp_path):
    for path in tmp_path, tmp_path / "absent" / "a":
        with pytest.raises(ChaintagError, match=f"{path.name}: "), open_output(path):
            pass


def test_json_holds_null_for_numbers_that_it_lacks():
    value = {"a": [math.nan, {"b": (math.inf, -math.inf)}], "NaN": "Infinity é", "c": 0.1}
    assert to_json(value) == '{"a": [null, {"b": [null, null]}], "NaN": "Infinity é", "c": 0.1}'


def test_json_holds_no_command_for_a_terminal_and_reads_back_alike():
    value = ["\\\u202e \x9b\x1b\x7f\ud800"]
    assert to_json(value).isascii() and to_json(value).isprintable()
    assert json.loads(to_json(value, indent=1)) == value


@pytest.mark.skipif(not Path("/dev/fd").exists(), reason="needs /dev/fd")
def test_a_stream_that_is_redirected_to_a_file_keeps_what_the_file_held(tmp_path):
    (tmp_path / "log").write_text("precious\n")
    with (tmp_path / "log").open("a") as log, open_output(f"/dev/fd/{log.fileno()}") as out:
        out.write("new\n")
    assert (tmp_path / "log").read_text() == "precious\nnew\n"
