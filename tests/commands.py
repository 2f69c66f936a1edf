"""Runs the command line from a test."""

import subprocess
import sys

from chaintag.cli.main import main

# The base install: importing any of these fails.
WITHOUT_TORCH = (
    "import sys; sys.modules.update(torch=None, scipy=None, sklearn=None, pyarrow=None);"
    "from chaintag.cli.main import main; sys.exit(main())"
)


def base_install(*arguments, **options):
    """In a new process, which has only the packages of the base install."""
    command = [sys.executable, "-c", WITHOUT_TORCH, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, **options)


def output(capsys, *arguments):
    """The standard output of a command that must succeed."""
    assert main(list(map(str, arguments))) == 0
    return capsys.readouterr().out
