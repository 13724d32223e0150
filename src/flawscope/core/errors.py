"""The errors that users are meant to read."""

import re
from collections.abc import Callable
from importlib.util import find_spec
from typing import Any

_SETTING = re.compile(r"(?<![^\s(])`([a-z_]+)`(?!\.?[\w/\\])")
"""A setting stands as a word by itself, which backticks within a file's name do not."""


class FlawscopeError(Exception):
    """Something the user can put right. The message names the cause."""


class PictureError(FlawscopeError):
    """One picture could not be read or judged. A batch goes on without it."""


class IncompletePicture(PictureError):
    """A file that may still be being written: it is empty, cut off, or only partly filled."""


class BlankPicture(IncompletePicture):
    """An uncompressed file whose pixels are all zero. Only as a mask does that say anything."""


def require_extra(extra: str, purpose: str, *modules: str) -> None:
    """Say how to install an optional part, if it is missing."""
    if not all(find_spec(module) for module in modules):
        raise FlawscopeError(
            f"{purpose} needs the '{extra}' extra. In the Flawscope folder, run: "
            f'pip install ".[{extra}]"'
        )


def with_settings_as(message: str, known_as: Callable[[str], str]) -> str:
    """Messages put a setting's name in backticks; this puts it as their reader knows it."""
    return _SETTING.sub(lambda match: known_as(match[1]), message)


def first_problem(error: Any) -> str:
    """A Pydantic validation error as one line that names the key."""
    problem = error.errors(include_url=False)[0]
    parts = (f" {part + 1}" if isinstance(part, int) else f", {part}" for part in problem["loc"])
    key = "".join(parts).lstrip(", ")
    text = problem["msg"].removeprefix("Value error, ")
    return f"{key}: {text}" if key else text
