"""The options of the commands that train."""

import argparse
from pathlib import Path
from typing import TYPE_CHECKING, Any

from chaintag.cli.options import add_reading_options, add_threads_option, positive, reading_options

if TYPE_CHECKING:
    from chaintag.training.job import Job


def add_training_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "--recipe",
        metavar="NAME|FILE.toml",
        help="fast (default), ma-hovy, features or transformer",
    )
    add(
        "--set",
        action="append",
        default=[],
        type=_setting,
        metavar="KEY=VALUE",
        help="change a setting of the recipe, such as head=pair-crf or objective=risk",
    )
    add(
        "--vectors",
        metavar="FILE|NAME",
        help="word vectors as GloVe, word2vec or fastText text; a model, such as en, to take "
        "them from; or a Hugging Face encoder",
    )
    add("--epochs", type=positive, metavar="N", help="default: chosen from the corpus's size")
    add("--seed", type=int, default=0, metavar="N", help="default: %(default)s")
    add_threads_option(parser)
    add_reading_options(parser)


def add_folder_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--out", required=True, metavar="MODEL", help="the folder to write the model to")
    add(
        "--dev",
        action="append",
        help="a labelled file that picks the best epoch; may be repeated (default: held-out data)",
    )
    existing = parser.add_mutually_exclusive_group()
    existing.add_argument("--resume", action="store_true", help="continue a stopped training")
    existing.add_argument("--overwrite", action="store_true", help="replace the model in MODEL")


def add_source_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "--from",
        dest="from_model",
        metavar="MODEL",
        help="fine-tune this model, which is not changed",
    )
    add(
        "--replace-types",
        action="store_true",
        help="with --from: learn only the new types and layers, in place of the model's",
    )


def job_of(args: argparse.Namespace, **further: Any) -> "Job":
    from chaintag.training.job import Job
    from chaintag.training.steps import source_and_recipe

    if "out" in args:
        further |= {"out": Path(args.out), "resume": args.resume, "overwrite": args.overwrite}
    changes = dict(args.set) | ({"epochs": args.epochs} if args.epochs else {})
    name = getattr(args, "from_model", None)
    source, recipe = source_and_recipe(name, args.recipe, changes, further.get("out"))
    return Job(
        recipe=recipe,
        source_model=source,
        replace_types=getattr(args, "replace_types", False),
        vectors=args.vectors,
        seed=args.seed,
        threads=args.threads,
        reading=reading_options(args),
        **further,
    )


def _setting(text: str) -> tuple[str, object]:
    """An argument's type: KEY=VALUE, where the value is TOML or else a bare word."""
    import tomllib

    key, sign, value = (part.strip() for part in text.partition("="))
    if not (key and sign):
        raise argparse.ArgumentTypeError(f"expected KEY=VALUE, but found {text!r}")
    try:
        parsed = tomllib.loads(f"value = {value}")["value"]
        repr(parsed)  # Messages show the value, which Python can parse more of than it can print.
    except tomllib.TOMLDecodeError:
        return key, value
    except RecursionError:
        raise argparse.ArgumentTypeError(f"the value of {key} is nested too deeply") from None
    except ValueError:
        raise argparse.ArgumentTypeError(f"the value of {key} has too many digits") from None
    return key, parsed
