"""Makes Ma and Hovy's table of four models. Run it again to go on where it stopped."""

import argparse

from benchmarks.experiments import Experiment, Result, add_arguments, print_table, run_all

FREE = {"head": "independent", "constrain": False}
MODELS = {
    "BRNN": FREE | {"encoder": "rnn", "characters": "none"},
    "BLSTM": FREE | {"characters": "none"},
    "BLSTM-CNN": FREE,
    "BLSTM-CNN-CRF": {},
}


def cells(pos: Result | None, ner: Result | None) -> list[str]:
    parts = ("dev", "test")
    row = [" / ".join(f"{100 * pos['default'][p]['accuracy']:.2f}" for p in parts) if pos else "-"]
    for part in parts:
        keys = ("precision", "recall", "f1")
        row.append(" / ".join(f"{100 * ner['default'][part][k]:.2f}" for k in keys) if ner else "-")
    row.append(str(ner.get("free", {"illegal": 0})["illegal"]) if ner else "-")
    return [*row, " / ".join(f"{r['epoch_seconds']:.1f}" if r else "-" for r in (pos, ner))]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    files = ("TRAIN", "DEV", "TEST")
    parser.add_argument("--ner", nargs=3, metavar=files, required=True, help="CoNLL-2003")
    parser.add_argument(
        "--pos", nargs=3, metavar=files, required=True, help="CoNLL-U, for its XPOS"
    )
    add_arguments(parser)
    args = parser.parse_args()

    experiments = {
        f"{task}-{model}": Experiment(
            tuple(getattr(args, task)), args.vectors, "ma-hovy", settings, column=column
        )
        for task, column in (("ner", None), ("pos", "xpos"))
        for model, settings in MODELS.items()
    }
    results = run_all(experiments, args)
    print_table(
        [
            "ours",
            "POS dev / test",
            "NER dev P / R / F1",
            "test P / R / F1",
            "illegal",
            "s an epoch",
        ],
        [[name, *cells(results.get(f"pos-{name}"), results.get(f"ner-{name}"))] for name in MODELS],
    )


if __name__ == "__main__":
    main()
