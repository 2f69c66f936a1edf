"""Rules of the project's layout that no linter knows."""

import re

from tests.paths import ROOT


def test_no_test_module_imports_another():
    imports = re.compile(r"^\s*(from|import) tests\S*\.(test_\w+|conftest)\b", re.MULTILINE)
    files = (ROOT / "tests").rglob("*.py")
    assert [path for path in files if imports.search(path.read_text(encoding="utf-8"))] == []
