"""Settings files in TOML."""

import tomllib
from pathlib import Path

from flawscope.core.errors import FlawscopeError
from flawscope.io.text import read_text

_MOST_BYTES = 2**20


def read_toml(path: Path) -> dict[str, object]:
    """Give a file's keys and tables, or say where it is not TOML."""
    text = read_text(path, limit=_MOST_BYTES)
    try:
        return tomllib.loads(text)
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        hint = ". Write paths with / in place of \\" if "\\" in text else ""
        if str(error).startswith("Invalid value"):
            hint = '. Text goes in straight quotes, as in name = "text"'
        raise FlawscopeError(f"{path} is not valid TOML: {error}{hint}") from error
