"""The thread pool and daemon threads, each in a fresh process."""

import os
import subprocess
import sys

import pytest

PREAMBLE = """
import os, threading, time
import numpy as np
from chaintag.kernels import chain_kernel
from chaintag.kernels.network import product
from chaintag.kernels.sparse import Names

def kernel(shape, threads=1, dtype=np.float32):
    emissions = np.random.default_rng(0).random(shape, dtype)
    return chain_kernel(emissions, emissions[0, : shape[2]], None, None, None, None, threads)
"""

on_linux = pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")


def run(code):
    environment = os.environ | {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
    command = [sys.executable, "-c", PREAMBLE + code]
    result = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=120)
    assert (result.returncode, result.stderr) == (0, "")
    return result.stdout


@pytest.mark.parametrize(
    "call",
    [
        pytest.param("chains.best()", id="in a chain kernel"),
        pytest.param("product(square, square, bfloat16=False, threads=2)", id="in a product"),
        pytest.param(
            "chain_kernel(square[None], doubles, None, None, None, None, 1)",
            id="while NumPy converts an argument",
        ),
        pytest.param(
            "Names().read(endless_sequences(), add=True)",
            id="in a generator of sequences",
        ),
        pytest.param(
            "Names().read([(s[0] for s in endless_sequences())], add=True)",
            id="in a generator of tokens",
        ),
    ],
)
def test_python_exits_cleanly_with_a_daemon_thread_in_a_native_call(call):
    run(f"""
import sys
chains, square = kernel((50, 50, 20)), np.ones((400, 400), np.float32)
doubles, started = np.ones((400, 400)), threading.Event()

def endless_sequences():
    while True:
        started.set()
        yield [{{'word': 'a'}}]

def work():
    while True:
        {call}
        started.set()

class SlowExit:
    def __del__(self, sleep=time.sleep):
        sleep(0.3)  # the thread asks for the GIL while Python is finalising

sys.modules["slow"] = SlowExit()
threading.Thread(target=work, daemon=True).start()
started.wait()
time.sleep(0.02)
""")


@on_linux
def test_an_absurd_thread_count_starts_no_more_threads_than_there_are_processors():
    threads = run("""
kernel((2000, 10, 5), threads=10**9).top_k(2)
print(len(os.listdir("/proc/self/task")))
""")
    assert int(threads) <= os.cpu_count()


@on_linux
def test_the_caller_does_the_work_when_no_thread_can_start():
    threads = run("""
import resource
alone, helped = kernel((200, 10, 5)), kernel((200, 10, 5), threads=4)
expected = alone.best()[0]
# No room is left for a thread's stack.
size = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_AS, (size + 2**20, resource.getrlimit(resource.RLIMIT_AS)[1]))
assert (helped.best()[0] == expected).all()
print(len(os.listdir("/proc/self/task")))
""")
    assert int(threads) == 1
