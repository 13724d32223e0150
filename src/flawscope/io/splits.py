"""The names that data sets give their splits."""

import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Literal

from flawscope.core.errors import FlawscopeError

Split = Literal["train", "val"]

_NAME = re.compile(
    r"(?:(?:obj|data|images?)[ _-])?"
    r"(train|val|test)(?:ing|id|idation)?[0-9]*"
    r"(?:[ _-]?(?:set|data|images|public))?",
    re.IGNORECASE,
)


def split_named(names: Iterable[str]) -> str | None:
    """`train`, `val` or `test`, if one of these folder names or words means it."""
    return next((m[1].lower() for name in names if (m := _NAME.fullmatch(name))), None)


def pick_split(splits: Mapping[Path, str | None], wanted: Split, root: Path) -> list[Path]:
    """The pictures of one split, or all where there are none. `test` stands in for `val`."""
    present = set(splits.values())
    # The advice below is of no use for a zip, and CVAT calls a whole export `train`.
    if present <= {None} or (len(present) == 1 and root.suffix.lower() == ".zip"):
        return list(splits)
    name = "test" if wanted == "val" and "val" not in present else wanted
    if name not in present:
        other = min(split for split in present if split)
        raise FlawscopeError(
            f"{root} has a '{other}' split but no '{wanted}' split; "
            f"to use those pictures anyway, give the '{other}' folder itself"
        )
    return [path for path, split in splits.items() if split == name]
