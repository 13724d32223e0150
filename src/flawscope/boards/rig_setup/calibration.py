"""Fitting a camera to the sheets' corners and the boards' edges, and saying how sure that is.

A small sheet says little about the lens far from it. So each figure of the lens is also held to
what lenses are usually like, and the doubt that remains is carried through to millimetres.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.optimize import least_squares

from flawscope.boards.rig.camera import Camera, Pair
from flawscope.boards.rig.grid import round_the_box
from flawscope.boards.rig_setup.board_edges import BoardEdges
from flawscope.boards.rig_setup.corners import SheetCorners
from flawscope.core.arrays import Array
from flawscope.core.results import Axis

# Standard deviations of what is usual, in the units of `Camera`.
_USUAL_SLANT = 1.0
_USUAL_DISTORTION = 0.2
_USUAL_LENS_OFFSET = 0.02
_LEAST_FOURTH_POWER = 0.01
_FOURTH_POWER_PER_SQUARE = 1.5
"""The common lens models differ in the second coefficient by up to twice the first's square."""
_USUAL_BOW_MM = 1.0
"""How far the middle of a metre of board lies from the line between its ends."""
_USUAL_TAPER_MM = 0.5
"""How much the width of a sawn board changes in a metre."""

_LEAST_CORNER_ERROR_MM = 0.02
_LEAST_EDGE_ERROR_MM = 0.1
_INDEPENDENT_CORNERS = 12
"""Paper waves move neighbouring corners alike, so a sheet counts for only this many."""
_INDEPENDENT_EDGE_POINTS = 12
_PROBE_MM = 150
"""Doubt is given for a length like a board's width."""
_NEGLIGIBLE_SHARE = 0.0005
"""Of the radius. A correction that moves no pixel further is not worth a resampling."""
_DIGITS = 6


@dataclass(frozen=True)
class _Model:
    """A camera as a vector: log scale (2), shear, slant (2), distortion (2), lens offset (2)."""

    blank: Camera
    upright_axis: Axis
    """The picture's axis that keeps its direction when the picture is corrected."""

    def camera(self, figures: Array) -> Camera:
        on_sensor = self.blank.middle > 0
        shear = figures[2] * (np.array([1, 0]) if self.upright_axis == "x" else np.array([0, 1]))
        return replace(
            self.blank,
            mm_per_px=_pair(np.exp(figures[:2])),
            shear=_pair(shear),
            slant=_pair(figures[3:5] * on_sensor),
            distortion=_pair(figures[5:7]),
            lens_offset=_pair(figures[7:9] * on_sensor),
        )


@dataclass(frozen=True)
class Calibration:
    """A fitted camera, with what is known of its errors."""

    model: _Model
    figures: Array
    covariance: Array
    misfit_mm: float
    """The root mean square distance of the worst sheet's corners from where they should be."""

    @property
    def camera(self) -> Camera:
        """The camera as it is stored: rounded, and only a scale if that is as good."""
        camera = self.model.camera(self.figures)
        if camera.travel_axis:
            # A line that is not square to the belt only slants the boards' ends a little.
            camera = replace(camera, shear=(0.0, 0.0))
        border = round_the_box(np.append((0, 0), 2 * camera.middle))
        if np.abs(camera.flatten(border) - border).max() < _NEGLIGIBLE_SHARE * camera.radius:
            camera = replace(self.model.blank, mm_per_px=camera.mm_per_px)
        pairs = {name: value for name, value in vars(camera).items() if isinstance(value, tuple)}
        rounded = {name: _pair(np.round(pair, _DIGITS) + 0.0) for name, pair in pairs.items()}
        return replace(camera, **rounded)  # type: ignore[arg-type]

    def doubt(self, points: Array) -> Array:
        """Give the share by which a size at these pixels may be out: two standard deviations."""
        half_steps = np.diag(_PROBE_MM / 2 / np.exp(self.figures[:2]))
        size = 2 * self.model.blank.middle
        limit = np.where(size > 0, size, np.inf)
        starts = np.clip(points[..., None, :] - half_steps, 0, limit)
        ends = np.clip(points[..., None, :] + half_steps, 0, limit)

        def log_lengths(figures: Array) -> Array:
            camera = self.model.camera(figures)
            return np.log(np.linalg.norm(camera.to_mm(ends) - camera.to_mm(starts), axis=-1))

        nudge = 1e-3
        fitted = log_lengths(self.figures)
        changes = [
            (log_lengths(self.figures + nudge * direction) - fitted) / nudge
            for direction in np.linalg.cholesky(self.covariance).T
        ]
        return 2 * np.linalg.norm(changes, axis=0).max(axis=-1)


def calibrate(
    blank: Camera,
    sheets: Sequence[SheetCorners],
    boards: Sequence[BoardEdges] = (),
    *,
    length_axis: Axis = "x",
) -> Calibration:
    """Fit the scale, slant and lens of `blank`, which gives only the pictures' size."""
    model = _Model(blank, blank.travel_axis or length_axis)
    figures = np.append(np.log(_rough_scale(sheets[0])), np.zeros(7))
    misfits = [_LEAST_CORNER_ERROR_MM] * len(sheets)
    # The first round learns how exact the corners are and how strong the lens is.
    for edges in ((), boards, boards):
        fourth_power = _LEAST_FOURTH_POWER + _FOURTH_POWER_PER_SQUARE * figures[5] ** 2
        usual = np.repeat([_USUAL_SLANT, _USUAL_DISTORTION, _USUAL_LENS_OFFSET], 2)
        usual[3] = fourth_power
        fit = least_squares(_errors, figures, args=(model, sheets, misfits, edges, usual))
        figures = fit.x
        misfits = [_misfit_mm(model.camera(figures), sheet) for sheet in sheets]
    return Calibration(model, figures, np.linalg.inv(fit.jac.T @ fit.jac), max(misfits))


def _errors(
    figures: Array,
    model: _Model,
    sheets: Sequence[SheetCorners],
    misfits: Sequence[float],
    boards: Sequence[BoardEdges],
    usual: Array,
) -> Array:
    """Give all that speaks against these figures, each in its own standard deviations."""
    camera = model.camera(figures)
    errors = [figures[3:] / usual]
    for sheet, misfit_mm in zip(sheets, misfits, strict=True):
        weight = (_INDEPENDENT_CORNERS / len(sheet.mm)) ** 0.5
        spread_mm = max(misfit_mm, _LEAST_CORNER_ERROR_MM)
        errors.append(_corner_errors_mm(camera, sheet).ravel() * weight / spread_mm)
    errors += [_edge_errors(camera, board) for board in boards]
    return np.concatenate(errors)


def _corner_errors_mm(camera: Camera, sheet: SheetCorners) -> Array:
    """Shift and turn the paper to where it fits best, and give what is left, (n, 2)."""
    seen, printed = camera.to_mm(sheet.pixels) @ (1, 1j), sheet.mm @ (1, 1j)
    seen, printed = seen - seen.mean(), printed - printed.mean()
    turn = np.vdot(printed, seen)
    left = seen - printed * turn / abs(turn)
    return np.column_stack([left.real, left.imag])


def _misfit_mm(camera: Camera, sheet: SheetCorners) -> float:
    return float(np.sqrt((_corner_errors_mm(camera, sheet) ** 2).sum(axis=1).mean()))


def _edge_errors(camera: Camera, board: BoardEdges) -> Array:
    """Fit a board that may be a little bowed and tapered, and give what is left."""
    points = camera.to_mm(np.vstack([board.first, board.second])) @ (1, 1j)
    side = np.repeat([-0.5, 0.5], [len(board.first), len(board.second)])
    direction = points[len(board.first) - 1] - points[0]
    points = (points - points.mean()) * abs(direction) / direction
    metres, across_mm = points.real / 1000, points.imag

    shapes = np.column_stack([np.ones_like(side), side, metres, 4 * metres**2, side * metres])
    weight = (_INDEPENDENT_EDGE_POINTS / len(side)) ** 0.5
    weight /= max(board.roughness_mm, _LEAST_EDGE_ERROR_MM)
    limits = [[0, 0, 0, 1 / _USUAL_BOW_MM, 0], [0, 0, 0, 0, 1 / _USUAL_TAPER_MM]]
    design, wanted = np.vstack([shapes * weight, limits]), np.append(across_mm * weight, (0, 0))
    return wanted - design @ np.linalg.lstsq(design, wanted)[0]


def _rough_scale(sheet: SheetCorners) -> Array:
    centred = sheet.pixels - sheet.pixels.mean(axis=0)
    return np.linalg.norm(np.linalg.lstsq(centred, sheet.mm)[0], axis=1)


def _pair(values: Array) -> Pair:
    return float(values[0]), float(values[1])
