"""Measures the CRF layer's backends for GPUs beside pytorch-crf.

The size of a tensor does not depend on its device, so with no GPU the memory is measured on
the CPU, by the same plain PyTorch. Times need a GPU.
"""

import argparse
import json
import tempfile
import warnings
from collections.abc import Callable
from itertools import accumulate
from pathlib import Path
from statistics import geometric_mean

import torch
import torchcrf
from torch.profiler import ProfilerActivity, profile

from benchmarks.timing import seconds_per_call
from chaintag.crf import CRF
from chaintag.crf.backends.devices import BACKENDS, DEFAULT, DeviceKernels

# Those of layer.py, and a transformer's longest window.
SHAPES = [
    (10, 30, 17),
    (32, 50, 9),
    (32, 128, 17),
    (64, 64, 45),
    (8, 512, 17),
    (16, 64, 256),
    (16, 512, 20),
]
PEER = "pytorch-crf"
USUAL_SHAPE = (32, 128, 17)


class Rival:
    """A layer with a batch of full sequences, and the backend that it is to use."""

    def __init__(
        self, shape: tuple[int, int, int], device: str, backend: DeviceKernels | None
    ) -> None:
        torch.manual_seed(0)
        self.device, self.backend = device, backend
        self.crf = (CRF if backend else torchcrf.CRF)(shape[2], batch_first=True).to(device)
        self.emissions = torch.randn(shape, device=device, requires_grad=True)
        self.tags = torch.randint(shape[2], shape[:2], device=device)
        self.mask = torch.ones_like(self.tags, dtype=torch.bool)
        self.leaves = [self.emissions, *self.crf.parameters()]

    def likelihood(self) -> torch.Tensor:
        BACKENDS[self.device] = self.backend or DEFAULT
        return self.crf(self.emissions, self.tags, self.mask)

    def learn(self) -> None:
        torch.autograd.grad(self.likelihood(), self.leaves)
        if self.device == "cuda":
            torch.cuda.synchronize()

    @torch.no_grad()
    def decode(self) -> list[list[int]]:
        BACKENDS[self.device] = self.backend or DEFAULT
        return self.crf.decode(self.emissions, self.mask)

    def further_calls(self) -> dict[str, Callable[[], object]]:
        """What pytorch-crf lacks, beside the loss. Each call waits for its result."""
        BACKENDS[self.device] = self.backend or DEFAULT
        chain = self.crf.chain(self.emissions, self.mask)
        return {
            "loss": self.learn,
            "entropy": lambda: torch.autograd.grad(chain.entropy().sum(), self.leaves)[-1].cpu(),
            "top_k(5)": torch.no_grad()(lambda: chain.top_k(5)),
            "sample(8)": lambda: chain.sample(8),
        }

    def kept_bytes(self) -> int:
        """The size of all that autograd saves for the backward pass, the inputs included."""
        kept = {}

        def note(tensor: torch.Tensor) -> torch.Tensor:
            kept[tensor.untyped_storage().data_ptr()] = tensor.untyped_storage()
            return tensor

        with torch.autograd.graph.saved_tensors_hooks(note, lambda tensor: tensor):
            self.likelihood()
        return sum(storage.nbytes() for storage in kept.values())


def peak_bytes(call: Callable[[], object], device: str) -> int:
    """The most memory that the call holds at once, beyond what was there before."""
    if device == "cuda":
        torch.cuda.reset_peak_memory_stats()
        before = torch.cuda.memory_allocated()
        call()
        return torch.cuda.max_memory_allocated() - before
    with profile(activities=[ProfilerActivity.CPU], profile_memory=True) as profiler:
        call()
    with tempfile.TemporaryDirectory() as folder:
        profiler.export_chrome_trace(f"{folder}/trace.json")
        events = json.loads(Path(folder, "trace.json").read_text())["traceEvents"]
    changes = sorted((e["ts"], e["args"]["Bytes"]) for e in events if e["name"] == "[memory]")
    return max(accumulate(change for _, change in changes))


def report_memory(rivals: dict[str, Rival]) -> None:
    for name, rival in rivals.items():
        kept, peak = rival.kept_bytes(), peak_bytes(rival.learn, rival.device)
        print(f"  {name:14} keeps {kept / 1e6:7.2f} MB, peak {peak / 1e6:7.2f} MB")


def report_times(rivals: dict[str, Rival], task: str) -> dict[str, float]:
    """Prints the times of a method of `Rival`, and returns each one's gain over the peer."""
    times = seconds_per_call({name: getattr(rival, task) for name, rival in rivals.items()})
    gains = {name: times[PEER] / seconds for name, seconds in times.items()}
    cells = [f"{name} {1000 * times[name]:.3f} ms ({gains[name]:.1f}×)" for name in rivals]
    print(f"  {task:7}", *cells, sep="  ")
    return gains


def main() -> None:
    argparse.ArgumentParser(description=__doc__).parse_args()
    warnings.filterwarnings("ignore", module="torch")
    device = "cuda" if torch.cuda.is_available() else "cpu"
    backends: dict[str, DeviceKernels | None] = {PEER: None, "plain PyTorch": DEFAULT}
    gains: dict[str, list[dict[str, float]]] = {}
    if device == "cuda":
        from chaintag.crf.backends.triton import kernels

        backends["Triton"], gains = kernels, {"learn": [], "decode": []}
    print(torch.cuda.get_device_name() if device == "cuda" else "no GPU", torch.__version__)
    for shape in SHAPES:
        print(shape)
        rivals = {name: Rival(shape, device, backend) for name, backend in backends.items()}
        expected, *others = (rival.likelihood().item() for rival in rivals.values())
        torch.testing.assert_close(others, [expected] * len(others), rtol=1e-4, atol=0)
        report_memory(rivals)
        for task, rows in gains.items():
            rows.append(report_times(rivals, task))
    for task, rows in gains.items():
        for name in list(backends)[1:]:
            print(f"{task}, {name}: {geometric_mean(row[name] for row in rows):.1f}× {PEER}")
    if device == "cuda":
        times = seconds_per_call(Rival(USUAL_SHAPE, device, backends["Triton"]).further_calls())
        cells = [f"{name} {1000 * seconds:.3f} ms" for name, seconds in times.items()]
        print(f"Triton at {USUAL_SHAPE}:", *cells, sep="  ")


if __name__ == "__main__":
    main()
