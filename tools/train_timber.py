"""Train the timber model that ships. docs/model-card.md gives the command."""

import argparse
from dataclasses import replace
from pathlib import Path

import timber_data

import flawscope
from flawscope.boards import BoardInspector
from flawscope.boards.recipe import BoardSummary
from flawscope.boards.training.train import learn

_THRESHOLD = 0.58
"""F1 on held-out runs is level from 0.5 to 0.7, and a missed knot costs more than a false one."""

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds wood/ and wood-masks/")
    parser.add_argument("out", type=Path)
    parser.add_argument("--minutes", type=float, required=True)
    parser.add_argument("--start-from", type=Path, help="a model that gives the first weights")
    given = parser.parse_args()
    flawscope.set_threads(1)

    start = flawscope.load(given.start_from) if given.start_from else None
    assert isinstance(start, BoardInspector | None)
    recipe = replace(timber_data.RECIPE, minutes=given.minutes)
    with timber_data.training_set(given.data) as boards:
        model = learn(boards, recipe, base=start, checkpoints=given.out.with_suffix(".training"))
    # Its held-out figures are for the threshold that training chose, so they are left out.
    summary = BoardSummary(
        pictures=model.summary.pictures, credit=timber_data.CREDIT, steps=model.summary.steps
    )
    replace(model, threshold=_THRESHOLD, summary=summary).save(given.out)
