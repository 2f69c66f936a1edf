"""Checks an installed package from outside the checkout: `python tests/installed.py`.

It trains and tags with the base install alone.
"""

import ast
import json
import subprocess
import sysconfig
import tempfile
from importlib.resources import files
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent


def chaintag(*arguments):
    command = [Path(sysconfig.get_path("scripts")) / "chaintag", *arguments]
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def main():
    package, text = files("chaintag"), "Bayer opened an office in Lisbon."
    assert not Path(str(package)).is_relative_to(ROOT)
    assert (package / "py.typed").is_file()
    stub = ast.parse((package / "kernels/_baseline.pyi").read_text())
    assert "Chain32" in [node.name for node in stub.body if isinstance(node, ast.ClassDef)]
    assert (package / "integrations/server/static/page.html").is_file()
    with tempfile.TemporaryDirectory() as folder:
        model, report = Path(folder) / "model", Path(folder) / "report.html"
        chaintag("train", ROOT / "examples/train.conll", "--recipe", "features", "--out", model)
        assert json.loads(chaintag("tag", model, "--text", text))["tags"][5] == "B-LOC"
        chaintag("evaluate", model, ROOT / "examples/dev.conll", "--report", report)
    assert json.loads(chaintag("tag", ROOT / "tests/bundle/format-1", "--text", text))["tags"]
    print("the installed package trains and tags")


if __name__ == "__main__":
    main()
