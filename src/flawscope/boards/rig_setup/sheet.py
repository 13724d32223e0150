"""The calibration sheet's pattern: a chessboard with a numbered marker in each white square."""

from dataclasses import dataclass
from typing import Any, Literal

import cv2
import numpy as np

from flawscope.core.arrays import Pixels

Paper = Literal["a4", "letter", "a3"]

RULER_MM = 170
"""The length of the printed ruler, which tells whether the printer kept the size."""

_CELLS_A_MARKER = 6
"""Four bits and a black border."""


@dataclass(frozen=True)
class Pattern:
    """A ChArUco board. Printed sheets stay in use, so these figures must never change."""

    columns: int
    rows: int
    cells_a_square: int
    cell_mm: float
    first_marker: int
    """Each pattern has markers of its own, by which it is told from the other."""

    @property
    def square_mm(self) -> float:
        """The side of a square of the chessboard."""
        return self.cells_a_square * self.cell_mm

    @property
    def size_mm(self) -> tuple[float, float]:
        """Width and height."""
        return self.columns * self.square_mm, self.rows * self.square_mm

    def board(self) -> Any:
        """Describe it to OpenCV, in millimetres."""
        markers = self.first_marker + np.arange(self.columns * self.rows // 2)
        return cv2.aruco.CharucoBoard(
            (self.columns, self.rows),
            self.square_mm,
            _CELLS_A_MARKER * self.cell_mm,
            cv2.aruco.getPredefinedDictionary(cv2.aruco.DICT_4X4_100),
            markers,
        )

    def cells(self) -> Pixels:
        """Draw it in black and white, with one pixel for each cell."""
        rows, columns = np.indices((self.rows, self.columns))
        is_white = (rows + columns) % 2 == 1
        side = self.cells_a_square
        cells = np.kron(is_white, np.full((side, side), 255)).astype(np.uint8)
        dictionary = self.board().getDictionary()
        margin = (side - _CELLS_A_MARKER) // 2
        for number, (top, left) in enumerate(np.argwhere(is_white) * side + margin):
            marker = dictionary.generateImageMarker(self.first_marker + number, _CELLS_A_MARKER)
            cells[top : top + _CELLS_A_MARKER, left : left + _CELLS_A_MARKER] = marker
        return cells


SMALL = Pattern(columns=8, rows=9, cells_a_square=8, cell_mm=2.75, first_marker=0)
"""It fits both A4 and Letter."""
LARGE = Pattern(columns=9, rows=11, cells_a_square=8, cell_mm=3.625, first_marker=40)
PATTERNS: dict[Paper, Pattern] = {"a4": SMALL, "letter": SMALL, "a3": LARGE}
