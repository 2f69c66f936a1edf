"""What the checks on other platforms share: commands, the project's file and other Pythons."""

import subprocess
import sys
import tomllib

from tests.paths import ROOT

PYPROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))
UV = (sys.executable, "-m", "uv", "--quiet")


def run(*command, **options):
    """Runs a command that must succeed. Under Wine, Python cannot start with a closed input."""
    return subprocess.run(list(map(str, command)), check=True, stdin=subprocess.DEVNULL, **options)


def conda_environment(folder, *packages, platform=None):
    """Installs conda-forge's packages in a folder, unless an earlier run has."""
    if not folder.exists():
        other = ("--platform", platform) if platform else ()
        channel = ("--override-channels", "--channel", "conda-forge")
        run("micromamba", "create", "-qy", "--no-pyc", "-p", folder, *channel, *other, *packages)
    return folder


def check_each(names, check):
    """Runs every check, whichever fail, and returns the exit status."""
    failed = []
    for name in names:
        print(f"== {name}", flush=True)
        try:
            check(name)
        except subprocess.CalledProcessError as error:
            print(error, flush=True)
            failed.append(name)
    print(f"failed: {', '.join(failed)}" if failed else f"passed: {', '.join(names)}")
    return int(bool(failed))
