"""Measured results of boards, made without a picture or a model."""

from dataclasses import replace

from flawscope.boards.geometry.measuring import knottiness
from flawscope.boards.options import BoardOptions
from flawscope.core.results import BoardResult, MeasuredBoard, MeasuredDefect


def defect(kind, along, size, *, length=None, score=0.9, to_edge=30):
    length = length or size
    return MeasuredDefect(
        kind,
        (0, 0, 1, 1),
        score,
        start_mm=along - length / 2,
        end_mm=along + length / 2,
        along_mm=along,
        across_mm=50,
        width_mm=size,
        length_mm=length,
        diameter_mm=(size + length) / 2,
        to_edge_mm=to_edge,
    )


def face(*defects, length=3000, width=100, **more):
    board = MeasuredBoard([], "y", length, width, 0, True, knottiness(defects, length, width))
    return BoardResult(
        image="a",
        outcome="found",
        size=(1, 1),
        defects=[*defects],
        board=board,
        mm_per_px=(1, 1),
        min_score=0.5,
        **more,
    )


def decide(result, rules=None, products=None, saw=None):
    return BoardOptions().changed(rules=rules, products=products, saw=saw).decisions.decide(result)


def decide_board(faces, rules=None, products=None, saw=None):
    """Decides the faces together, and gives the first."""
    faces = [replace(one, board_id="b", faces=len(faces)) for one in faces]
    return BoardOptions().changed(rules=rules, products=products, saw=saw).decisions.apply(faces)[0]
