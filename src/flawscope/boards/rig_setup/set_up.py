"""From a few pictures to a rig, step by step."""

from collections.abc import Sequence
from dataclasses import replace
from statistics import median, mode

import numpy as np

from flawscope.boards.inspector import BoardInspector
from flawscope.boards.rig import Camera, Rig
from flawscope.boards.rig_setup.board_edges import find_edges
from flawscope.boards.rig_setup.calibration import Calibration, calibrate
from flawscope.boards.rig_setup.corners import SheetCorners, find_corners
from flawscope.boards.rig_setup.lighting import Lighting, cell_brightness, measure_light
from flawscope.boards.rig_setup.region import board_boxes, fixtures_in, leave_out
from flawscope.boards.rig_setup.sheet import RULER_MM
from flawscope.boards.rig_setup.survey import SetupOptions, Survey, Trial
from flawscope.core.arrays import Array, Scale
from flawscope.core.errors import FlawscopeError, PictureError
from flawscope.core.pictures import Picture, Source
from flawscope.core.results import Axis
from flawscope.io.images import read_picture

MOST_PICTURES = 20
"""More add little, and all are held in memory."""

_SHEET_ADVICE = (
    "Use one sheet from 'flawscope rig sheet', flat, sharp and free of glare, with at least half "
    "of it in view and its squares 20 pixels wide or more."
)


def set_up(
    inspector: BoardInspector,
    boards: Sequence[Source],
    *,
    sheets: Sequence[Source] = (),
    empty: Source | None = None,
    options: SetupOptions | None = None,
) -> Survey:
    """Measure a rig from its pictures of boards, of the sheet and of the empty belt."""
    options = options or SetupOptions()
    if sheets and options.mm_per_px:
        raise FlawscopeError("give either `sheet` or `mm_per_px`, as the sheet gives the scale")
    if not sheets and options.ruler != RULER_MM:
        raise FlawscopeError("`ruler` goes only with `sheet`")
    depth = options.depth_or(inspector.bit_depth)
    sheet_pictures = [read_picture(sheet, bit_depth=depth) for sheet in sheets]
    belt = None if empty is None else read_picture(empty, bit_depth=depth)
    others = [*sheet_pictures, *([belt] if belt else [])]
    pictures, left_out = _read_boards(boards, others, depth)

    blank = _blank_camera(pictures, others, options.line_camera)
    corners, not_found = _find_sheets(sheet_pictures, options.ruler / RULER_MM)
    calibration = calibrate(blank, corners) if corners else None
    rig = Rig(_fitted(calibration) if calibration else replace(blank, mm_per_px=options.mm_per_px))

    rig = _with_region(rig, _choose_region(inspector, rig, pictures, belt, options))
    if calibration:
        calibration = _calibrate_with_boards(inspector, rig, pictures, blank, corners)
        rig = replace(rig, camera=_fitted(calibration))
    elif options.board_width:
        scale = _scale_from_width(inspector, rig, pictures, options.board_width)
        rig = replace(rig, camera=replace(blank, mm_per_px=scale))

    lighting = _measure_light(rig, [_try(inspector, rig, picture) for picture in pictures], belt)
    rig = replace(rig, light=lighting.light)
    survey = Survey(
        rig=rig,
        options=options,
        trials=[_try(inspector, rig, picture) for picture in pictures],
        empty=_try(inspector, rig, belt) if belt else None,
        sheets=corners,
        calibration=calibration,
        lighting=lighting,
        left_out=left_out + not_found,
    )
    if options.board_width and survey.knots_look:
        # The scale took the pixels for square, and would give wrong grades.
        return replace(survey, rig=replace(rig, camera=blank))
    return survey


def _try(inspector: BoardInspector, rig: Rig, picture: Picture) -> Trial:
    return Trial(picture, inspector.inspect_all(picture, rig=rig))


def _read_boards(
    sources: Sequence[Source], others: Sequence[Picture], bit_depth: int | None
) -> tuple[list[Picture], list[str]]:
    """Read an even sample, less the sheets and the belt, which may lie in the same folder."""
    count = min(len(sources), MOST_PICTURES)
    taken = {picture.digest() for picture in others}
    pictures, left_out = [], []
    for index in np.linspace(0, len(sources) - 1, count).round().astype(int):
        try:
            picture = read_picture(sources[index], bit_depth=bit_depth)
        except PictureError as error:
            left_out.append(f"{error}.")
            continue
        if picture.digest() not in taken:
            taken.add(picture.digest())
            pictures.append(picture)
    if not pictures and not others:
        raise FlawscopeError(left_out[0] if left_out else "give some pictures of boards")
    return pictures, left_out


def _blank_camera(
    pictures: Sequence[Picture], others: Sequence[Picture], travel_axis: Axis | None
) -> Camera:
    """Give a camera of which only the size is known, and refuse pictures that do not fit it."""
    widths, heights = zip(*(picture.size for picture in pictures or others), strict=True)
    if travel_axis is None and (len(set(widths)) > 1) != (len(set(heights)) > 1):
        travel_axis = "x" if len(set(widths)) > 1 else "y"
    camera = Camera(
        width=None if travel_axis == "x" else mode(widths),
        height=None if travel_axis == "y" else mode(heights),
    )
    rig = Rig(camera)
    for picture in (*pictures, *others):
        rig.check_size(picture)
    return camera


def _find_sheets(
    pictures: Sequence[Picture], print_scale: float
) -> tuple[list[SheetCorners], list[str]]:
    found, missing = [], []
    for picture in pictures:
        if corners := find_corners(picture, print_scale=print_scale):
            found.append(corners)
        else:
            missing.append(picture.name)
    if not missing:
        return found, []
    problem = f"calibration sheet was found in {', '.join(missing)}. {_SHEET_ADVICE}"
    if not found:
        raise FlawscopeError(f"no {problem}")
    return found, [f"No {problem}"]


def _fitted(calibration: Calibration) -> Camera:
    try:
        calibration.camera.check()
    except FlawscopeError as error:
        raise FlawscopeError(
            f"the sheet gives a camera that cannot be used: {error}. Point the camera more "
            "squarely at the belt, lay the sheet flat, and picture it in several places"
        ) from error
    return calibration.camera


def _choose_region(
    inspector: BoardInspector,
    rig: Rig,
    pictures: Sequence[Picture],
    belt: Picture | None,
    options: SetupOptions,
) -> Array:
    if options.region:
        return np.array(options.region)
    whole = np.append((0, 0), 2 * rig.camera.middle)
    if belt is None:
        return whole
    fixtures = fixtures_in(_try(inspector, rig, belt).results, rig.grid(belt.size).region)
    if not len(fixtures):
        return whole
    results = [result for picture in pictures for result in _try(inspector, rig, picture).results]
    axes = np.flatnonzero(rig.camera.middle).tolist()
    return leave_out(whole, fixtures, board_boxes(results), axes=axes)


def _with_region(rig: Rig, region: Array) -> Rig:
    x0, y0, x1, y1 = region.astype(int).tolist()
    width, height = rig.camera.width, rig.camera.height
    return replace(
        rig,
        region_x=None if width is None or (x0, x1) == (0, width) else (x0, x1),
        region_y=None if height is None or (y0, y1) == (0, height) else (y0, y1),
    )


def _calibrate_with_boards(
    inspector: BoardInspector,
    rig: Rig,
    pictures: Sequence[Picture],
    blank: Camera,
    sheets: Sequence[SheetCorners],
) -> Calibration:
    edges, axes = [], []
    for picture, results in (_try(inspector, rig, picture) for picture in pictures):
        for board in (result.board for result in results if result.board):
            axes.append(board.length_axis)
            if traced := find_edges(picture.pixels, rig.grid(picture.size), board.outline):
                edges.append(traced)
    return calibrate(blank, sheets, edges, length_axis=mode(axes) if axes else "x")


def _scale_from_width(
    inspector: BoardInspector, rig: Rig, pictures: Sequence[Picture], width_mm: float
) -> Scale:
    sides = [
        result.mm_per_px[0]
        for picture in pictures
        for result in inspector.inspect_all(rig.correct(picture).picture, board_width=width_mm)
        if result.mm_per_px
    ]
    if not sides:
        raise FlawscopeError(
            "`board_width` gave no scale, as no picture shows a board square on with both edges "
            "in view; give `sheet` instead"
        )
    side = round(median(sides), 6)
    return side, side


def _measure_light(rig: Rig, trials: Sequence[Trial], belt: Picture | None) -> Lighting:
    boards = [
        cell_brightness(picture.pixels, rig.camera, result.board.outline)
        for picture, results in trials
        for result in results
        if result.board
    ]
    return measure_light(boards, cell_brightness(belt.pixels, rig.camera) if belt else None)
