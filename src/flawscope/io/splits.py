"""The names that data sets give their splits."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Literal, NamedTuple, get_args

from flawscope.core.errors import FlawscopeError

Split = Literal["train", "val"]
SplitChoice = Literal["val", "train", "all"]

_NAME = re.compile(
    r"(?:(?:obj|data|images?)[ _-])?"
    r"(train|val|test)(?:ing|id|idation)?[0-9]*"
    r"(?:[ _-]?(?:set|data|images|public))?",
    re.IGNORECASE,
)


class SplitUse(NamedTuple):
    """Which of a data set's pictures were picked."""

    data: Path
    name: str | None
    """The split's, or `all`. None if the data set has no splits."""
    used: int
    others: dict[str, int]
    """How many pictures each of the other splits has."""

    @property
    def left_out(self) -> int:
        """How many pictures the other splits have together."""
        return sum(self.others.values())


def split_named(names: Iterable[str]) -> str | None:
    """`train`, `val` or `test`, if one of these folder names or words means it."""
    return next((m[1].lower() for name in names if (m := _NAME.fullmatch(name))), None)


def pick_split(splits: Mapping[Path, str | None], wanted: SplitChoice, root: Path) -> list[Path]:
    """The pictures of one split, or all where there are none. `test` stands in for `val`."""
    if wanted not in get_args(SplitChoice):
        raise FlawscopeError(f"`split` must be val, train or all; not {wanted}")
    present = set(splits.values())
    # The advice below is of no use for a zip, and CVAT calls a whole export `train`.
    if present <= {None} or (len(present) == 1 and root.suffix.lower() == ".zip"):
        return list(splits)
    if wanted == "all":
        return [path for path, split in splits.items() if split]
    name = "test" if wanted == "val" and "val" not in present else wanted
    if name not in present:
        other = min(split for split in present if split)
        or_all = ", or evaluate with `split` all" if wanted == "val" else ""
        raise FlawscopeError(
            f"{root} has a '{other}' split but no '{wanted}' split; "
            f"to use those pictures anyway, give the '{other}' folder itself{or_all}"
        )
    return [path for path, split in splits.items() if split == name]


def split_use(splits: Mapping[Path, str | None], picked: Sequence[Path], data: Path) -> SplitUse:
    """Count what `pick_split` picked, and what it left in other splits."""
    names = {splits[path] for path in picked}
    others = Counter(split for split in splits.values() if split and split not in names)
    name = "all" if len(names) > 1 else next(iter(names), None)
    return SplitUse(data, name, len(picked), dict(others))
