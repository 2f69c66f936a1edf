"""Installs each extra alone in a clean environment, and uses it there: `make extras`.

The tests run with every extra at once, where one package can supply or hold back another.
"""

import argparse
import subprocess
import sys
import tempfile
import tomllib
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
FOR_DEVELOPERS = ("test", "benchmarks", "platforms")
WITH_PYTORCH = ("train", "transformers")


def run(*command):
    subprocess.run(command, check=True, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)


def check(extra, wheel):
    with tempfile.TemporaryDirectory() as folder:
        python = Path(folder, ".venv/bin/python")
        if extra in WITH_PYTORCH:
            # The Makefile knows which build to take.
            make = ("make", "-C", folder, "-f", ROOT / "Makefile", f"PYTHON={sys.executable}")
            run(*make, ".venv/torch.done")
        else:
            run(sys.executable, "-m", "venv", "--without-pip", Path(folder, ".venv"))
        requirement = wheel if extra == "base" else f"{wheel}[{extra}]"
        run(sys.executable, "-m", "pip", "--python", python, "install", "--no-compile", requirement)
        run(python, ROOT / "tests/installed.py", extra)


def main():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    every = [name for name in project["optional-dependencies"] if name not in FOR_DEVELOPERS]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("extras", nargs="*", default=["base", *every], help="default: all")
    parser.add_argument("--wheel", type=Path, help="default: one built from the checkout")
    args = parser.parse_args()
    failed = False
    with tempfile.TemporaryDirectory() as folder:
        if not args.wheel:
            build = [sys.executable, "-m", "pip", "wheel", "-q", "--no-deps", "-w", folder, ROOT]
            subprocess.run(build, check=True)
        wheel = (args.wheel or next(Path(folder).glob("*.whl"))).resolve()
        for extra in args.extras:
            try:
                check(extra, wheel)
                print(f"{extra}: works", flush=True)
            except subprocess.CalledProcessError as error:
                print(f"{extra}: FAILED\n{error.stdout}", flush=True)
                failed = True
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
