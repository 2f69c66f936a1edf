"""Times rivals in turns, so that a change in the machine's speed falls on all of them alike."""

import gc
import time
from collections.abc import Callable, Mapping
from statistics import median


def seconds_once(work: Callable[[], object]) -> float:
    """The time of one call, which no collection of older objects interrupts."""
    gc.collect()
    gc.freeze()
    began = time.perf_counter()
    work()
    return time.perf_counter() - began


def seconds_per_call(
    rivals: Mapping[str, Callable[[], object]], rounds: int = 7
) -> dict[str, float]:
    """The median over the rounds. In each, a rival is called for about 30 ms, or once."""

    def run(call: Callable[[], object], times: int) -> float:
        began = time.perf_counter()
        for _ in range(times):
            call()
        return (time.perf_counter() - began) / times

    repeats = {
        name: max(1, int(0.03 / min(run(call, 1), run(call, 1)))) for name, call in rivals.items()
    }
    timings = [
        {name: run(call, repeats[name]) for name, call in rivals.items()} for _ in range(rounds)
    ]
    return {name: median(timing[name] for timing in timings) for name in rivals}
