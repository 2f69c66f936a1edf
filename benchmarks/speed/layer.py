"""Times the CRF module beside pytorch-crf and Torch-Struct, with overhead and gold score.

Sequences fill the batch, and each library is given a mask or lengths, as a model would give it.
"""

import argparse
import os
import subprocess
import tempfile
import warnings
from collections.abc import Callable
from pathlib import Path
from statistics import geometric_mean

import torch
import torchcrf

from benchmarks.timing import seconds_per_call
from chaintag.crf import CRF
from chaintag.kernels import chain_kernel, machine

SHAPES = [(10, 30, 17), (32, 50, 9), (32, 128, 17), (64, 64, 45), (8, 512, 17), (16, 64, 256)]
TASKS = ("loss and backward", "decoding")
# Torch-Struct multiplies matrices in log space, and so holds batch * length * tags³ numbers.
STRUCT_LIMIT = 5e8

Shape = tuple[int, int, int]
Rivals = dict[str, Callable[[], object]]


def rivals(shape: Shape, *, struct: bool) -> dict[str, Rivals]:
    batch, length, count = shape
    torch.manual_seed(0)
    emissions = torch.randn(shape, requires_grad=True)
    tags, mask = torch.randint(count, shape[:2]), torch.ones(shape[:2], dtype=torch.bool)
    modules = {"chaintag": CRF(count, True), "pytorch-crf": torchcrf.CRF(count, True)}
    ours, theirs = modules.values()
    theirs.load_state_dict(ours.state_dict())
    torch.testing.assert_close(
        ours(emissions, tags, mask), theirs(emissions, tags, mask), rtol=1e-4, atol=0
    )

    def learn(crf: torch.nn.Module, likelihood: Callable[[], torch.Tensor]) -> Callable[[], None]:
        leaves = [emissions, *crf.parameters()]

        def call() -> None:
            for leaf in leaves:
                leaf.grad = None
            (-likelihood()).backward()

        return call

    def edges() -> torch.Tensor:
        """[batch, length - 1, next, previous]"""
        scores = emissions[:, 1:, :, None] + theirs.transitions.T
        scores[:, 0] += (emissions[:, 0] + theirs.start_transitions)[:, None]
        scores[:, -1] += theirs.end_transitions[:, None]
        return scores

    def struct_likelihood() -> torch.Tensor:
        scores = edges()
        gold = scores.flatten(2).gather(2, (tags[:, 1:] * count + tags[:, :-1])[..., None]).sum()
        return gold - torch_struct.LinearChainCRF(scores, mask.sum(1)).partition.sum()

    losses = {
        name: learn(crf, lambda crf=crf: crf(emissions, tags, mask))
        for name, crf in modules.items()
    }
    decoders = {
        name: torch.no_grad()(lambda crf=crf: crf.decode(emissions, mask))
        for name, crf in modules.items()
    }
    if struct and batch * length * count**3 <= STRUCT_LIMIT:
        import torch_struct

        losses["Torch-Struct"] = learn(theirs, struct_likelihood)
        decoders["Torch-Struct"] = lambda: torch_struct.LinearChainCRF(edges(), mask.sum(1)).argmax
    return dict(zip(TASKS, (losses, decoders), strict=True))


def peak_flops() -> float:
    """Of one core, in float32, by a loop of nothing but independent multiply-adds."""
    with tempfile.TemporaryDirectory() as folder:
        program, here = f"{folder}/peak", Path(__file__).parent
        compiler = [
            os.environ.get("CXX", "c++"),
            "-std=c++17",
            "-O3",
            "-march=native",
            "-ffp-contract=fast",
        ]
        subprocess.run(
            [*compiler, f"-I{here.parents[1] / 'native/core'}", here / "peak.cpp", "-o", program],
            check=True,
        )
        return float(subprocess.run([program], check=True, capture_output=True).stdout)


def kernel_flops(shape: Shape) -> float:
    """Forward and backward are three products of tags by tags at each step. Nothing else counts."""
    batch, length, count = shape
    emissions, transitions = torch.randn(shape).numpy(), torch.randn(count, count).numpy()
    tags = torch.randint(count, (batch, length)).numpy()
    kernel = chain_kernel(emissions, transitions, None, None, None, tags, 1)
    seconds = seconds_per_call({"": lambda: kernel.likelihood(False)}, 21)[""]
    return 3 * 2 * batch * (length - 1) * count**2 / seconds


def plot(times: dict[tuple[str, int], list[dict[str, float]]], path: str) -> None:
    from matplotlib import pyplot

    figure, panels = pyplot.subplots(1, 2, figsize=(10, 3.6), sharey=True, layout="constrained")
    for panel, task in zip(panels, TASKS, strict=True):
        for offset, name in enumerate(times[task, 1][0]):
            points = [
                (1000 * row[name], i + 0.27 * (offset - 1))
                for i, row in enumerate(times[task, 1])
                if name in row
            ]
            bars = panel.barh(
                [y for _, y in points], [x for x, _ in points], 0.27, label=name, log=True
            )
            if name == "chaintag":
                labels = [f"{row['pytorch-crf'] / row[name]:.0f}×" for row in times[task, 1]]
                panel.bar_label(bars, labels, padding=2, fontsize=8, fontweight="bold")
        panel.set(
            title=f"{task}, one thread", xlabel="milliseconds (× is the gain over pytorch-crf)"
        )
        panel.set_yticks(range(len(SHAPES)), [", ".join(map(str, shape)) for shape in SHAPES])
    panels[0].set(ylabel="batch, length, tags", ylim=(len(SHAPES) - 0.5, -0.5))
    panels[1].legend(loc="upper right", fontsize=8)
    figure.savefig(path, dpi=110)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--plot", metavar="FILE.png")
    parser.add_argument("--struct", action="store_true", help="also Torch-Struct, which is slow")
    args = parser.parse_args()
    warnings.filterwarnings("ignore", module="torch")

    print(f"{machine.native.__name__}, PyTorch {torch.__version__}")
    times: dict[tuple[str, int], list[dict[str, float]]] = {}
    for threads in (1, 2):
        torch.set_num_threads(threads)
        for shape in SHAPES:
            for task, calls in rivals(shape, struct=args.struct).items():
                slow = {name: calls.pop(name) for name in list(calls)[2:]}
                times.setdefault((task, threads), []).append(
                    seconds_per_call(calls) | seconds_per_call(slow, 1)
                )
    for (task, threads), rows in times.items():
        print(f"\n{task}, {threads} thread(s)")
        for shape, row in zip(SHAPES, rows, strict=True):
            cells = [
                f"{name} {1000 * s:.3f} ms ({s / row['chaintag']:.0f}×)" for name, s in row.items()
            ]
            print(f"  {shape!s:14}", *cells, sep="  ")
        mean = geometric_mean(row["pytorch-crf"] / row["chaintag"] for row in rows)
        print(f"  geometric mean against pytorch-crf: {mean:.0f}×")
    peak = peak_flops()
    print(f"\none core's peak: {peak / 1e9:.0f} GFLOP/s")
    for shape in sorted(SHAPES, key=lambda s: s[0] * s[1] * s[2] ** 2)[-2:]:
        flops = kernel_flops(shape)
        print(f"  {shape!s:14}  {flops / 1e9:.0f} GFLOP/s, {flops / peak:.0%} of it")
    if args.plot:
        plot(times, args.plot)


if __name__ == "__main__":
    main()
