"""Write the fixtures for a new format version: python tests/stored/make.py tests/stored/N

Those of a released version are never made again.
"""

import json
import os
import shutil
import sys
import tempfile
from dataclasses import replace
from pathlib import Path
from unittest.mock import patch

import numpy as np

sys.path.append(str(Path(__file__).parents[1]))

from helpers import save, station_of, submit, write_welds, write_yolo_set

from flawscope import boards, load, parts
from flawscope.boards.rig import Camera, Rig, write_rig
from flawscope.core.graph import Graph
from flawscope.demo.boards import generate_board, random_flaws
from flawscope.demo.parts import generate_weld
from flawscope.station.corrections import decide
from flawscope.station.log.rows import Correction

RULES = Path(__file__).resolve().parents[1] / "released_appearance.toml"
"""Presets may change, and the stored results are graded again."""


def tiny_backbone(folder):
    """The real one would add megabytes, and nothing to the format."""
    graph, rng = Graph(), np.random.default_rng(0)
    x = graph.node(
        "Conv", graph.pixels(), rng.normal(0, 0.2, (8, 3, 4, 4)).astype("f"), strides=[4, 4]
    )
    x = graph.node("MaxPool", x, kernel_shape=[4, 4], strides=[4, 4])
    x = graph.node("Conv", x, rng.normal(0, 0.3, (232, 8, 1, 1)).astype("f"))
    return graph.finish(graph.node("Transpose", x, perm=[0, 2, 3, 1]))


def save_model(model, name):
    """Without the path of this PC's training folder."""
    replace(model, recipe=replace(model.recipe, data="pictures")).save(f"{name}.flaw")


def main(folder, scratch):
    folder.mkdir()
    os.chdir(folder)
    board = generate_board(random_flaws(7, 2, 160), length_mm=160, mm_per_px=(0.6, 0.6)).pixels
    save(board, Path("board.png"))
    save(generate_weld(99, "pore", (64, 48))[0], Path("part.png"))
    planks = write_yolo_set(scratch / "planks", 16)
    welds = write_welds(scratch / "welds", 8, 3, flaws=["pore"], size=(64, 48))
    answers = {}
    for method in ("net", "bow", "bow-paper"):
        options = {"from_scratch": True, "minutes": 0.8} if method == "net" else {"words": 12}
        save_model(boards.train(planks, method=method, mm_per_px=0.6, **options), method)
        answers[method] = load(f"{method}.flaw").inspect("board.png", mm_per_px=0.6).to_dict()
    for method in ("auto", "patch", "sfd", "sfd-paper", "sgf", "spec"):
        with patch("flawscope.parts.training.method_choice.build_backbone", tiny_backbone):
            model = parts.train(welds, method=method)
        save_model(model, method)
        answers[method] = load(f"{method}.flaw").inspect("part.png").to_dict()
    Path("answers.json").write_text(json.dumps(answers) + "\n")
    camera = Camera(width=280, height=None, mm_per_px=(0.6, 0.6), distortion=(-0.02, 0.0))
    write_rig(Rig(camera, region_x=(8, 272), light=((90, 100, 90),)), "rig.toml")
    graded = load().inspect("board.png", mm_per_px=0.6, rules=RULES)
    Path("results.jsonl").write_text(graded.to_json() + "\n")
    with station_of(
        scratch, shutil.copy("sfd.flaw", scratch), mqtt="mqtt://127.0.0.1:1"
    ) as station:
        picture = Path("part.png").read_bytes()
        first = submit(station, "sfd", picture, "part.png")
        decide(station, first, Correction(label="pore"))
        submit(station, "sfd", picture, "part.png", review=True)
    shutil.copy(scratch / "log.sqlite", ".")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        main(Path(sys.argv[1]), Path(temporary))
