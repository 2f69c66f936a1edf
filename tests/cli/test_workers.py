"""Worker processes change nothing in what `tag` writes."""

import json
import multiprocessing
import os
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import suppress
from multiprocessing.process import BaseProcess
from pathlib import Path
from typing import NamedTuple

import pytest

import chaintag
from chaintag import ChaintagError
from chaintag.cli.main import main
from chaintag.data.read.inputs import UnreadPart, inputs_or_parts
from chaintag.runtime import scheduling
from tests import treebank
from tests.paths import DEV, RELEASE_MODELS, STORED

pytestmark = pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")


@pytest.fixture
def both_ways(tmp_path, monkeypatch, capsys):
    """Runs a command in one share, and in many on three workers. Gives what both wrote."""
    monkeypatch.chdir(tmp_path)
    lines = [" ".join(sentence.tokens) for sentence in chaintag.read(DEV)]
    Path("lines.txt").write_text("\n".join(lines) + "\n")
    Path("letters").mkdir()
    for number in range(12):
        Path(f"letters/{number:02}.txt").write_text("\n".join(lines[3 * number : 3 * number + 3]))
    Path("table.csv").write_text("id,text\n" + "".join(f'{n},"{x}"\n' for n, x in enumerate(lines)))
    treebank.write_treebank(Path("treebank.conllu"), 60)
    sent, submit = [], ProcessPoolExecutor.submit
    monkeypatch.setattr(ProcessPoolExecutor, "submit", lambda *a: sent.append(a) or submit(*a))

    def run(*arguments, status=0):
        assert main(["tag", *map(str, arguments), "--threads", "1"]) == status
        alone = capsys.readouterr()
        monkeypatch.setattr("chaintag.cli.tagging.SHARE_CHARACTERS", 200)
        monkeypatch.setattr("chaintag.cli.redacting._SHARE_BYTES", 200)
        assert main(["tag", *map(str, arguments), "--threads", "3"]) == status
        shared = capsys.readouterr()
        assert len(sent) >= 4 and shared.out == alone.out and not multiprocessing.active_children()
        assert sorted(shared.err.splitlines()) == sorted(alone.err.splitlines())
        return shared

    return run


@pytest.mark.parametrize(
    "arguments",
    [
        "lines.txt",
        "lines.txt --to conllu",
        "lines.txt --nbest 2",
        f"{DEV} {DEV} {DEV}",
        "table.csv --to csv",
        "letters --to csv",
        "letters --to redacted",
    ],
)
def test_workers_write_what_one_process_does(both_ways, arguments):
    assert both_ways(STORED, *arguments.split()).out


def test_a_treebank_comes_back_alike(both_ways):
    assert both_ways(RELEASE_MODELS / "layered", "treebank.conllu").out


@pytest.mark.parametrize(
    ("model", "file"), [("layered", "treebank.conllu"), ("documents", "documents.conll")]
)
def test_workers_read_their_own_parts_of_a_file_of_columns(both_ways, monkeypatch, model, file):
    sentences = Path(DEV).read_text().split("\n\n")
    marked = ("-DOCSTART-\tO\n\n" * (n % 3 == 0) + x for n, x in enumerate(sentences))
    Path("documents.conll").write_text("\n\n".join(marked))
    assert main(["tag", str(RELEASE_MODELS / model), file, "-o", f"whole-{file}"]) == 0
    monkeypatch.setattr("chaintag.data.read.parts._LEAST_LINES", 20)
    monkeypatch.setattr("chaintag.data.read.inputs._LOOKAHEAD_TOKENS", 20)
    assert any(isinstance(item, UnreadPart) for item in inputs_or_parts(file))
    assert both_ways(RELEASE_MODELS / model, file).out == Path(f"whole-{file}").read_text()


def test_a_long_document_is_cut_where_the_tagger_cuts_it(both_ways, monkeypatch):
    monkeypatch.setattr("chaintag.runtime.batching._PASSAGE_TOKENS", 50)
    columns = Path(DEV).read_text().replace("\t", " ")
    Path("one.conll").write_text("-DOCSTART- O\n\n" + columns)
    out = both_ways(RELEASE_MODELS / "documents", "one.conll", "--to", "jsonl").out
    records = chaintag.load(RELEASE_MODELS / "documents").tag(chaintag.read("one.conll"))
    assert [json.loads(line)["confidences"] for line in out.splitlines()] == [
        record.as_json()["confidences"] for record in records
    ]


@pytest.mark.parametrize("to", ["jsonl", "redacted"])
def test_a_workers_unreadable_file_is_named_and_the_others_are_written(both_ways, to):
    Path("letters/07.txt").write_bytes(b"caf\xe9 au lait")
    assert "07.txt" in both_ways(STORED, "letters", "--to", to, status=1).err


@pytest.mark.parametrize("good", [3, 90])
def test_all_before_a_bad_line_is_written_however_many_workers_there_are(both_ways, good):
    line = json.dumps({"text": "Ada left Lisbon. " * 12}) + "\n"
    Path("cut.jsonl").write_text(line * good + '{"te\n' + line)
    result = both_ways(STORED, "lines.txt", "cut.jsonl", status=1)
    assert result.out.count("cut.jsonl") == good and f"cut.jsonl:{good + 1}: " in result.err


def test_workers_that_are_started_afresh_do_the_same(both_ways, monkeypatch):
    monkeypatch.setattr(scheduling, "_START_METHOD", "spawn")
    assert both_ways(STORED, "letters").out


class Job(NamedTuple):
    number: int
    is_large: bool = False


def where(job, threads):
    if job.number < 0:
        os.kill(os.getpid(), signal.SIGTERM)
    return job.number, os.getpid(), threads


def test_a_large_share_runs_here_with_all_the_threads_and_in_its_turn():
    jobs = [Job(number, is_large=number == 3) for number in range(9)]
    done = list(scheduling.in_processes(where, jobs, processes=2, threads=5))
    assert [number for number, _, _ in done] == list(range(9))
    assert [(n, threads) for n, pid, threads in done if pid == os.getpid()] == [(3, 5)]


def test_a_killed_worker_is_an_error_and_no_hang():
    with pytest.raises(ChaintagError, match="worker process was killed"):
        list(scheduling.in_processes(where, map(Job, [0, 1, -1, 2]), processes=2, threads=2))


@pytest.mark.parametrize("fault", [KeyboardInterrupt, BlockingIOError])
def test_a_fault_while_the_workers_start_leaves_none_to_wait_for(monkeypatch, fault):
    start, started = BaseProcess.start, []

    def start_with_fault(process):
        if started and fault is BlockingIOError:
            raise fault
        start(process)
        started.append(process)
        if fault is KeyboardInterrupt:
            signal.raise_signal(signal.SIGINT)

    monkeypatch.setattr(BaseProcess, "start", start_with_fault)
    usual = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(fault):
            list(scheduling.in_processes(where, map(Job, range(9)), processes=2, threads=2))
        assert not any(process.is_alive() for process in started)
    finally:
        signal.signal(signal.SIGINT, usual)
        for process in started:
            process.kill()


@pytest.mark.parametrize("allowed", [0, 1])
def test_a_thread_that_cannot_start_is_an_error_and_no_endless_wait(monkeypatch, allowed):
    start, started, parent = threading.Thread.start, [], os.getpid()

    def start_few(thread):
        if os.getpid() == parent and len(started) == allowed:
            raise RuntimeError("can't start new thread")
        started.append(thread)
        start(thread)

    monkeypatch.setattr(threading.Thread, "start", start_few)
    with pytest.raises(ChaintagError, match="memory runs out"):
        list(scheduling.in_processes(where, map(Job, range(9)), processes=2, threads=2))
    assert not multiprocessing.active_children()


@pytest.mark.skipif(sys.platform != "linux", reason="it reads /proc")
def test_no_worker_outlives_a_command_that_is_killed():
    command = [sys.executable, "-m", "chaintag", "tag", STORED, "--unit", "line", "--threads", "2"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL) as process:
        children = Path(f"/proc/{process.pid}/task/{process.pid}/children")
        for _ in range(500):
            process.stdin.write(b"Ada Lovelace left London for Lisbon.\n" * 500)
            if len(workers := children.read_text().split()) == 2:
                break
        process.kill()

    def is_running(pid):
        with suppress(OSError):
            return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"

    for _ in range(600):
        if not any(map(is_running, workers)):
            break
        time.sleep(0.1)
    assert len(workers) == 2 and not any(map(is_running, workers))
