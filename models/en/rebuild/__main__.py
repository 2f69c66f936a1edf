"""Rebuilds the English model `en`. If it is killed, it goes on when it is run again."""

import argparse
import logging
import sys
from pathlib import Path

from chaintag.errors import ChaintagError
from models.en.rebuild import labelling, stages


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m models.en.rebuild", description=__doc__)
    add = parser.add_argument
    add("corpora", type=Path, help="the folder that holds the corpora's folders")
    add("work", type=Path, help="the folder for all that the build makes")
    add("--threads", type=int, metavar="N", help="for training; default: all")
    args = parser.parse_args()
    logging.basicConfig(format="%(asctime)s %(message)s")
    labelling.log.setLevel(logging.INFO)
    try:
        print(stages.Build(args.corpora, args.work, args.threads).model())
    except (ChaintagError, OSError) as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main()
