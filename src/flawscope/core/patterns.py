"""Patterns that tell from a file's name which part, run or board it shows."""

import re
from collections.abc import Sequence
from pathlib import Path

from flawscope.core.errors import FlawscopeError

_ROBOFLOW_COPY = re.compile(r"(.+?)\.rf\.[0-9a-z]+", re.IGNORECASE)


def check_pattern(pattern: str | None, *, setting: str) -> None:
    """Refuse a `setting` that is no regular expression."""
    try:
        re.compile(pattern or "")
    except re.error as error:
        raise FlawscopeError(
            f"`{setting}` {pattern} is not a regular expression: {error}"
        ) from error


def capture(path: Path, pattern: str) -> str | None:
    """The first capture of `pattern` in a file's name, or all that it matches if it has none."""
    match = re.search(pattern, path.name)
    return match.group(min(match.re.groups, 1)) if match else None


def captures(paths: Sequence[Path], pattern: str, *, setting: str) -> list[str]:
    """Each name's `capture`. A name that does not match is an error."""
    names = []
    for path in paths:
        if (name := capture(path, pattern)) is None:
            raise FlawscopeError(f"`{setting}` {pattern} does not match the name of {path}")
        names.append(name)
    return names


def original_name(path: Path) -> str | None:
    """NAME, if this is one of the altered copies that Roboflow calls `NAME.rf.HASH`."""
    match = _ROBOFLOW_COPY.match(path.stem)
    return match[1] if match else None


def group_names(paths: Sequence[Path], pattern: str | None) -> list[str | Path]:
    """Each name's `capture`. A picture without one, such as an upload, is a group by itself."""
    names = [capture(path, pattern) if pattern else None for path in paths]
    return [path if name is None else name for path, name in zip(paths, names, strict=True)]
