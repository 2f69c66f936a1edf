"""Waits for a file that another process has open, which Windows will not replace or delete."""

import sys
import time
from collections.abc import Callable
from typing import ParamSpec, TypeVar

P = ParamSpec("P")
T = TypeVar("T")

# In seconds. A reader of a model, a virus scanner or an indexer soon lets go.
PAUSES = (0.01, 0.03, 0.1, 0.3, 0.6, 1, 1, 2) if sys.platform == "win32" else ()


def patiently(action: Callable[P, T], *arguments: P.args, **options: P.kwargs) -> T:
    """Calls `action`. On Windows, it tries again for five seconds if permission is denied."""
    for pause in PAUSES:
        try:
            return action(*arguments, **options)
        except PermissionError:
            time.sleep(pause)
    return action(*arguments, **options)
