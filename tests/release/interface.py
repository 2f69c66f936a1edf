"""The public interface as JSON: names, arguments, flags, settings and routes."""

import dataclasses
import inspect
import re
from importlib import import_module

import chaintag
from chaintag.cli.main import parse
from chaintag.integrations.server.app import make_app
from tests.paths import ROOT

# Modules whose `__all__` is public, and modules whose functions all are.
PACKAGES = (
    "chaintag",
    "chaintag.crf",
    "chaintag.crfsuite",
    "chaintag.sklearn",
    "chaintag.integrations.spacy",
    "chaintag.integrations.spark",
    "chaintag.integrations.transformers",
)
FUNCTION_MODULES = ("chaintag.crf.objectives", "chaintag.sklearn.metrics")
# Users get these from functions, and never construct them.
MADE_BY_CHAINTAG = ("chaintag.Tagger", "chaintag.Tagged", "chaintag.Scores")


def look_up(dotted_name):
    """A module's member, or a class's, by its full name."""
    module, _, path = dotted_name.partition(":")
    found = import_module(module)
    for name in path.split("."):
        found = getattr(found, name)
    return found


def parameters(function):
    """Each parameter's name, kind and whether it is optional. None for what is not a function."""
    if not (inspect.isroutine(function) or inspect.isclass(function)):
        return None
    if inspect.isclass(function) and inspect.isfunction(function.__init__):
        return parameters(function.__init__)[1:]
    try:
        found = inspect.signature(function).parameters.values()
    except ValueError:  # an exception class, which is built in
        return None
    return [[p.name, p.kind.name, p.default is not p.empty] for p in found]


def python_names():
    """Each public name, with its parameters."""
    names = {}
    for module in PACKAGES:
        for name in import_module(module).__all__:
            value = look_up(f"{module}:{name}")
            is_constructed = f"{module}.{name}" not in MADE_BY_CHAINTAG
            names[f"{module}:{name}"] = parameters(value) if is_constructed else None
            for member in members(value) if inspect.isclass(value) else ():
                names[f"{module}:{name}.{member}"] = parameters(getattr(value, member, None))
    for module in FUNCTION_MODULES:
        for name, value in inspect.getmembers(import_module(module), inspect.isfunction):
            if value.__module__ == module and not name.startswith("_"):
                names[f"{module}:{name}"] = parameters(value)
    scorers = import_module("chaintag.sklearn.scorers")
    for name in "flat_accuracy", "sequence_accuracy":
        names[f"chaintag.sklearn.scorers:{name}"] = parameters(getattr(scorers, name))
    return names


def documented_names():
    """The public names, less the members of our own classes that the manual does not show.

    The replacements promise all the names of their peers.
    """
    pages = [ROOT / "README.md", *(ROOT / "docs").rglob("*.md")]
    pages = [page for page in pages if page.stem not in ("architecture", "contributing")]
    manual = "\n".join(page.read_text(encoding="utf-8") for page in pages)
    shown = set(re.findall(r"\w+", " ".join(re.findall(r"(?s)```.*?```|`.*?`", manual))))
    return {
        name: found
        for name, found in python_names().items()
        if not (member := re.fullmatch(r"chaintag:\w+\.(\w+)", name)) or member[1] in shown
    }


def members(cls):
    """The public fields, methods and properties that chaintag itself defines for a class."""
    ours = [base for base in cls.__mro__ if base.__module__.startswith("chaintag")]
    names = {name for base in ours for name in vars(base)}
    names |= {f.name for f in dataclasses.fields(cls)} if dataclasses.is_dataclass(cls) else set()
    # scikit-learn writes its `set_*_request` methods into each subclass.
    return sorted(name for name in names if name[0] != "_" and not name.endswith("_request"))


def commands():
    """Each command's flags and positional arguments, with their choices."""
    _, parsers = parse(["completion", "bash"]).parsers
    return {
        command: {
            name: sorted(action.choices or ())
            for action in parser._actions
            for name in action.option_strings or [f"argument {places(parser)[action]}"]
        }
        for command, parser in parsers.items()
    }


def places(parser):
    positional = [action for action in parser._actions if not action.option_strings]
    return {action: place for place, action in enumerate(positional, 1)}


def routes(model):
    """Those of the OpenAPI description. The tests of the two pages fetch the others."""
    paths = make_app(chaintag.load(model, threads=1)).openapi()["paths"]
    return sorted(f"{method.upper()} {path}" for path in paths for method in paths[path])
