"""The training pictures that Flawscope and its peers are both given."""

import random
import shutil
import tempfile
from collections.abc import Iterable, Mapping
from pathlib import Path

PART_GROUP = r"^(\d+)_"


def sample(folder: Path, count: int, seed: int = 0) -> list[Path]:
    """A seeded draw from the files in `folder`."""
    files = sorted(folder.iterdir())
    return random.Random(seed).sample(files, min(count, len(files)))


def folder_of(scratch: Path, subfolders: Mapping[str, Iterable[Path]]) -> Path:
    """A new folder with copies of these files."""
    root = Path(tempfile.mkdtemp(dir=scratch))
    for name, files in subfolders.items():
        for file in files:
            (root / name).mkdir(parents=True, exist_ok=True)
            shutil.copyfile(file, root / name / file.name)
    return root


def some_parts(scratch: Path, data: Path, good: int, defective: int, seed: int = 0) -> Path:
    """A training set drawn from `data`'s own, with the masks of its defective pictures."""
    bad = sample(data / "train" / "defective", defective, seed) if defective else []
    masks = [mask for file in bad if (mask := data / "masks" / f"{file.stem}.png").exists()]
    return folder_of(
        scratch,
        {"good": sample(data / "train" / "good", good, seed), "defective": bad, "masks": masks},
    )
