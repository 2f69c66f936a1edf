"""What a command imports, which is most of the time that it takes to start."""

import subprocess
import sys

from tests.paths import DEV, STORED

PROGRAM = (
    "import sys; from chaintag.cli.main import main;"
    "status = main(); print(*sys.modules, file=sys.stderr); sys.exit(status)"
)
UNNEEDED = (
    *("chaintag.data.read.sniff", "chaintag.data.read.description", "chaintag.data.read.reading"),
    *("chaintag.cli.commands.train", "chaintag.scoring", "chaintag.evaluation.report", "torch"),
)


def test_tagging_a_text_imports_no_parser_and_no_other_command():
    command = [sys.executable, "-c", PROGRAM, "tag", STORED, "--text", "Bayer left Lisbon."]
    modules = subprocess.run(command, capture_output=True, text=True, check=True).stderr.split()
    assert "chaintag.runtime.tagger" in modules
    assert [name for name in modules if name.startswith(UNNEEDED)] == []


def test_evaluating_imports_the_report_only_to_write_one(model):
    command = [sys.executable, "-c", PROGRAM, "evaluate", model, DEV]
    modules = subprocess.run(command, capture_output=True, text=True, check=True).stderr.split()
    assert "chaintag.evaluation" in modules and "chaintag.evaluation.report" not in modules
