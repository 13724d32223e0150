"""The calibration sheet, drawn true to size."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import PathPatch
from matplotlib.path import Path as Shape

from flawscope.boards.rig_setup.sheet import PATTERNS, RULER_MM, Paper, Pattern
from flawscope.core.errors import FlawscopeError
from flawscope.io.atomic import replacing

PAPER_MM: dict[Paper, tuple[float, float]] = {
    "a4": (210, 297),
    "letter": (215.9, 279.4),
    "a3": (297, 420),
}
PNG_PX_PER_MM = 12

_MM_PER_INCH = 25.4
_BELOW_PATTERN_MM = 54
"""The room for the ruler and the text. With it, an A4 page also prints whole on Letter."""
_RULER_GAP_MM = 7
_TEXT_GAP_MM = 20
_INSTRUCTIONS = f"""\
1. Print at actual size (100%), on matt paper. The ruler above must be {RULER_MM} mm long.
    If it is not, measure it to half a millimetre and give that length as `ruler` in step 5.
2. Tape the sheet flat on a board, so that it is at the height of the wood's face, not on the belt.
    If the board is narrower than the sheet, glue the sheet to thin, stiff card.
3. Take a picture with the camera set as it is for boards. The sheet may lie any way round.
4. If the view is over twice as long as the sheet, take more pictures, with the sheet near each end.
5. Run:  flawscope rig setup PICTURES_OF_BOARDS `out` rig.toml `sheet` PICTURE `sheet` ANOTHER"""


def write_sheet(path: Path, paper: Paper = "a4", *, reword: Callable[[str], str] = str) -> None:
    """Save the sheet as a PDF or a PNG, as the name ends. Its text is passed through `reword`."""
    kind = path.suffix.lower().removeprefix(".")
    if kind not in ("pdf", "png"):
        raise FlawscopeError(f"the sheet is saved as .pdf or .png, which {path.name} is not")
    pattern, (width, height) = PATTERNS[paper], PAPER_MM[paper]
    figure = Figure(figsize=(width / _MM_PER_INCH, height / _MM_PER_INCH))
    page = figure.add_axes((0, 0, 1, 1), xlim=(0, width), ylim=(height, 0))
    page.set_axis_off()

    left = (width - pattern.size_mm[0]) / 2
    top = (height - pattern.size_mm[1] - _BELOW_PATTERN_MM) / 2
    bottom = top + pattern.size_mm[1]
    _draw_pattern(page, pattern, left, top)
    _draw_ruler(page, left, bottom + _RULER_GAP_MM)
    page.text(left, bottom + _TEXT_GAP_MM, "Flawscope calibration sheet", size=10, weight="bold")
    text = reword(_INSTRUCTIONS)
    page.text(left, bottom + _TEXT_GAP_MM + 2, text, size=8.5, va="top", linespacing=1.4)
    with replacing(path) as temporary:
        figure.savefig(temporary, format=kind, dpi=PNG_PX_PER_MM * _MM_PER_INCH, facecolor="white")


def _draw_pattern(page: Axes, pattern: Pattern, left: float, top: float) -> None:
    """Draw all black cells as one shape, so that no hairlines show between them."""
    rows, columns = np.nonzero(pattern.cells() == 0)
    square = np.array([(0, 0), (1, 0), (1, 1), (0, 1)])
    cells = np.column_stack([columns, rows])[:, None] + square
    shape = Shape.make_compound_path_from_polys(cells * pattern.cell_mm + (left, top))
    page.add_patch(PathPatch(shape, facecolor="black", linewidth=0, snap=False))


def _draw_ruler(page: Axes, left: float, top: float) -> None:
    marks = np.arange(RULER_MM + 1)
    lengths = np.select([marks % 10 == 0, marks % 5 == 0], [4, 3], 2)
    page.vlines(left + marks, top, top + lengths, color="black", linewidth=0.4, snap=False)
    page.hlines(top, left, left + RULER_MM, color="black", linewidth=0.4)
    for mark in marks[::10].tolist():
        label = f"{mark} mm" if mark == RULER_MM else str(mark)
        page.text(left + mark, top + 4.6, label, size=7, ha="center", va="top")
