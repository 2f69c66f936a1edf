"""Commands whose standard streams are closed or full, and writes that fail."""

import os
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

import chaintag
from tests.paths import DEV

pytestmark = pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")

CHAINTAG = f"{shlex.quote(sys.executable)} -m chaintag"
TRAINING = "--recipe features --epochs 2 --threads 1"
LIBRARY = (
    "import sys, chaintag;"
    "chaintag.train(sys.argv[1], out=sys.argv[2], recipe='features', epochs=2, threads=1)"
)


@pytest.fixture(scope="module")
def tiny(tmp_path_factory):
    folder = tmp_path_factory.mktemp("streams") / "model"
    chaintag.train(DEV, out=folder, recipe="features", epochs=2, threads=1)
    return folder


@pytest.fixture
def shell(tiny, tmp_path):
    """Runs a line of sh in an empty folder. Its standard input is a pipe that nobody reads."""

    def run(line):
        reader, writer = os.pipe()
        os.close(reader)
        variables = os.environ | {"MODEL": str(tiny), "DEV": str(DEV), "PYTHONUNBUFFERED": ""}
        with os.fdopen(writer) as unread:
            options = {"cwd": tmp_path, "env": variables, "capture_output": True, "text": True}
            return subprocess.run(line, shell=True, stdin=unread, **options)

    return run


def error_of(done):
    """The last line of standard error. Only a notice of what was read may come before it."""
    *notices, error = done.stderr.splitlines()
    assert all(notice.startswith(str(DEV)) for notice in notices)
    return error


@pytest.mark.parametrize("streams", ["2>&-", "2>/dev/full", ">&0 2>&0", "<&- >&- 2>&-"])
@pytest.mark.parametrize(
    "line",
    [
        f'{CHAINTAG} train "$DEV" --out model {TRAINING}',
        f'{shlex.quote(sys.executable)} -c "{LIBRARY}" "$DEV" model',
    ],
    ids=["command", "library"],
)
def test_a_training_whose_progress_goes_nowhere_saves_its_model(shell, tmp_path, line, streams):
    done = shell(f"{line} {streams}")
    assert (done.returncode, done.stdout) == (0, "")
    assert chaintag.load(tmp_path / "model").tags


@pytest.mark.parametrize("streams", [">&-", ">/dev/full"])
@pytest.mark.parametrize(
    "command",
    [
        "--help",
        "completion bash",
        'tag "$MODEL" "$DEV"',
        'select "$MODEL" "$DEV" -n 2',
        'evaluate "$MODEL" "$DEV"',
        'score "$DEV" "$DEV" --samples 10 --json',
        'inspect "$DEV"',
        'convert "$DEV" -',
    ],
)
def test_results_that_cannot_be_printed_are_an_error_that_says_so(shell, command, streams):
    done = shell(f"{CHAINTAG} {command} {streams}")
    assert done.returncode == 1
    assert error_of(done).startswith("error: standard output: ")


@pytest.mark.parametrize("command", ['tag "$MODEL"', "inspect -", 'select "$MODEL" - -n 1 -o out'])
def test_closed_standard_input_is_an_error_and_not_an_empty_file(shell, command):
    done = shell(f"{CHAINTAG} {command} <&-")
    assert done.returncode == 1
    assert done.stderr.startswith("error: <stdin>: ") and done.stderr.count("\n") == 1


def test_a_command_that_writes_a_file_needs_no_standard_stream(shell, tmp_path):
    assert shell(f'{CHAINTAG} tag "$MODEL" "$DEV" -o out <&- >&- 2>&-').returncode == 0
    assert (tmp_path / "out").read_text() == shell(f'{CHAINTAG} tag "$MODEL" "$DEV"').stdout


@pytest.mark.parametrize("streams", ["2>&-", "2>/dev/full", "2>&0"])
def test_an_error_that_cannot_be_shown_keeps_its_status_and_stays_out_of_results(shell, streams):
    for command, status in ("inspect absent", 1), ("inspect", 2):
        done = shell(f"{CHAINTAG} {command} {streams}")
        assert (done.returncode, done.stdout) == (status, "")


@pytest.mark.parametrize(
    "command",
    [
        'tag "$MODEL" "$DEV" -o',
        'select "$MODEL" "$DEV" -n 50 -o',
        'evaluate "$MODEL" "$DEV" --report',
    ],
)
def test_a_failed_write_names_its_file(shell, tmp_path, command):
    done = shell(f"ulimit -f 1; {CHAINTAG} {command} out")
    assert (done.returncode, error_of(done)) == (1, "error: out: File too large")
    assert not list(tmp_path.iterdir())
    done = shell(f"{CHAINTAG} {command} /dev/full")
    assert (done.returncode, error_of(done)) == (1, "error: /dev/full: No space left on device")


@pytest.mark.parametrize(
    "command",
    ['convert "$DEV" out.jsonl', 'convert "$DEV" out.parquet', 'split "$DEV" --out parts'],
)
def test_a_failed_draft_names_the_output_and_where_room_is_needed(shell, tmp_path, command):
    done = shell(f'ulimit -f 1; TMPDIR="$PWD" {CHAINTAG} {command}')
    place = f"{command.split()[-1]} (its draft in {tmp_path})"
    assert (done.returncode, error_of(done)) == (1, f"error: {place}: File too large")
    assert not list(tmp_path.iterdir())


def test_a_pipe_given_as_the_output_that_closes_early_is_an_error(shell, tmp_path):
    (tmp_path / "in.txt").write_text("Bayer left Lisbon.\n" * 5000)
    done = shell(f'mkfifo out; head -c 1 out & {CHAINTAG} tag "$MODEL" in.txt -o out')
    assert (done.returncode, done.stderr) == (1, "error: out: Broken pipe\n")
