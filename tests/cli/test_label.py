"""`chaintag label`, against a server on this machine."""

import json
import signal
import subprocess
import sys
import time
from pathlib import Path
from threading import Event

import pytest

import chaintag
from chaintag.cli.main import main
from tests.chat_server import DRUGS, chat_server, completion, entities, error

FRAMES = ("Take {} daily.", "😀 She stopped {} in May.", "Was {} given?", "No {}, he said.")
TEXTS = [frame.format(name) for frame in FRAMES for name in (*DRUGS, "water")]
OUT = Path("labels.jsonl")


@pytest.fixture(autouse=True)
def server(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("notes.txt").write_text("\n".join(TEXTS), encoding="utf-8")
    with chat_server() as server:
        yield server


def command(server, *more, text="notes.txt", kind="DRUG=a medicine"):
    asked = ["--type", kind, "--llm", "small", "--url", server.url]
    return ["label", text, *asked, "-o", str(OUT), *more]


def records():
    return [json.loads(line) for line in OUT.read_text(encoding="utf-8").splitlines()]


def asked(server):
    return sorted(request.text for request in server.requests)


def test_train_and_audit_read_the_labels_and_no_unlabelled_sentence(server, capsys):
    faults = [error(400), completion(entities(), "length"), completion(entities("heparin"))]
    server.reply = lambda request: dict(zip(TEXTS, faults, strict=False)).get(request.text)
    assert main(command(server)) == 0
    said = capsys.readouterr().err
    assert "13 sentences, model-labelled by small: 9 DRUG" in said
    assert said.count("1 left unlabelled") == 3
    assert '1 dropped as not in the text or of no type, as "heparin"' in said
    with pytest.warns(chaintag.ChaintagWarning, match="skipped"):
        found = {s.text: [e.text for e in s.entities] for s in chaintag.read(OUT)}
    assert found == {text: [drug for drug in DRUGS if drug in text] for text in TEXTS[3:]}
    briefly = [str(OUT), "--epochs", "1", "--threads", "1", "--recipe", "features"]
    assert main(["train", *briefly, "--out", "model"]) == main(["audit", *briefly]) == 0


def test_documents_are_read_as_tag_reads_them_and_only_the_chosen_fields_are_sent(server, capsys):
    Path("in").mkdir()
    Path("in/a.html").write_text("<html><body><p>Take <b>aspirin</b>.</p></body></html>")
    Path("in/b.docx").write_bytes(b"PK\x03\x04 damaged")
    Path("c.csv").write_text("patient,note\nIda Roth,Stop lithium.\n")
    assert main(command(server, text="in")) == 0
    assert "left out: " in capsys.readouterr().err
    assert main(command(server, "--fields", "note", text="c.csv")) == 0
    assert asked(server) == ["Stop lithium.", "Take aspirin."]


def test_a_json_output_has_label_studios_predictions_and_costs_nothing_more(server):
    server.reply = lambda request: request.text == TEXTS[0] and completion("No.")
    assert main(command(server)) == main(command(server, "-o", "labels.json")) == 0
    assert asked(server) == sorted(TEXTS)
    tasks = {task["data"]["text"]: task for task in json.loads(Path("labels.json").read_bytes())}
    assert sorted(tasks) == sorted(TEXTS[1:])
    value = {"start": 14, "end": 21, "text": "aspirin", "labels": ["DRUG"]}
    result = {"from_name": "label", "to_name": "text", "type": "labels", "value": value}
    assert tasks[TEXTS[4]] == {
        "data": {"text": TEXTS[4], "source": "notes.txt:5"},
        "predictions": [{"model_version": "small", "result": [result]}],
    }


def test_a_stopped_run_goes_on_and_pays_for_nothing_twice(server):
    faults = {2: completion("", "length"), 3: error(400), 6: error(429, code="insufficient_quota")}
    server.reply = lambda _: faults.get(len(server.requests))
    assert main(command(server, "--parallel", "1")) == 1
    assert len(records()) == 5
    unpaid = [server.requests[2].text, server.requests[5].text]
    with OUT.open("ab") as file:
        file.write('{"text": "😀'.encode()[:-1])
    assert main(command(server, "-n", "8")) == 0
    assert len(records()) == 8
    assert main(command(server)) == main(command(server)) == 0
    assert asked(server) == sorted(TEXTS + unpaid)
    assert sorted(record["text"] for record in records()) == sorted(TEXTS)
    assert [record["spans"] for record in records()].count(None) == 1


@pytest.mark.skipif(sys.platform == "win32", reason="needs a signal")
def test_an_interrupted_run_keeps_the_answer_that_is_under_way(server):
    def reply(_):
        if len(server.requests) == 3:
            written.extend(records())
            process.send_signal(signal.SIGINT)
            time.sleep(1)

    server.reply, written = reply, []
    arguments = [sys.executable, "-m", "chaintag", *command(server, "--parallel", "1")]
    with subprocess.Popen(arguments, stderr=subprocess.PIPE, text=True) as process:
        assert process.communicate()[1].endswith("interrupted\n")
    assert (process.returncode, len(written), len(records())) == (130, 2, 3)


def test_a_second_run_on_one_output_is_refused_and_nothing_is_paid_for_twice(server):
    def reply(_):
        if len(server.requests) == 3:
            arguments = [sys.executable, "-m", "chaintag", *command(server, "-o", "labels.json")]
            second.append(subprocess.run(arguments, capture_output=True, text=True, check=False))

    server.reply, second = reply, []
    assert main(command(server, "--parallel", "1")) == 0
    assert "another run is writing to labels.jsonl" in second[0].stderr
    assert asked(server) == sorted(record["text"] for record in records()) == sorted(TEXTS)
    assert sorted(path.name for path in Path().iterdir()) == ["labels.jsonl", "notes.txt"]


def test_requests_go_out_side_by_side(server):
    def reply(request):
        if server.requests[1:2] == [request]:
            return not overlap.wait(20) and error(401)
        return len(server.requests) > 2 and overlap.set()

    server.reply, overlap = reply, Event()
    assert main(command(server)) == 0


def test_another_question_is_refused_and_the_answers_stay(server, capsys):
    assert main(command(server, "-n", "2")) == 0
    before = OUT.read_bytes()
    for changed in (
        command(server, kind="DRUG=a poison"),
        command(server, "--type", "DOSE=an amount"),
        command(server, "--llm", "large"),
    ):
        assert main(changed) == 1
        assert "labels.jsonl:1: this answers another question" in capsys.readouterr().err
    assert (OUT.read_bytes(), len(server.requests)) == (before, 2)


def test_a_model_that_never_answers_the_question_is_not_asked_to_the_end(server, capsys):
    server.reply = lambda request: request.body["model"] == "small" and completion("Hello!")
    assert main(command(server, "--parallel", "1")) == 1
    assert "10 sentences in a row" in capsys.readouterr().err
    assert len(server.requests) == 10
    assert main(command(server, "--llm", "large")) == 0
    assert [record["spans"] is None for record in records()] == [False] * len(TEXTS)


def test_a_wrong_key_costs_one_request_and_leaves_no_file(server):
    server.reply = lambda _: error(401)
    assert (main(command(server)), len(server.requests), OUT.exists()) == (1, 1, False)


@pytest.mark.parametrize("content", ['{"text": "Mine.", "spans": []}', "Mine.", '{"text": \n'])
def test_another_file_is_neither_added_to_nor_replaced(server, content):
    OUT.write_text(content)
    assert main(command(server)) == main(command(server, "-o", "labels.json")) == 1
    assert (OUT.read_text(), server.requests) == (content, [])


def test_an_export_of_label_studio_is_not_replaced(server):
    Path("labels.json").write_text(export := '[{"data": {"text": "Mine."}, "annotations": []}]')
    assert main(command(server, "-o", "labels.json")) == 1
    assert (Path("labels.json").read_text(), server.requests) == (export, [])


@pytest.mark.parametrize(
    "output", ["-", "a.jsonl.gz", "a.csv", "in/a.jsonl", "in", "none/a.jsonl", "in/notes.txt"]
)
def test_an_output_that_could_not_be_resumed_is_refused_before_any_request(server, output):
    Path("in").mkdir()
    Path("notes.txt").rename("in/notes.txt")
    assert (main(command(server, "-o", output, text="in")), server.requests) == (1, [])


@pytest.mark.skipif(sys.platform == "win32", reason="needs permissions")
def test_the_labels_are_as_private_as_the_text(server):
    assert main(command(server, "-n", "1")) == 0
    Path("notes.txt").chmod(0o600)
    assert main(command(server, "-n", "2", "-o", "labels.json")) == 0
    assert [path.stat().st_mode & 0o077 for path in Path().glob("labels.*")] == [0, 0]


@pytest.mark.parametrize("kind", ["DRUG", "DRUG=", "=a medicine", "MY DRUG=x", "O=x", "drug=x"])
def test_a_type_needs_a_name_of_its_own_and_a_description(server, kind):
    with pytest.raises(SystemExit, match="2"):
        main(command(server, "--type", kind))
