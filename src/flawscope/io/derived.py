"""Pictures in a data set that a tool made from its labels, and that show no board or part."""

import re
from pathlib import Path

_MASKS = re.compile(
    r"(.+[ _-])?masks|mask|gt|ground[ _-]?truth|segmentation(class|object)(png)?", re.IGNORECASE
)
_DRAWINGS = re.compile(r".*visuali[sz]ations?|(.+[ _-])?viz", re.IGNORECASE)


def holds_masks(folder_name: str) -> bool:
    """Whether a folder of this name holds masks."""
    return bool(_MASKS.fullmatch(folder_name))


def holds_drawings(folder: Path) -> bool:
    """Whether a folder holds pictures with their labels drawn on, as labelme's exports do."""
    return bool(_DRAWINGS.fullmatch(folder.name)) or (folder / "label_viz.png").exists()


def folders_between(root: Path, folder: Path) -> list[Path]:
    """Those on the way from `root` down to `folder`, with that one and without `root`."""
    depth = len(folder.parts) - len(root.parts)
    return [folder, *folder.parents][:depth][::-1]
