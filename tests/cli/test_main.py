"""The commands that train and run a model, as a user runs them."""

import json
import shutil
import signal
import subprocess
import sys
import threading

import pytest

from chaintag.cli.main import main
from tests.commands import base_install, output
from tests.paths import DEV, TRAIN

TEXT = "Siemens opened an office in Lisbon."


def test_help_tag_evaluate_and_inspect_need_no_pytorch(model):
    assert "evaluate" in base_install("--help").stdout
    lines = base_install("tag", model, input=f"{TEXT}\n\n{TEXT}\n").stdout.splitlines()
    records = list(map(json.loads, lines))
    assert [record["text"] for record in records] == [TEXT, "", TEXT]
    assert records[0]["entities"][-1] | {"confidence": 1} == {
        **{"type": "LOC", "text": "Lisbon", "start": 5, "end": 6},
        **{"confidence": 1, "start_char": 28, "end_char": 34},
    }
    scores = json.loads(base_install("evaluate", model, DEV, "--json").stdout)
    summary = json.loads(base_install("inspect", model, "--json").stdout)
    assert scores["f1"] == pytest.approx(summary["dev_score"], abs=0.01)


def test_the_default_training_fine_tuning_and_distillation_need_no_pytorch(model, tmp_path):
    commands = [["train", DEV], ["train", DEV, "--from", model], ["distill", model, DEV]]
    commands += [["train", DEV, "--set", "unknown_o=true", "--set", "entity_ratio=0.5"]]
    for number, command in enumerate(commands):
        result = base_install(*command, "--epochs", "1", "--out", tmp_path / str(number))
        assert result.returncode == 0, result.stderr


def test_a_training_that_needs_pytorch_says_what_to_install(tmp_path):
    result = base_install("train", TRAIN, "--out", tmp_path / "model", "--set", "head=pair-crf")
    assert (
        result.returncode == 1 and "[train]" in result.stderr and "Traceback" not in result.stderr
    )


def test_a_killed_training_resumes(tmp_path, capsys):
    arguments = [
        "train",
        TRAIN,
        "--out",
        str(tmp_path),
        "--epochs",
        "12",
        "--threads",
        "1",
        "--set",
        "hidden_size=16",
    ]
    with subprocess.Popen(
        [sys.executable, "-m", "chaintag", *arguments], stderr=subprocess.PIPE, text=True
    ) as child:
        next(line for line in child.stderr if line.startswith("epoch  2/12"))
        child.send_signal(signal.SIGKILL)
    assert main([*arguments, "--resume"]) == 0
    printed = capsys.readouterr()
    assert (
        printed.out == ""
        and "resuming after epoch" in printed.err
        and "epoch  2/12" not in printed.err
    )
    assert (
        json.loads(output(capsys, "inspect", tmp_path, "--json"))["settings"]["hidden_size"] == 16
    )


def test_tagging_a_labelled_file_gives_one_that_scores_as_evaluate_does(model, tmp_path, capsys):
    assert (
        output(capsys, "tag", model, DEV, "-o", tmp_path / "tagged.conll", "--decode", "f1") == ""
    )
    scored = output(capsys, "score", tmp_path / "tagged.conll", "--json")
    evaluated = output(capsys, "evaluate", model, DEV, "--json", "--decode", "f1")
    assert json.loads(evaluated).items() <= json.loads(scored).items()


def test_other_fields_of_a_json_record_pass_through(model, tmp_path, capsys):
    (tmp_path / "in.jsonl").write_text(json.dumps({"id": 7, "text": TEXT}) + "\n")
    record = json.loads(output(capsys, "tag", model, tmp_path / "in.jsonl", "--nbest", "2"))
    assert record["id"] == 7 and record["nbest"][0]["tags"] == record["tags"]


def test_a_fault_late_in_the_input_leaves_the_old_output_whole(model, tmp_path, capsys):
    (tmp_path / "in.jsonl").write_text('{"text": "Fine."}\n' * 9000 + "{broken\n")
    (tmp_path / "out").write_text("old")
    assert main(["tag", str(model), str(tmp_path / "in.jsonl"), "-o", str(tmp_path / "out")]) == 1
    assert "in.jsonl:9001" in capsys.readouterr().err
    assert (tmp_path / "out").read_text() == "old" and len(list(tmp_path.iterdir())) == 2


def test_a_closed_pipe_ends_quietly(model, tmp_path):
    (tmp_path / "in.txt").write_text(f"{TEXT}\n" * 20_000)
    command = [sys.executable, "-m", "chaintag", "tag", model, tmp_path / "in.txt"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as child:
        child.stdout.readline()
        child.stdout.close()
        assert child.stderr.read() == b"" and child.wait() == 0


def test_evaluating_on_the_wrong_column_is_refused(model, tmp_path, capsys):
    (tmp_path / "pos.conll").write_text("dogs NOUN\nbark VERB\n")
    assert main(["evaluate", str(model), str(tmp_path / "pos.conll")]) == 1
    assert "--column" in capsys.readouterr().err


@pytest.mark.parametrize(
    "line",
    [
        "",
        "train a",
        "train a --out m --set head",
        "train a --out m --epochs 0",
        "tag m f --text t",
        "tag m --nbest 2 --to conll",
    ],
)
def test_bad_usage_exits_with_2(line):
    with pytest.raises(SystemExit, match="2"):
        main(line.split())


def test_files_may_follow_options_and_the_outputs_name_picks_its_format(model, tmp_path, capsys):
    output(capsys, "tag", model, "-o", tmp_path / "out.jsonl", DEV)
    assert len(list(map(json.loads, (tmp_path / "out.jsonl").read_text().splitlines()))) == 60


def test_line_buffered_answers_while_the_pipe_is_open(model):
    command = [sys.executable, "-m", "chaintag", "tag", model, "--line-buffered"]
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
    ) as child:
        watchdog = threading.Timer(60, child.kill)
        watchdog.start()
        for text in TEXT, "Another.":
            print(text, file=child.stdin, flush=True)
            assert json.loads(child.stdout.readline())["text"] == text
        watchdog.cancel()


def test_a_model_of_xpos_tags_writes_them_to_that_column(tmp_path, capsys):
    row = "{}\t{}\t_\t{}\t{}\t_\t_\t_\t_\t_\n".format
    text = (row(1, "dogs", "NOUN", "NNS") + row(2, "bark", "VERB", "VBP") + "\n") * 20
    (tmp_path / "a.conllu").write_text(text)
    output(
        capsys,
        "train",
        tmp_path / "a.conllu",
        "--out",
        tmp_path / "m",
        "--column",
        "xpos",
        "--epochs",
        9,
        "--threads",
        1,
    )
    assert output(capsys, "tag", tmp_path / "m", tmp_path / "a.conllu") == text


@pytest.mark.skipif(not shutil.which("bash"), reason="needs bash")
@pytest.mark.parametrize(
    ("words", "expected"),
    [
        ("di", "distill"),
        ("tag --deco", "--decode"),
        ("tag --decode ma", "marginal"),
        ("tag mo", "model"),
        ("train --recipe tr", "transformer"),
    ],
)
def test_bash_completes_commands_flags_choices_and_files(capsys, tmp_path, words, expected):
    (tmp_path / "model").mkdir()
    script = output(capsys, "completion", "bash")
    script += f"COMP_WORDS=(chaintag {words}); COMP_CWORD={len(words.split())}\n"
    script += '_shtab_chaintag; echo "${COMPREPLY[@]}"'
    result = subprocess.run(["bash"], input=script, cwd=tmp_path, capture_output=True, text=True)
    assert result.stdout.split() == [expected]


def test_select_and_distill_read_the_folders_and_documents_that_tag_reads(model, tmp_path, capsys):
    (folder := tmp_path / "in").mkdir()
    (folder / "a.html").write_text(f"<html><body><p><b>{TEXT}</b></p></body></html>")
    (folder / "b.csv").write_text("note\nNobody in Oslo has heard from her since May.\n")
    (folder / "c.docx").write_bytes(b"PK\x03\x04 damaged")
    picked = tmp_path / "picked.jsonl"
    assert main(["select", str(model), str(folder), "-n", "2", "-o", str(picked)]) == 0
    assert "left out: " in capsys.readouterr().err
    texts = {json.loads(line)["text"] for line in picked.read_text().splitlines()}
    assert texts == {TEXT, "Nobody in Oslo has heard from her since May."}
    student = ["--train", str(DEV), "--epochs", "1", "--threads", "1", "--out", str(tmp_path / "m")]
    assert main(["distill", str(model), str(folder), *student]) == 0
