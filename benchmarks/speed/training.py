"""The default training's time: by threads, and on a busy machine.

Each training is a whole `chaintag train` command, from its start to the saved model.
"""

import argparse
import json
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def busy_process() -> Iterator[None]:
    """Keeps one core occupied."""
    with subprocess.Popen([sys.executable, "-c", "while True: pass"]) as process:
        try:
            yield
        finally:
            process.kill()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("train")
    parser.add_argument("dev")
    parser.add_argument("--out", type=Path, required=True, help="a folder for the models")
    parser.add_argument("--whole", action="store_true", help="also time all the default epochs")
    parser.add_argument("--epochs", type=int, default=2, help="for the comparison of threads")
    args = parser.parse_args()

    def train(name: str, *options: str) -> float:
        model = args.out / name
        command = [sys.executable, "-m", "chaintag", "train", args.train, "--dev", args.dev]
        command += options
        began = time.perf_counter()
        subprocess.run([*command, "--out", model, "--overwrite"], check=True, capture_output=True)
        seconds = time.perf_counter() - began
        epochs = json.loads((model / "model.json").read_text())["training"]["epochs"]
        best = max(epoch["dev"] for epoch in epochs)
        print(f"{name}: {seconds:.1f} s, {len(epochs)} epochs, dev F1 {100 * best:.2f}", flush=True)
        return seconds

    short = ("--epochs", str(args.epochs))
    one = train("one-thread", *short, "--threads", "1")
    two = train("two-threads", *short, "--threads", "2")
    with busy_process():
        busy = train("two-threads-busy", *short, "--threads", "2")
    print(f"two threads are {one / two:.2f} times as fast as one")
    print(f"beside a busy process they take {busy / one:.2f} times one thread's time", flush=True)

    if args.whole:
        train("whole", "--threads", "2")


if __name__ == "__main__":
    main()
