"""The progress of a training, on standard error."""

from typing import TextIO, cast

from tqdm import tqdm

from chaintag.data.terminal import NoticeStream, notify
from chaintag.model import Epoch

_BAR = "training {percentage:3.0f}% |{bar}| {elapsed} gone, {remaining} left"


class Progress:
    """A line for each epoch and, on a terminal, a bar."""

    def __init__(self, *, epochs: int, finished: int, metric: str, quiet: bool) -> None:
        self.epochs, self.metric, self.quiet = epochs, metric, quiet
        self.bar = tqdm(
            total=1000,
            initial=1000 * finished // epochs,
            bar_format=_BAR,
            smoothing=0,
            leave=False,
            disable=quiet or None,
            file=cast("TextIO", NoticeStream()),
            dynamic_ncols=True,
        )

    def advance(self, share: float) -> None:
        self.bar.update(int(1000 * share) - self.bar.n)

    def say(self, message: str) -> None:
        if not self.quiet:
            self.bar.clear()
            notify(message)
            self.bar.refresh()

    def report(self, number: int, epoch: Epoch, *, best: bool) -> None:
        left = tqdm.format_interval((self.epochs - number) * epoch.seconds)
        mark = "*" if best else " "
        dev = "" if epoch.dev is None else f"dev {self.metric} {100 * epoch.dev:5.2f}{mark} "
        self.say(
            f"epoch {number:{len(str(self.epochs))}}/{self.epochs}  loss {epoch.loss:.4f}  "
            f"{dev}{epoch.seconds:.1f} s, {left} left"
        )
