"""Train the timber model that ships. docs/model-card.md gives the command."""

import argparse
from dataclasses import replace
from pathlib import Path

import timber_data

import flawscope
from flawscope.boards import BoardInspector
from flawscope.boards.training.train import learn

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
    replace(model, summary=replace(model.summary, credit=timber_data.CREDIT)).save(given.out)
