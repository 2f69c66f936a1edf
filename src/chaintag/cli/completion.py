"""Print a script that makes a shell complete these commands."""

import argparse


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("shell", choices=("bash", "zsh", "tcsh"))


def run(args: argparse.Namespace) -> None:
    import shtab

    parser, commands = args.parsers
    for command in commands.values():
        for action in command._actions:
            if action.nargs != 0 and not (action.choices or action.type):
                action.complete = shtab.FILE
    print(shtab.complete(parser, args.shell))
