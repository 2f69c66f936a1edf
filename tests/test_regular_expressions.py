"""Every regular expression of the package takes linear time, in the way that it is used."""

import ast
import re
from importlib import import_module
from pathlib import Path

import pytest
import regex

import chaintag
from chaintag.data.read.registry import FORMATS
from tests.backtracking import superlinear_input

PACKAGE = Path(chaintag.__file__).parent
SOURCES = {path: path.read_text(encoding="utf-8") for path in sorted(PACKAGE.rglob("*.py"))}
METHODS = ("match", "fullmatch", "search", "sub", "subn", "split", "findall", "finditer")
USERS_OWN = {
    ("chaintag.runtime.patterns.expressions", "expression"),
    ("chaintag.crfsuite.explanation", "feature_re or ''"),
}


def pattern_calls():
    """Each call of `re` or `regex` that is given a pattern, with the methods that run it."""
    for path, source in SOURCES.items():
        if not re.search(r"^ *import (re|regex)$", source, re.MULTILINE):
            continue
        module = ".".join(path.relative_to(PACKAGE.parent).with_suffix("").parts)
        nodes = list(ast.walk(ast.parse(source)))
        names = {n.value: ast.unparse(n.targets[0]) for n in nodes if isinstance(n, ast.Assign)}
        loops = {
            inner: outer.generators
            for outer in nodes
            if isinstance(outer, ast.ListComp | ast.DictComp) and outer in names
            for inner in ast.walk(outer)
            if names[outer].isupper()
        }
        for node in nodes:
            called = ast.unparse(node.func) if isinstance(node, ast.Call) else ""
            library, _, method = called.partition(".")
            if library not in ("re", "regex") or method not in ("compile", *METHODS):
                continue
            if ast.unparse(node.args[0]).endswith(".signature"):
                continue  # These come from the table of formats, and have a test below.
            if (module, ast.unparse(node.args[0])) in USERS_OWN:
                continue
            name, methods = names.get(node, str(node.lineno)), {method}
            if method == "compile":
                users = source if name[0] == "_" else "".join(SOURCES.values())
                methods = {m for m in METHODS if re.search(rf"\b{name}\.{m}\b", users)}
            else:
                node = ast.parse(f"{library}.compile({ast.unparse(node.args[0])})").body[0].value
            node = ast.ListComp(node, loops[node]) if node in loops else ast.List([node])
            yield pytest.param(module, node, methods or {"search"}, id=f"{module}:{name}")


@pytest.mark.parametrize(("module", "call", "methods"), list(pattern_calls()))
def test_no_pattern_does_more_than_linear_work(module, call, methods):
    for pattern in eval(ast.unparse(call), vars(import_module(module))):
        for method in methods:
            assert superlinear_input(pattern, method) is None


@pytest.mark.parametrize("name", [name for name, entry in FORMATS.items() if entry.signature])
def test_no_signature_of_a_format_does_more_than_linear_work(name):
    assert superlinear_input(re.compile(FORMATS[name].signature), "match") is None


@pytest.mark.parametrize(
    ("pattern", "method", "is_linear"),
    [
        (r"\w++|(?:!{2,}+|-{2,}+|={2,}+|_{2,}+|~{2,}+|<{2,}+)(?!\p{M})|\X", "findall", False),
        (r"\d+\.?\d*", "fullmatch", False),
        (r"(a+)+b", "match", False),
        (r"\s+$", "search", False),
        (r"\s+$", "match", True),
        (r"\d+(\.\d*)?", "fullmatch", True),
        (r"\w{1,60}@", "search", True),
    ],
)
def test_the_count_of_steps_tells_slow_patterns_from_linear_ones(pattern, method, is_linear):
    assert (superlinear_input(regex.compile(pattern), method) is None) == is_linear
