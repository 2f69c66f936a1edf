"""Builds the package for other machines, and tests it under emulators: `make cross`.

It needs x86-64 Linux, micromamba, the extra `platforms`, and Debian's g++-aarch64-linux-gnu,
qemu-user and wine. What it downloads and compiles stays for the next run.
"""

import argparse
import json
import os
import shlex
import shutil
import subprocess
import sys
from dataclasses import dataclass, field
from pathlib import Path

import nanobind

from tests.platforms.environments import ROOT, UV, check_each, conda_environment, run

VERSION = "{}.{}".format(*sys.version_info)
ZIG = (sys.executable, "-m", "ziglang")
# PyPI's newer ones for Arm bring CUDA.
TORCH = "torch==2.9.1"
# Newer ones call bcryptprimitives.dll, which Wine 8 lacks.
SAFETENSORS = "safetensors==0.4.3"
NATIVE = (
    "tests/crf/test_contract.py",
    "tests/crf/test_invalid_scores.py",
    "tests/crf/test_native.py",
    "tests/data/text/test_native_cutter.py",
    "tests/kernels/test_machine.py",
    "tests/nn/recurrent/test_context.py",
    "tests/runtime/recurrent/test_precision.py",
    "tests/runtime/test_batch.py",
    "tests/training/native",
)
LEAST_EQUAL = 0.999
# For macOS, Zig's linker can neither read nanobind's file of Python's symbols, nor make a bundle.
LINK = """
import os, sys
words = ["-Wl,-undefined,dynamic_lookup" if w.startswith("-Wl,@") else w for w in sys.argv[1:]]
os.execv(words[0], ["-shared" if word == "-bundle" else word for word in words])
"""


@dataclass(frozen=True)
class Emulator:
    command: tuple[str, ...]
    build: str | None  # of the kernels, which it must pick. None is the one that this machine picks
    tests: tuple[tuple[str, ...], ...] = ()  # the arguments of each run of pytest


@dataclass(frozen=True)
class Target:
    conda: str  # conda-forge's name for it
    system: str  # CMake's
    compiler: tuple[str, ...]
    suffix: str  # of a native module
    wheels: str = ""  # uv's name for it
    python: str = f"bin/python{VERSION}"
    headers: str = f"include/python{VERSION}"
    library: str = ""  # Python's, where modules link it
    emulators: dict[str, Emulator] = field(default_factory=dict)


def qemu(processor):
    # With -0, `sys.executable` is the script that starts the emulator, so children run too.
    return ("qemu-aarch64", "-L", "/usr/aarch64-linux-gnu", "-cpu", processor, "-0", "$0")


def zig(target, optimisation):
    # Zig compiles its C++ library once for each level, so CMake's probes get the same one.
    return (*ZIG, "c++", "-target", target, optimisation, "-g0", "-fno-sanitize=undefined")


TARGETS = {
    "linux-arm": Target(
        "linux-aarch64",
        "Linux",
        ("aarch64-linux-gnu-g++", "-O3"),
        ".so",
        wheels="aarch64-manylinux_2_28",
        emulators={
            "neoverse-n1": Emulator(qemu("neoverse-n1"), "dotprod", (("-m", "native", *NATIVE),)),
            "cortex-a72": Emulator(qemu("cortex-a72"), "baseline"),
        },
    ),
    "windows": Target(
        "win-64",
        "Windows",
        zig("x86_64-windows-gnu", "-O3"),
        ".pyd",
        wheels="x86_64-pc-windows-msvc",
        python="python.exe",
        headers="include",
        library=f"libs/python{VERSION.replace('.', '')}.lib",
        emulators={
            "wine": Emulator(
                ("wine",), None, (("-m", "native", *NATIVE), ("tests/platforms/test_systems.py",))
            )
        },
    ),
    # These cannot run here. They are only compiled and linked, which is quicker unoptimised.
    "macos-arm": Target("osx-arm64", "Darwin", zig("aarch64-macos.11.0", "-O0"), ".so"),
    "macos-x86": Target("osx-64", "Darwin", zig("x86_64-macos.11.0", "-O0"), ".so"),
}


def script(path, *command):
    """A program that runs the command with its own arguments added."""
    words = shlex.join(map(str, command)).replace("'$0'", '"$0"')
    text = f'#!/bin/sh\nexec {words} "$@"\n'
    if not path.exists() or path.read_text() != text:
        path.write_text(text)
        path.chmod(0o755)
    return path


def configure(target, folder, python, builds):
    settings = {
        "CHAINTAG_BUILDS": builds,
        "CMAKE_SYSTEM_NAME": target.system,
        "CMAKE_CXX_COMPILER": script(folder / "c++", *target.compiler),
        "CMAKE_CXX_LINKER_LAUNCHER": script(folder / "link", sys.executable, "-c", LINK),
        "CMAKE_AR": script(folder / "ar", *ZIG, "ar"),
        "CMAKE_RANLIB": script(folder / "ranlib", *ZIG, "ranlib"),
        "CMAKE_EXPORT_COMPILE_COMMANDS": "ON",
        "CMAKE_BUILD_TYPE": "Release",
        "CMAKE_CXX_FLAGS_RELEASE": "-DNDEBUG",
        "Python_EXECUTABLE": sys.executable,
        "Python_INCLUDE_DIR": python / target.headers,
        "nanobind_DIR": nanobind.cmake_dir(),
        "NB_SUFFIX": target.suffix,
    } | ({"Python_LIBRARY": python / target.library} if target.library else {})
    defines = [f"-D{name}={value}" for name, value in settings.items()]
    run("cmake", "-S", ROOT, "-B", folder / "build", "-G", "Ninja", *defines)


def install(target, folder):
    """Puts the package and what its tests need in one folder, which is returned."""
    site = folder / "site"
    if not site.exists():
        pip = (*UV, "pip", "install", "--target", site)
        platform = ("--python", sys.executable, "--python-platform", target.wheels)
        packages = ("pytest", "hypothesis", TORCH, SAFETENSORS)
        run(*pip, *platform, "-r", ROOT / "pyproject.toml", *packages)
    ignored = shutil.ignore_patterns("*.so", "__pycache__")
    shutil.copytree(ROOT / "src/chaintag", site / "chaintag", ignore=ignored, dirs_exist_ok=True)
    for module in (folder / "build").glob(f"_*{target.suffix}"):
        shutil.copy(module, site / "chaintag/kernels")
    return site


def output(python, *arguments, **options):
    return run(python, *arguments, stdout=subprocess.PIPE, encoding="utf-8", **options).stdout


def compare(python, environment, expected_build, args):
    """Checks the emulator's choice of kernels, and its tags against this machine's."""
    asking = ("-c", "from chaintag.kernels import machine; print(machine.SUPPORTED[-1])")
    build = output(python, *asking, env=environment).strip()
    expected_build = expected_build or output(sys.executable, *asking).strip()
    if build != expected_build:
        raise SystemExit(f"it picked the {build} kernels, not {expected_build}")
    # More threads would start worker processes, and under Wine 8 Python's own pool of those hangs.
    tagging = ("-m", "chaintag", "tag", args.model, args.text, "--to", "jsonl", "--threads", "1")
    here, there = (
        [tag for line in text.splitlines() for tag in json.loads(line)["tags"]]
        for text in (output(sys.executable, *tagging), output(python, *tagging, env=environment))
    )
    equal = sum(ours == theirs for ours, theirs in zip(here, there, strict=True))
    print(f"{build}: {equal:,} of {len(here):,} tags equal this machine's", flush=True)
    if equal < LEAST_EQUAL * len(here):
        raise SystemExit(f"that is under {LEAST_EQUAL:.1%}")


def check(name, args):
    target, folder = TARGETS[name], (args.folder / name).resolve()
    python = conda_environment(folder / "python", f"python={VERSION}", platform=target.conda)
    configure(target, folder, python, args.builds)
    run("cmake", "--build", folder / "build", "--parallel", args.jobs)
    if args.build_only or not target.emulators:
        return
    environment = os.environ | {"PYTHONPATH": str(install(target, folder))}
    environment |= {"WINEPREFIX": str(folder / "wine"), "WINEDEBUG": "-all"}
    environment["WINEDLLOVERRIDES"] = "ucrtbase=n,b"  # Wine's own lacks functions that NumPy calls
    environment["KMP_AFFINITY"] = "disabled"  # PyTorch's OpenMP would ask Wine about NUMA
    environment.setdefault("EXAMPLES", "4")
    for label, emulator in target.emulators.items():
        print(f"-- {label}", flush=True)
        program = python / target.python
        emulated = script(program.with_name(f"python-{label}"), *emulator.command, program)
        compare(emulated, environment, emulator.build, args)
        for tests in emulator.tests:
            run(emulated, "-m", "pytest", "-q", *tests, env=environment, cwd=ROOT)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("targets", nargs="*", default=list(TARGETS), help=f"of {', '.join(TARGETS)}; default: all")
    add("--build-only", action="store_true")
    add("--builds", default="", help="of the kernels, as CHAINTAG_BUILDS takes them; default: all")
    add("--model", default=ROOT / "tests/model/tiny", help="whose tags are compared")
    add("--text", default=ROOT / "examples/dev.conll", help="a file for it to tag")
    add("--folder", type=Path, default=ROOT / "build/cross")
    add("--jobs", type=int, default=os.cpu_count())
    args = parser.parse_args()
    return check_each(args.targets, lambda name: check(name, args))


if __name__ == "__main__":
    sys.exit(main())
