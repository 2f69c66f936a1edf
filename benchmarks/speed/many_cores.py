"""What training's serial share allows on more cores than this machine has. It needs Linux and AVX2.

    python -m benchmarks.speed.many_cores TRAIN DEV --work FOLDER [--batch-tokens N...]

It builds the kernels in the folder with `timed_pool.cpp`, which runs the thread pool's tasks one by
one and works out when each job would end on the cores. All else counts as serial. The figure is a
calculation: it knows nothing of the traffic between the cores' caches.

An epoch includes its dev score and its checkpoint. The whole training's figure is extrapolated from
a few epochs, and includes reading the files and calibrating.
"""

import argparse
import ctypes
import os
import subprocess
import sys
import time
from collections.abc import Callable
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path

import chaintag

_MODULE = "chaintag.kernels._avx2"
_TIMED_EPOCHS = 3


def load_timed_build(folder: Path) -> Callable[[], float]:
    """Makes it the build that runs, and returns its count of the seconds that cores would save."""
    options = {
        "build-dir": folder / "build",
        "cmake.define.CHAINTAG_BUILDS": "avx2",
        "cmake.define.CHAINTAG_POOL": Path(__file__).with_name("timed_pool.cpp"),
    }
    command = [sys.executable, "-m", "pip", "install", "--quiet", "--no-deps", "--upgrade", "."]
    command += ["--target", str(folder / "site"), *(f"-C{k}={v}" for k, v in options.items())]
    subprocess.run(command, check=True)
    (file,) = folder.glob("site/chaintag/kernels/_avx2*.so")
    spec = spec_from_file_location(_MODULE, file)
    sys.modules[_MODULE], os.environ["CHAINTAG_ISA"] = module_from_spec(spec), "avx2"
    spec.loader.exec_module(sys.modules[_MODULE])
    saved = ctypes.CDLL(str(file)).chaintag_saved_seconds
    saved.restype = ctypes.c_double
    return saved


def seconds(args: argparse.Namespace, clock: Callable[[], float], **options) -> tuple[float, float]:
    """The time of an epoch, and of all that a training does only once."""
    ends, began = [], clock()
    chaintag.train(
        args.train,
        dev=args.dev,
        out=args.work / "model",
        overwrite=True,
        epochs=_TIMED_EPOCHS,
        on_epoch=lambda _: ends.append(clock()),
        **options,
    )
    epoch = (ends[-1] - ends[0]) / (len(ends) - 1)
    return epoch, clock() - began - _TIMED_EPOCHS * epoch


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("train")
    parser.add_argument("dev")
    parser.add_argument("--work", type=Path, required=True)
    parser.add_argument("--cores", type=int, default=16)
    parser.add_argument("--epochs", type=int, default=32, help="of the whole training")
    parser.add_argument("--batch-tokens", type=int, nargs="+", default=[600, 1500])
    args = parser.parse_args()
    saved = load_timed_build(args.work.resolve())

    def clock() -> float:
        return time.perf_counter() - saved()

    for size in args.batch_tokens:
        (epoch, once), (shared_epoch, shared_once) = (
            seconds(args, clock, threads=n, settings={"batch_tokens": size})
            for n in (1, args.cores)
        )
        whole = (once + args.epochs * epoch) / (shared_once + args.epochs * shared_epoch)
        print(
            f"batch_tokens={size}: an epoch takes {epoch:.2f} s, or {shared_epoch:.2f} s on "
            f"{args.cores} cores, which is {epoch / shared_epoch:.1f} times as fast; "
            f"the whole training {whole:.1f} times",
            flush=True,
        )


if __name__ == "__main__":
    main()
