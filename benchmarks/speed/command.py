"""Times `chaintag tag` on a large text: by cores, by layers, and as one long document.

python -m benchmarks.speed.command MODEL TEXT [--layer entities]

TEXT has a paragraph on each line, and some megabytes. Each time is of a whole process, and the
least of several rounds that are taken in turns. The document is cut at 5 MB. It needs Linux or
macOS.

The main process reads and writes while the workers tag. So the speed on many cores is limited by
the main process's own time, which two cores can measure. In `Tagger.tag`, threads are limited by
the time that holds the GIL.
"""

import argparse
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple
from unittest import mock

import chaintag
from chaintag.runtime.batch import InputBatch

PROGRAM = """
import resource, sys, time
from chaintag.cli.main import main
assert main(sys.argv[1:]) == 0
print(time.process_time(), resource.getrusage(resource.RUSAGE_SELF).ru_maxrss)
"""


class Run(NamedTuple):
    seconds: float
    own_seconds: float  # of the main process's CPU
    megabytes: float  # the main process's peak


def run_command(arguments: list[str]) -> Run:
    began = time.perf_counter()
    own, peak = subprocess.check_output([sys.executable, "-c", PROGRAM, "tag", *arguments]).split()
    megabytes = int(peak) / (1e6 if sys.platform == "darwin" else 1e6 / 1024)
    return Run(time.perf_counter() - began, float(own), megabytes)


def run_in_python(model: str, lines: list[str], layers: list[str] | None) -> tuple[float, float]:
    """The seconds of `Tagger.tag` on one thread, and those outside its batches' native calls."""
    tagger, run, inside = chaintag.load(model, threads=1, layers=layers), InputBatch.run, []

    def timed(batch: InputBatch, threads: int) -> object:
        began = time.perf_counter()
        results = run(batch, threads)
        inside.append(time.perf_counter() - began)
        return results

    with mock.patch.object(InputBatch, "run", timed):
        began = time.perf_counter()
        for _ in tagger.stream(lines):
            pass
        seconds = time.perf_counter() - began
    return seconds, seconds - sum(inside)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model")
    parser.add_argument("text", type=Path)
    parser.add_argument("--layer", default="entities", help="the layer that is also timed alone")
    parser.add_argument("--cores", type=int, default=2)
    parser.add_argument("--rounds", type=int, default=2)
    args = parser.parse_args()
    lines = args.text.read_text(encoding="utf-8").splitlines()
    with TemporaryDirectory() as folder:
        document = Path(folder, "document.txt")
        document.write_text("\n".join(lines)[:5_000_000], encoding="utf-8")
        text, out = [args.model, str(args.text)], ["-o", f"{folder}/out.jsonl"]
        commands = {
            "one sentence": [args.model, "--text", "Boeing opened an office in Lisbon."],
            "one core": [*text, "--threads", "1"],
            "several cores": [*text, "--threads", str(args.cores)],
            "one layer": [*text, "--threads", "1", "--layers", args.layer],
        }
        rounds = [
            {name: run_command(command + out) for name, command in commands.items()}
            for _ in range(args.rounds)
        ]
        runs = {name: min(each[name] for each in rounds) for name in commands}
        runs["as one document"] = run_command([args.model, str(document), "--unit", "file", *out])
    for name, run in runs.items():
        print(f"{name:22}{run.seconds:7.2f} s {run.megabytes:6.0f} MB")
    start, one, several = runs["one sentence"], runs["one core"], runs["several cores"]
    work = one.seconds - start.seconds
    serial = (several.own_seconds - start.own_seconds) / work
    print(
        f"{args.cores} cores: {one.seconds / several.seconds:.2f} times one, and "
        f"{work / (several.seconds - start.seconds):.2f} after start-up\n"
        f"the main process does {serial:.1%} of that work, which allows {1 / serial:.1f} times\n"
        f"all layers take {one.seconds / runs['one layer'].seconds:.2f} times {args.layer} alone"
    )
    whole, alone = (run_in_python(args.model, lines, own) for own in (None, [args.layer]))
    print(
        f"in Python, all layers take {whole[0] / alone[0]:.2f} times as long, and "
        f"{whole[1] / whole[0]:.1%} of their time is outside the native calls"
    )


if __name__ == "__main__":
    main()
