"""Re-exports that cost nothing until they are used, which keeps the command quick to start."""

from collections.abc import Callable
from importlib import import_module
from typing import Any


def exporter(package: str, homes: dict[str, str]) -> Callable[[str], Any]:
    """A module `__getattr__` that finds each name in the submodule that `homes` gives."""

    def find(name: str) -> Any:
        if name not in homes:
            raise AttributeError(f"module {package!r} has no attribute {name!r}")
        return getattr(import_module(f"{package}.{homes[name]}"), name)

    return find
