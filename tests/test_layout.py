"""Rules of the project's layout that no linter knows."""

import re
from collections import Counter

from tests.paths import ROOT


def test_no_test_module_imports_another():
    imports = re.compile(r"^\s*(from|import) tests\S*\.(test_\w+|conftest)\b", re.MULTILINE)
    files = (ROOT / "tests").rglob("*.py")
    assert [path for path in files if imports.search(path.read_text(encoding="utf-8"))] == []


def test_only_the_names_of_other_libraries_classes_are_defined_twice():
    texts = (path.read_text(encoding="utf-8") for path in (ROOT / "src").rglob("*.py"))
    counts = Counter(name for text in texts for name in re.findall(r"(?m)^class (\w+)", text))
    assert {name for name, count in counts.items() if count > 1} == {"CRF", "Tagger"}
