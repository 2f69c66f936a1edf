"""The format in which a training began, whose rules and defaults it keeps when it is resumed."""

import json
from contextlib import suppress
from pathlib import Path

from safetensors import SafetensorError, safe_open

from chaintag.model.manifest import CHECKPOINT, FORMAT, MANIFEST


def stored_format(folder: Path) -> int:
    """The format of a folder's checkpoint, or else of its model, or else the newest."""
    # What is damaged or too new is refused later, by the code that loads it.
    with suppress(OSError, SafetensorError, LookupError, TypeError, ValueError, RecursionError):
        if (folder / CHECKPOINT).exists():
            with safe_open(folder / CHECKPOINT, "np") as file:
                number = json.loads(file.metadata()["chaintag"])["format"]
        else:
            number = json.loads((folder / MANIFEST).read_bytes())["chaintag_format"]
        if number in range(1, FORMAT):
            return int(number)
    return FORMAT
