"""Boards of known size in scenes that mislead: each must be measured right, or not graded."""

from dataclasses import replace
from functools import partial

import cv2
import numpy as np
import timber
from numpy.random import Generator
from sheets import save_failures
from shots import BELT, Shot, ramp
from timing import Setting, say
from trials import Trial, inspected

from flawscope.boards import BoardInspector
from flawscope.core.arrays import Pixels
from flawscope.core.results import BoardResult, MeasuredBoard

_BOARDS, _FRAMES_IN_A_BOARD = 8, 6
_LENGTH_MM, _WIDTH_MM, _BELT_MM = 921, 144, 60
_MM_PER_PX = 0.5
_CAMERA_MM = 1200
_TOLERANCE = 0.03


def check(setting: Setting, model: BoardInspector) -> None:
    """Count the scenes in which all that was graded was measured within the tolerance."""
    count = setting.count(_BOARDS) + 1
    frames = timber.shots(setting, count * _FRAMES_IN_A_BOARD)
    planks = [_plank(frames[first::count]) for first in range(count)]
    scenes = {
        "alone": _alone,
        "a shadow along it, 40% as bright": partial(_shadowed, light=0.4),
        "a shadow along it, 15% as bright": partial(_shadowed, light=0.15),
        "a neighbour touching": partial(_with_neighbour, gap_mm=0),
        "a neighbour touching, 40 mm ahead": partial(_with_neighbour, gap_mm=0, ahead_mm=40),
        "a neighbour 1 mm away": partial(_with_neighbour, gap_mm=1),
        "a neighbour 3 mm away": partial(_with_neighbour, gap_mm=3),
        "one end nearer, by a slant of 10 degrees": partial(_slanted, degrees=10, axis=1),
        "one end nearer, by a slant of 25 degrees": partial(_slanted, degrees=25, axis=1),
        "one edge nearer, by a slant of 10 degrees": partial(_slanted, degrees=10, axis=0),
        "one edge nearer, by a slant of 25 degrees": partial(_slanted, degrees=25, axis=0),
    }
    say(f"{count - 1} boards of {_LENGTH_MM}x{_WIDTH_MM} mm", "wrong; right; not graded")
    for name, scene in scenes.items():
        shots = (scene(planks[i : i + 2], np.random.default_rng(i)) for i in range(count - 1))
        trials = inspected(model, shots, "appearance")
        wrong = [trial for trial in trials if _wrong_sizes(trial)]
        graded = sum(bool(trial.graded) for trial in trials)
        example = f" (such as {_wrong_sizes(wrong[0])[0]})" if wrong else ""
        say(f"  {name}", f"{len(wrong)}{example}; {graded - len(wrong)}; {len(trials) - graded}")
        save_failures(setting, f"wrong millimetres, {name}", wrong)


def _wrong_sizes(trial: Trial) -> list[str]:
    sizes = map(_size_mm, trial.graded)
    return [
        f"{length:.0f}x{width:.0f}"
        for length, width in sizes
        if max(abs(length / _LENGTH_MM - 1), abs(width / _WIDTH_MM - 1)) > _TOLERANCE
    ]


def _size_mm(result: BoardResult) -> tuple[float, float]:
    assert isinstance(result.board, MeasuredBoard)
    return result.board.length_mm, result.board.width_mm


def _px(mm: float) -> int:
    return round(mm / _MM_PER_PX)


def _plank(frames: list[Shot]) -> Pixels:
    """The frames' wood without their belt, end to end, at exactly the board's size."""
    pieces = []
    for frame in frames:
        left, right = (round(edge / frame.scale[0]) for edge in frame.edges_mm())
        wood = frame.pixels[:, left + 4 : right - 4]
        pieces.append(cv2.resize(wood, (_px(_WIDTH_MM), len(wood)), interpolation=cv2.INTER_AREA))
    return cv2.resize(np.vstack(pieces), (_px(_WIDTH_MM), _px(_LENGTH_MM)))


def _on_belt(placed: list[tuple[Pixels, float, float]], rng: Generator, ends_mm: float = 0) -> Shot:
    """Planks, each at an x and y in millimetres, with belt all round and more beyond the ends."""
    left, top = _px(_BELT_MM), _px(_BELT_MM + ends_mm)
    width = max(_px(x + _WIDTH_MM) for _, x, _ in placed) + 2 * left
    height = max(_px(y + _LENGTH_MM) for _, _, y in placed) + 2 * top
    pixels = np.uint8(BELT) + rng.integers(0, 6, (height, width, 1), np.uint8)
    for plank, x, y in placed:
        row, column = top + _px(y), left + _px(x)
        pixels[row : row + plank.shape[0], column : column + plank.shape[1]] = plank
    return Shot("stack", pixels, (_MM_PER_PX, _MM_PER_PX))


def _alone(planks: list[Pixels], rng: Generator) -> Shot:
    return _on_belt([(planks[0], 0, 0)], rng)


def _shadowed(planks: list[Pixels], rng: Generator, *, light: float) -> Shot:
    """The shadow of a fence lies over a fifth to two fifths of the width."""
    shot = _alone(planks, rng)
    x, _ = shot.grid_mm()
    shadow = ramp(_BELT_MM + rng.uniform(0.2, 0.4) * _WIDTH_MM - x, rng.uniform(2, 10))
    return shot.showing(shot.levels * (1 - (1 - light) * shadow)[..., None])


def _with_neighbour(
    planks: list[Pixels], rng: Generator, *, gap_mm: float, ahead_mm: float = 0
) -> Shot:
    return _on_belt([(planks[0], 0, 0), (planks[1], _WIDTH_MM + gap_mm, ahead_mm)], rng)


def _slanted(planks: list[Pixels], rng: Generator, *, degrees: float, axis: int) -> Shot:
    """The belt tilts away along x (0) or y (1). The scale is that at the board's middle."""
    shot = _on_belt([(planks[0], 0, 0)], rng, ends_mm=60)
    angle = np.radians(degrees) * rng.choice([-1, 1])
    centred, tilt = np.eye(3), np.eye(3)
    centred[:2, 2] = -np.array(shot.size) / 2
    tilt[axis, axis], tilt[2, axis] = np.cos(angle), np.sin(angle) / _px(_CAMERA_MM)
    view = np.linalg.inv(centred) @ tilt @ centred
    pixels = cv2.warpPerspective(shot.pixels, view, shot.size, borderMode=cv2.BORDER_REPLICATE)
    return replace(shot, pixels=pixels)
