import re
import subprocess
import sys

import pytest

from chaintag.cli.main import main
from chaintag.data.read import formats
from chaintag.data.read.reading import read
from chaintag.data.read.registry import FORMATS, Format, load
from tests.manual import blocks
from tests.paths import ROOT


@pytest.mark.parametrize("name", FORMATS)
def test_every_function_that_an_entry_names_exists(name):
    entry = FORMATS[name]
    others = entry.describe, entry.write, entry.write_tagged, entry.recognise
    assert all(callable(load(function)) for function in (entry.parse, *filter(None, others)))


def test_no_suffix_stands_for_two_formats():
    suffixes = [suffix for entry in FORMATS.values() for suffix in entry.suffixes]
    assert len(suffixes) == len(set(suffixes))


def test_the_manual_lists_every_format_and_whether_it_is_written():
    page = (ROOT / "docs/formats.md").read_text("utf-8")
    for name, entry in FORMATS.items():
        row, *_ = re.findall(rf"^\| [^|]*`{name}`.*", page, re.MULTILINE)
        assert row.endswith("| no |") == (entry.write is None)


def test_listing_the_formats_does_not_load_numpy():
    program = "import sys, chaintag.cli.commands.convert; print('numpy' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "False\n"


def test_the_manuals_one_file_and_one_line_add_a_format(tmp_path, monkeypatch, save):
    page = "docs/contributing.md"
    (module,) = [block for block in blocks(page, "python") if "def parse(source" in block]
    (line,) = re.findall(r'^    "arrows": .*', (ROOT / page).read_text("utf-8"), re.MULTILINE)
    save(module, "arrows.py")
    monkeypatch.setattr(formats, "__path__", [*formats.__path__, str(tmp_path)])
    monkeypatch.setitem(FORMATS, "arrows", eval(f"{{{line}}}", {"Format": Format})["arrows"])

    written = tmp_path / "out.arrows"
    assert main(["convert", str(save("Ada B-PER\nwrote O\n")), str(written)]) == 0
    assert written.read_text() == "Ada wrote => B-PER O\n"
    assert read(save(written.read_text(), "unnamed"))[0].tags == ("B-PER", "O")
    assert main(["convert", str(written), "-", "--format", "arrows", "--to", "arrows"]) == 0
