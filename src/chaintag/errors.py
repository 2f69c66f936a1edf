"""What chaintag raises and warns with when the fault is in what it was given."""


class ChaintagError(ValueError):
    """Bad input. The message names the place, the cause and the way out."""


class ChaintagWarning(UserWarning):
    """Input that was read, but that its owner should look at."""
