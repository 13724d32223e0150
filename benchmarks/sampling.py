"""The training pictures that Flawscope and its peers are both given."""

import random
from pathlib import Path


def sample(folder: Path, count: int, seed: int = 0) -> list[Path]:
    """A seeded draw from the files in `folder`."""
    files = sorted(folder.iterdir())
    return random.Random(seed).sample(files, min(count, len(files)))
