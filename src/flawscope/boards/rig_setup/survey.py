"""What `set_up` is told, and all that it learns."""

from dataclasses import dataclass
from statistics import median
from typing import Literal, NamedTuple

from flawscope.boards.rig import Rig
from flawscope.boards.rig_setup.calibration import Calibration
from flawscope.boards.rig_setup.corners import SheetCorners
from flawscope.boards.rig_setup.lighting import Lighting
from flawscope.boards.rig_setup.sheet import RULER_MM
from flawscope.core.arrays import Scale
from flawscope.core.errors import FlawscopeError
from flawscope.core.pictures import Picture
from flawscope.core.results import Axis, BoardResult, MeasuredDefect, is_knot
from flawscope.core.settings import Options

_PRINT_SCALES = (0.5, 2.0)
"""A ruler that seems further out was read in another unit."""
_USUAL_KNOT_SHAPES, _FEWEST_KNOTS = (0.8, 2.3), 4
"""A knot's length over its width. For six pictures, the median is seldom outside 1.0 to 2.1."""


@dataclass(frozen=True, kw_only=True)
class SetupOptions(Options):
    """What the user knows of the rig."""

    mm_per_px: Scale | None = None
    board_width: float | None = None
    """In millimetres. It gives the scale, or checks that of the sheet."""
    ruler: float = RULER_MM
    """How long the sheet's ruler came out of the printer, in millimetres."""
    line_camera: Axis | None = None
    """The axis along which the belt travels. By default, the one on which the pictures differ."""
    region: tuple[int, int, int, int] | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        least, most = (share * RULER_MM for share in _PRINT_SCALES)
        if not least <= self.ruler <= most:
            raise FlawscopeError(
                f"`ruler` is the printed ruler's length in mm, near {RULER_MM}, not {self.ruler:g}"
            )
        if self.line_camera not in (None, "x", "y"):
            raise FlawscopeError(f"`line_camera` must be x or y, not {self.line_camera}")


class Trial(NamedTuple):
    """A picture, and what inspecting it through a rig gave, in the picture's own pixels."""

    picture: Picture
    results: list[BoardResult]


@dataclass(frozen=True, kw_only=True)
class Survey:
    """A rig, and the evidence from which it was measured."""

    rig: Rig
    options: SetupOptions
    trials: list[Trial]
    empty: Trial | None
    sheets: list[SheetCorners]
    calibration: Calibration | None
    lighting: Lighting
    left_out: list[str]
    """Why some pictures were not used."""

    @property
    def boards(self) -> list[BoardResult]:
        """The results in which a board was found."""
        return [result for trial in self.trials for result in trial.results if result.board]

    @property
    def knots_look(self) -> Literal["squashed", "stretched"] | None:
        """Without a sheet, only the knots can show that the scale along the boards is wrong."""
        shapes = [
            defect.length_mm / defect.width_mm
            for result in self.boards
            for defect in result.defects
            if isinstance(defect, MeasuredDefect) and is_knot(defect.kind) and defect.width_mm
        ]
        if self.calibration or len(shapes) < _FEWEST_KNOTS:
            return None
        shape, (least, most) = median(shapes), _USUAL_KNOT_SHAPES
        if least <= shape <= most:
            return None
        return "squashed" if shape < least else "stretched"
