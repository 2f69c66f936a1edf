"""Compares heads, objectives and decoders under the fast recipe. Run it again to go on."""

import argparse
from statistics import mean, stdev

from benchmarks.experiments import BASIC, Experiment, Result, add_arguments, print_table, run_all

VARIANTS = {
    "crf": {},
    "independent": {"head": "independent"},
    "history": {"head": "history"},
    "pair-crf": {"head": "pair-crf"},
    "max-margin": {"objective": "max-margin"},
    "softmax-margin": {"objective": "softmax-margin"},
    "risk": {"objective": "risk"},
    "raml": {"objective": "raml"},
    "recall": {"objective": "softmax-margin", "miss_cost": 6.0, "false_alarm_cost": 0.0},
}
DECODERS = {"crf": (None, "marginal", "f1", "greedy", "beam"), "history": (None, "greedy")}


def spread(values: list[float]) -> str:
    return f"{100 * mean(values):.2f}" + (f" ± {100 * stdev(values):.2f}" if values[1:] else "")


def cells(runs: list[Result], decoder: str) -> list[str]:
    keys = [("dev", "f1"), ("test", "precision"), ("test", "recall"), ("test", "f1")]
    return [
        spread([run[decoder][part][key] for run in runs]) if part in runs[0][decoder] else "-"
        for part, key in keys
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs=3, metavar="FILE", help="train, dev and test")
    parser.add_argument("--seeds", type=int, default=3)
    add_arguments(parser)
    args = parser.parse_args()

    experiments = {
        f"{name}-{seed}": Experiment(
            tuple(args.files),
            args.vectors,
            "fast",
            BASIC | settings,
            seed,
            decoders=DECODERS.get(name, (None,)),
        )
        for seed in range(args.seeds)
        for name, settings in VARIANTS.items()
    }
    results = run_all(experiments, args)
    trained, decoded = [], []
    for name in VARIANTS:
        runs = [results[key] for seed in range(args.seeds) if (key := f"{name}-{seed}") in results]
        if not runs:
            continue
        seconds = f"{min(run['epoch_seconds'] for run in runs):.1f}"
        trained.append([name, *cells(runs, "default"), seconds, str(len(runs))])
        decoded += [[f"{name}, {d}", *cells(runs, d)] for d in DECODERS.get(name, ()) if d]
        if "free" in runs[0]:
            illegal = mean(run["free"]["illegal"] for run in runs)
            decoded.append(
                [f"{name}, freely ({illegal:.0f} illegal sentences)", *cells(runs, "free")]
            )
    scores = ["dev F1", "test precision", "test recall", "test F1"]
    print_table(["model", *scores, "s an epoch", "seeds"], trained)
    print_table(["decoder", *scores], decoded)


if __name__ == "__main__":
    main()
