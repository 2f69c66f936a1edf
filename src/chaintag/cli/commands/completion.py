"""Print a script that makes a shell complete these commands."""

import argparse
import re

_PATH = re.compile(r"\b(FILE|MODEL|TEACHER|TRAIN|DEV|DATA|TEXT|GOLD|PREDICTED|IN|OUT)\b")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("shell", choices=("bash", "zsh", "tcsh"))


def run(args: argparse.Namespace) -> None:
    import shtab

    from chaintag.data.tagset import SCHEMES
    from chaintag.data.write.output import open_output
    from chaintag.model import Settings
    from chaintag.training.recipe import built_in_recipes

    offered = {
        "recipe": list(built_in_recipes()),
        "scheme": [scheme for scheme in SCHEMES if scheme != "plain"],
        "set": [f"{key}=" for key in Settings().as_json()],
    }
    parser, commands = args.parsers
    for command in commands.values():
        for action in command._actions:
            if action.dest in offered:
                action.choices = offered[action.dest]
            elif _PATH.search(action.metavar or action.dest.upper()) and action.dest != "text":
                action.complete = shtab.FILE
    with open_output(None):
        print(shtab.complete(parser, args.shell))
