import io
import os
import subprocess
import sys
import warnings

import pytest

from chaintag.data.terminal import notify
from chaintag.errors import ChaintagError, ChaintagWarning

UNSAFE, ESCAPED = "a\x1b[2J\u202e\x9bb", "a\\u001b[2J\\u202e\\u009bb"


def test_a_notice_is_a_line_of_standard_error_with_no_command_for_the_terminal(capsys):
    notify(UNSAFE)
    assert capsys.readouterr() == ("", ESCAPED + "\n")


def test_errors_and_warnings_hold_no_command_for_the_terminal():
    assert str(ChaintagError(UNSAFE)) == ESCAPED
    with warnings.catch_warnings(record=True, action="always") as caught:
        warnings.warn(UNSAFE, ChaintagWarning, stacklevel=1)
    assert str(caught[0].message) == ESCAPED


def test_a_notice_for_a_closed_stream_does_not_go_to_standard_output(capsys, monkeypatch):
    closed = io.StringIO()
    closed.close()
    for stream in None, closed:
        monkeypatch.setattr(sys, "stderr", stream)
        notify("lost")
    assert capsys.readouterr().out == ""


@pytest.mark.skipif(os.name != "posix", reason="needs POSIX pipes")
def test_a_notice_that_nobody_reads_leaves_the_exit_status_at_zero():
    reader, writer = os.pipe()
    os.close(reader)
    code = "from chaintag.data.terminal import notify; notify('a'); notify('b'); print('done')"
    # -E ignores PYTHONUNBUFFERED: it is the buffer that Python would fail to flush at exit.
    done = subprocess.run([sys.executable, "-E", "-c", code], stdout=subprocess.PIPE, stderr=writer)
    os.close(writer)
    assert (done.returncode, done.stdout) == (0, b"done\n")
