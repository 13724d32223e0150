"""Train the judge of blur, noise and haze that ships. docs/model-card.md gives the command."""

import argparse
from pathlib import Path

import timber_data

from flawscope.boards.training.sight import train_sharpness

_EVERY = 7
"""One frame in so many is wood enough."""

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds wood/ and wood-masks/")
    parser.add_argument("out", type=Path)
    given = parser.parse_args()
    with timber_data.training_set(given.data, every=_EVERY) as boards:
        given.out.write_bytes(train_sharpness(boards.examples, boards.kinds))
