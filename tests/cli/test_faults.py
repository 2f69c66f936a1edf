"""Absurd flags, exhausted resources and unsafe text give a message and never a traceback."""

import json

import pytest

from chaintag.cli.main import main
from tests.paths import DEV

ABSURD = ["nan", "inf", "1e999", "-" + "9" * 400, "9" * 400, "9" * 5000, "²"]
UNSAFE = "X\x1b[2J\u202e"


def status(*arguments):
    try:
        return main(list(map(str, arguments)))
    except SystemExit as stop:
        return stop.code


@pytest.fixture(scope="module")
def tiny(tmp_path_factory):
    folder = tmp_path_factory.mktemp("faults") / "model"
    assert status("train", DEV, "--out", folder, "--recipe", "features", "--threads", 1) == 0
    return folder


@pytest.mark.parametrize(
    ("command", "flags"),
    [
        ("tag MODEL DEV --decode f1", "--nbest --threads --beam-width --threshold --theta"),
        ("tag MODEL DEV", "--column --token-column"),
        ("evaluate MODEL DEV --decode f1", "--threads --beam-width --threshold --theta --column"),
        ("select MODEL DEV -n 1", "-n --threads"),
        ("score DEV DEV", "--samples --predicted-column"),
        ("serve absent", "--port --threads"),
        ("train DEV --out OUT --recipe features", "--epochs --seed --threads"),
        ("audit DEV --recipe features", "--epochs --seed --threads"),
        ("distill MODEL DEV --out OUT", "--epochs --seed --threads"),
    ],
)
def test_an_absurd_number_in_a_flag_is_refused(tiny, tmp_path, capsys, command, flags):
    paths = {"MODEL": tiny, "DEV": DEV, "OUT": tmp_path / "out"}
    arguments = [paths.get(word, word) for word in command.split()]
    for flag in flags.split():
        for value in ABSURD:
            assert status(*arguments, f"{flag}={value}") in (1, 2), (flag, value[:9])
            assert "error: " in capsys.readouterr().err


def test_more_threads_than_a_machine_has_are_refused_with_the_limit(tiny, capsys):
    assert status("tag", tiny, DEV, "--threads", 10**10) == 2
    assert "from 1 to 1,024" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("value", "cause"),
    [
        ("[" * 5000, "nested too deeply"),
        ("{a=" * 5000, "nested too deeply"),
        ("9" * 5000, "digits"),
        ("0x" + "f" * 5000, "digits"),
    ],
    ids=["lists", "tables", "digits", "hexadecimal"],
)
def test_a_setting_that_cannot_be_parsed_is_bad_usage(capsys, value, cause):
    assert status("train", DEV, "--out", "absent", "--set", f"c1={value}") == 2
    assert cause in capsys.readouterr().err


@pytest.mark.parametrize(("fault", "cause"), [(MemoryError, "memory"), (RecursionError, "nested")])
def test_running_out_of_memory_or_stack_is_an_error(monkeypatch, capsys, fault, cause):
    def fail(args):
        raise fault

    monkeypatch.setattr("chaintag.cli.commands.inspect.run", fail)
    assert status("inspect", DEV) == 1
    assert cause in capsys.readouterr().err


def test_no_message_holds_a_command_for_the_terminal(tiny, tmp_path, capsys):
    (tmp_path / "a.conll").write_text(f"a\tB-{UNSAFE}\nb\tO\n")
    for arguments in (
        ["evaluate", tiny, tmp_path / "a.conll"],
        ["tag", tiny, DEV, "-o", tmp_path / UNSAFE / "out"],
        ["inspect", DEV, UNSAFE],
    ):
        assert status(*arguments) != 0
        printed = capsys.readouterr().err
        assert "X\\u001b[2J\\u202e" in printed and not {*"\x1b\u202e"} & {*printed}


def test_a_line_break_in_a_type_splits_no_row_or_warning(tmp_path, capsys):
    records = [{"tokens": ["a", "b"], "tags": [f"{p}-X\nrest", "O"]} for p in "BBBI"]
    (path := tmp_path / "a.jsonl").write_text("".join(json.dumps(r) + "\n" for r in records))
    for arguments in (
        ["inspect", path],
        ["score", path, path],
        ["convert", path, tmp_path / "b.jsonl"],
    ):
        assert status(*arguments) == 0
        printed = "".join(capsys.readouterr())
        assert "X\\nrest" in printed and "X\nrest" not in printed


def test_audit_gives_each_suspect_one_row_whatever_its_tokens_hold(tmp_path, capsys):
    tokens = ["in", "Lisbon", f"a\nb\tc\rd\u2028{UNSAFE}"]
    records = [{"tokens": [*tokens, str(n)], "tags": ["O", "B-LOC", "O", "O"]} for n in range(30)]
    records[0]["tags"][1] = "O"
    (tmp_path / "a.jsonl").write_text("".join(json.dumps(record) + "\n" for record in records))
    assert status("audit", tmp_path / "a.jsonl", "--recipe", "features", "--threads", 1) == 0
    rows = [line.split("\t") for line in capsys.readouterr().out.splitlines()]
    assert [len(row) for row in rows] == [6, 6]
    assert rows[1][-1] == r"in [Lisbon] a\nb\tc\u000dd\u2028X\u001b[2J\u202e 0"


def test_numbers_that_json_lacks_pass_through_as_null(tiny, tmp_path, capsys):
    (tmp_path / "a.jsonl").write_text('{"id": NaN, "meta": [1e999, -Infinity, 1.5], "text": "a"}\n')
    assert status("tag", tiny, tmp_path / "a.jsonl") == 0
    record = json.loads(capsys.readouterr().out)
    assert (record["id"], record["meta"]) == (None, [None, None, 1.5])
