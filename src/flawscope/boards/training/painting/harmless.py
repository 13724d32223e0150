"""What saws, people and other species leave on wood that is still clear."""

import math

import cv2
import numpy as np

from flawscope.boards.training.painting.canvas import PX_PER_MM, Canvas
from flawscope.core.arrays import Array

_SIGNS = list("ABCDEFGHKLMNOPRSTUXZ0123456789-/ ")
_INKS = [(0.2, 0.23, 0.35), (0.2, 0.3, 1.1), (0.95, 0.25, 0.3), (0.25, 0.6, 0.6), (0.1, 0.1, 0.15)]


def saw_marks(canvas: Canvas) -> None:
    """Rule the lines of a band saw, or the arcs of a circular one, across the grain."""
    rng = canvas.rng
    bend = 0 if canvas.chance(0.4) else 1 / canvas.between(200, 900)
    along = canvas.y + rng.normal(0, 0.2) * canvas.x
    along = along + bend * (canvas.x - rng.uniform(-50, 200)) ** 2
    teeth = along / canvas.between(2, 16)
    wave = np.sin(2 * math.pi * teeth)
    shapes = [wave, np.tanh(4 * (wave - rng.uniform(0, 0.7))), 2 * (teeth % 1) - 1]
    depths = 1 + rng.uniform(0, 0.6) * rng.standard_normal(64, np.float32)[teeth.astype(int) % 64]
    marks = shapes[rng.integers(3)] * depths * (1 + rng.uniform(0, 0.4) * canvas.noise(30, 30))
    canvas.shade(1 - rng.uniform(0.03, 0.17) * marks)


def rough_surface(canvas: Canvas) -> None:
    """Raise torn fibres, which glint and cast small shadows."""
    rng = canvas.rng
    step = canvas.between(0.6, 1.8)
    fibres = canvas.noise(step, step * canvas.between(0.7, 4))
    unevenly = 1 + rng.uniform(0, 0.6) * canvas.noise(15, 40)
    canvas.shade(1 + rng.uniform(0.02, 0.09) * fibres * unevenly)


def bold_grain(canvas: Canvas) -> None:
    """Add the dark latewood of pine or larch, straight or in the arches of a flat-sawn board."""
    rng = canvas.rng
    across = canvas.x - rng.uniform(-40, 180) + rng.uniform(0.3, 2) * canvas.noise(25, 120)
    from_pith = rng.uniform(0, 90) + rng.normal(0, 0.08) * canvas.y + canvas.noise(30, 60)
    years = np.hypot(across, from_pith) / canvas.between(2, 8)
    late = cv2.GaussianBlur((years % 1) ** rng.uniform(1, 3), (0, 0), rng.uniform(0.6, 1.8))
    latewood = canvas.colour((0.8, 0.68, 0.55), 0.03) ** rng.uniform(0.3, 1.2)
    canvas.tint(latewood, late)
    canvas.tint(latewood**-0.3, np.ones_like(late))


def pencil(canvas: Canvas) -> None:
    """Draw strokes, rings and figures in pencil or crayon."""
    rng = canvas.rng
    drawing = np.zeros(canvas.wood.shape, np.uint8)
    is_crayon = canvas.chance(0.35)
    thickness = int(rng.integers(3, 8) if is_crayon else rng.integers(1, 3))
    for _ in range(rng.integers(1, 4)):
        centre, size = canvas.anywhere() * PX_PER_MM, canvas.between(6, 50) * PX_PER_MM
        if canvas.chance(0.3):
            _write(canvas, drawing, cv2.FONT_HERSHEY_SCRIPT_SIMPLEX, thickness)
            continue
        if canvas.chance(0.3):
            turns = np.linspace(0, rng.uniform(5, 8), 40) + rng.uniform(0, 7)
            turns *= rng.choice([1, 1, 4])
            points = np.column_stack([np.cos(turns), np.sin(turns)]) * rng.uniform(0.3, 0.7, 2)
            points += np.linspace(-1, 1, 40)[:, None] * rng.normal(0, np.ptp(turns) / 30, 2)
        else:
            # A stroke along the grain is left out: nothing tells it from a crack.
            knees = rng.normal(0, (1, 0.5), (rng.integers(2, 6), 2))
            knees[:, 0] += np.linspace(-1, 1, len(knees))
            points = cv2.resize(knees, (2, 40), interpolation=cv2.INTER_CUBIC)
        stroke = (centre + size * points).astype(np.int32)
        cv2.polylines(drawing, [stroke], False, 255, thickness, cv2.LINE_AA)
    _ink(canvas, drawing, _INKS[rng.integers(5)] if is_crayon else (0.38, 0.45, 0.68))


def stamp(canvas: Canvas) -> None:
    """Print a few lines of letters, perhaps in a frame or a ring."""
    rng = canvas.rng
    drawing = np.zeros(canvas.wood.shape, np.uint8)
    font = int(rng.choice([cv2.FONT_HERSHEY_SIMPLEX, cv2.FONT_HERSHEY_TRIPLEX]))
    _write(canvas, drawing, font, int(rng.integers(1, 5)), framed=canvas.chance(0.6))
    _ink(canvas, drawing, _INKS[rng.integers(5)])


def _write(canvas: Canvas, drawing: Array, font: int, thickness: int, framed: bool = False) -> None:
    rng = canvas.rng
    sheet = np.zeros((240, 240), np.uint8)
    zoom, lines, letters = canvas.between(0.4, 1.4), rng.integers(1, 4), rng.integers(1, 7)
    half_width, line_height = int(10 * zoom * letters), int(30 * zoom)
    for line in range(lines):
        start = (120 - half_width, int(120 + (line + 0.85 - lines / 2) * line_height))
        text = "".join(rng.choice(_SIGNS, letters))
        cv2.putText(sheet, text, start, font, zoom, 255, thickness, cv2.LINE_AA)
    half = np.array([half_width + 8, lines * line_height // 2 + 6])
    if framed and canvas.chance(0.5):
        cv2.rectangle(sheet, (120 - half).tolist(), (120 + half).tolist(), 255, thickness)
    elif framed:
        cv2.ellipse(sheet, ((120, 120), (2.5 * half).tolist(), 0), 255, thickness, cv2.LINE_AA)
    degrees = 90 * rng.integers(4) + rng.normal(0, 15)
    matrix = cv2.getRotationMatrix2D((120, 120), float(degrees), 1)
    matrix[:, 2] += canvas.anywhere() * PX_PER_MM - 120
    np.maximum(drawing, cv2.warpAffine(sheet, matrix, canvas.size.tolist()), out=drawing)


def _ink(canvas: Canvas, drawing: Array, colour: tuple[float, float, float]) -> None:
    rng = canvas.rng
    patchy = rng.uniform(0.5, 1) + rng.uniform(0, 0.25) * canvas.noise(1, canvas.between(1, 6))
    lay_on = canvas.tint if canvas.chance(0.5) else canvas.cover
    lay_on(canvas.colour(colour, 0.1), drawing / np.float32(255) * patchy)
