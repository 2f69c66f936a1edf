"""Tests the package at its lower bounds and on the newest Python: `make versions`.

It needs micromamba, which brings each Python and a CPU build of PyTorch, uv, and Java for Spark. An
environment stays for the next run: delete its folder after changing PyTorch's bound or a Python.
"""

import argparse
import os
import sys
from dataclasses import dataclass
from pathlib import Path

from packaging.requirements import Requirement
from packaging.version import Version

from tests.platforms.environments import PYPROJECT, ROOT, UV, check_each, conda_environment, run

OLDEST_PYTHON, NEWEST_PYTHON = "3.11.0", "3.15"
EXTRAS = PYPROJECT["project"]["optional-dependencies"]
SYSTEM_TESTS = ("platforms/test_systems.py", "kernels")


@dataclass(frozen=True)
class Stack:
    """An environment, and what is run in it."""

    python: str
    extras: tuple[str, ...]  # `tests/installed.py` uses each
    at_bounds: tuple[str, ...]  # requirements that are installed at their oldest versions
    companions: tuple[str, ...]  # what the tests need, and what old packages need held back
    tests: tuple[str, ...]  # files and folders in `tests/`


def required_by(*extras):
    return tuple(text for extra in extras for text in EXTRAS[extra])


WITHOUT_PYTORCH = ("subwords", "onnx", "parquet", "serve", "spacy", "spark", "sklearn")
STACKS = {
    "oldest": Stack(
        OLDEST_PYTHON,
        extras=WITHOUT_PYTORCH,
        at_bounds=(*PYPROJECT["project"]["dependencies"], *required_by(*WITHOUT_PYTORCH)),
        companions=("httpx<0.28", "pandas<2", "seqeval", "sklearn-crfsuite"),
        tests=(
            *SYSTEM_TESTS,
            "data/read/formats/test_docbin.py",
            "data/text/test_sentences.py",
            "data/text/test_tokenizer.py",
            "integrations/test_server.py",
            "integrations/test_spacy.py",
            "integrations/test_spark.py",
            "scoring",
            "sklearn",
        ),
    ),
    # Transformers allows few of the versions above, so it has an environment of its own.
    "oldest-pytorch": Stack(
        OLDEST_PYTHON,
        extras=("train", "transformers"),
        at_bounds=required_by("train", "transformers"),
        companions=("accelerate", "pytorch-crf"),
        tests=("crf", "nn", "integrations/test_transformers.py"),
    ),
    "newest": Stack(
        NEWEST_PYTHON,
        extras=("parquet", "serve", "sklearn"),
        at_bounds=(),
        companions=("seqeval",),
        tests=(*SYSTEM_TESTS, "data/text", "runtime/test_batch.py", "scoring"),
    ),
}


def lower_bounds(requirements):
    """The oldest allowed version of each package, of those that apply to this system."""
    return {
        requirement.name: Version(specifier.version)
        for requirement in map(Requirement, requirements)
        if requirement.marker is None or requirement.marker.evaluate()
        for specifier in requirement.specifier
        if specifier.operator == ">="
    }


def pinned(bounds):
    return [f"{package}=={version}" for package, version in bounds.items()]


def build_wheel(python, folder, *, at_bounds):
    """A wheel of the checkout. No version touches the kernels' speed, so it is quick to compile."""
    folder.mkdir(parents=True, exist_ok=True)
    pins = pinned(lower_bounds(PYPROJECT["build-system"]["requires"])) if at_bounds else []
    tools = folder / "tools"  # An isolated build has new paths each time, and so compiles it all.
    run(*UV, "venv", "--allow-existing", "--python", python, tools)
    run(*UV, "pip", "install", "--python", tools, *PYPROJECT["build-system"]["requires"], *pins)
    settings = (
        f"build-dir={folder / 'build'}",
        "cmake.define.CHAINTAG_BUILDS=baseline",
        "cmake.define.CMAKE_CXX_FLAGS_RELEASE=-O1",
    )
    options = ("--wheel", "--no-build-isolation", "--python", tools, "--out-dir", folder)
    run(*UV, "build", *options, *(f"-C{setting}" for setting in settings), ROOT)
    return max(folder.glob("*.whl"), key=os.path.getmtime)


def check(name, args):
    stack, folder = STACKS[name], args.folder.resolve()
    bounds = lower_bounds(stack.at_bounds)
    # PyPI's build brings gigabytes of CUDA.
    torch = [f"pytorch=={bounds.pop('torch')}=cpu_generic*"] if "torch" in bounds else []
    python = conda_environment(folder / name, f"python={stack.python}", *torch) / "bin/python"
    wheel = args.wheel or build_wheel(
        python, folder / f"wheel-{stack.python}", at_bounds=bool(stack.at_bounds)
    )
    package = f"chaintag[{','.join(stack.extras)}] @ {wheel.resolve().as_uri()}"
    packages = (package, *pinned(bounds), "pytest", "hypothesis", *stack.companions)
    run(*UV, "pip", "install", "--python", python, "--reinstall-package", "chaintag", *packages)
    environment = {"EXAMPLES": "4"} | os.environ | {"PYTHONPATH": ""}
    environment["CONDA_PREFIX"] = str(folder / name)  # conda-forge's PyTorch compiles with it
    for extra in ("base", *stack.extras):
        run(python, ROOT / "tests/installed.py", extra, env=environment)
    tests = (f"tests/{path}" for path in stack.tests)
    run(python, "-m", "pytest", "-q", *tests, cwd=ROOT, env=environment)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("stacks", nargs="*", default=list(STACKS), help=f"of {', '.join(STACKS)}; default: all")
    add("--wheel", type=Path, help="default: one built from the checkout")
    add("--folder", type=Path, default=ROOT / "build/versions")
    args = parser.parse_args()
    return check_each(args.stacks, lambda name: check(name, args))


if __name__ == "__main__":
    sys.exit(main())
