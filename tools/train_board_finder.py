"""Train the board finder that ships. docs/model-card.md gives the command."""

import argparse
from pathlib import Path

import timber_data

import flawscope
from flawscope.boards.training.board_finder.train import train_board_finder

_EVERY = 2
"""Half of the frames are wood enough."""

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds wood/ and wood-masks/")
    parser.add_argument("out", type=Path)
    parser.add_argument("--minutes", type=float, required=True)
    given = parser.parse_args()
    flawscope.set_threads(1)

    with timber_data.training_set(given.data, every=_EVERY) as boards:
        checkpoint = given.out.with_suffix(".pt")
        graph = train_board_finder(
            boards.examples, boards.kinds, minutes=given.minutes, checkpoint=checkpoint
        )
    given.out.write_bytes(graph)
