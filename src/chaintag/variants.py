"""A table of the variations that one setting chooses among."""

from importlib import import_module
from typing import Generic, TypeVar

from chaintag.errors import ChaintagError

Entry = TypeVar("Entry")


class Variants(Generic[Entry]):
    """`modules` maps each value of the setting to the module that defines it, as `ENTRY`.

    A module is imported only when it is chosen, so one may need PyTorch and the others not.
    """

    def __init__(self, setting: str, modules: dict[str, str]) -> None:
        self.setting, self.modules = setting, modules

    def check(self, name: str) -> None:
        """Refuses a name that the table lacks."""
        if name not in self.modules:
            raise ChaintagError(
                f"the setting {self.setting!r} must be one of {', '.join(self.modules)}, "
                f"but is {name!r}"
            )

    def __getitem__(self, name: str) -> Entry:
        self.check(name)
        entry: Entry = import_module(self.modules[name]).ENTRY
        return entry
