"""What the check of a rig says of its millimetres."""

from collections.abc import Iterator

import numpy as np

from flawscope.boards.rig_setup.finding import Finding
from flawscope.boards.rig_setup.survey import Survey
from flawscope.core.arrays import Array
from flawscope.core.results import MeasuredBoard

TRUSTED_SHARE = 0.01
"""Sizes count as right where they are out by no more than this."""

_USELESS_SHARE = 0.05
"""Sizes that may be out by more would change grades."""
_FLAT_SHEET_MM = 0.25
_WIDTH_TOLERANCE = 0.02
"""Sawn boards differ by this share from their nominal width."""


def size_findings(survey: Survey) -> Iterator[Finding]:
    """Say where the scale is from, and whether the boards bear it out."""
    for check in (_scale, _knot_shapes, _trust, _widths):
        yield from check(survey)


def _scale(survey: Survey) -> Iterator[Finding]:
    scale = survey.rig.camera.mm_per_px
    if scale is None and survey.knots_look:
        return
    if scale is None:
        yield Finding(
            "improve",
            "Scale",
            "There will be no millimetres, and so no grades or cuts. Picture the calibration sheet "
            "and give `sheet`, or give `mm_per_px` or `board_width`.",
        )
    elif survey.calibration is None:
        source = "as you gave it" if survey.options.mm_per_px else "from the boards' width"
        yield Finding(
            "note",
            "Scale",
            f"A pixel is {scale[0]:.3g} by {scale[1]:.3g} mm, {source}. Check a board's length "
            "with a tape, too. Sizes are right only if the camera looks straight down and straight "
            "edges look straight. Give `sheet` to have that measured and corrected.",
        )
    else:
        yield Finding("good", "Scale", _measured_scale(survey))
        yield Finding(
            "note",
            "Height",
            "Sizes hold at the height of the sheet. With the camera 1 m away, a face 10 mm higher "
            "measures 1% too large: set up one rig for each thickness of board.",
        )


def _knot_shapes(survey: Survey) -> Iterator[Finding]:
    if look := survey.knots_look:
        left_out = "" if survey.rig.camera.mm_per_px else " Until then the rig has no scale."
        yield Finding(
            "bad",
            "Scale",
            f"The knots look {look} along the boards, so lengths and grades are probably wrong. "
            "A line camera's pixels are seldom square. Give `sheet`, or give `mm_per_px` as two "
            "numbers: millimetres over pixels sideways, and then downwards, as in 0.25,0.7."
            + left_out,
        )


def _measured_scale(survey: Survey) -> str:
    camera = survey.rig.camera
    assert camera.mm_per_px
    text = "A pixel is {:.3g} by {:.3g} mm in the middle, from the sheet.".format(*camera.mm_per_px)
    if camera.is_square_on:
        text += " The camera looks straight down, and its lens bends nothing."
    else:
        places = _board_places(survey)[:, None]
        sides = np.linalg.norm(camera.to_mm(places + np.eye(2)) - camera.to_mm(places), axis=-1)
        text += f" Slant and lens are corrected; the coarsest pixel in use is {sides.max():.2g} mm."
    if survey.sheets[0].mirrored:
        text += " The picture is mirrored, which does no harm."
    return text


def _board_places(survey: Survey) -> Array:
    """Give the camera's pixels round the boards, or those of the sheets if none was found."""
    outlines = [np.array(result.board.outline) for result in survey.boards if result.board]
    return np.concatenate(outlines or [sheet.pixels for sheet in survey.sheets])


def _trust(survey: Survey) -> Iterator[Finding]:
    calibration = survey.calibration
    if calibration is None:
        return
    if calibration.misfit_mm > _FLAT_SHEET_MM:
        yield Finding(
            "improve",
            "Sheet",
            f"Its corners are {calibration.misfit_mm:.1f} mm from where they should be. Tape it "
            "flat, keep it at one height, and do not move the camera between pictures. Under a "
            "line camera, give `line_camera` and keep the belt's speed steady.",
        )
    doubt = float(calibration.doubt(_board_places(survey)).max())
    place = "boards" if survey.boards else "sheet"
    text = f"Where the {place} lay, sizes should be right within {max(doubt, 0.001):.1%}."
    if doubt <= TRUSTED_SHARE:
        yield Finding("good", "Sizes", text)
        return
    yield Finding(
        "improve" if doubt <= _USELESS_SHARE else "bad",
        "Sizes",
        f"Far from the sheet the lens is partly guessed, and sizes may be out by {doubt:.1%}. "
        "Picture the sheet also near both ends of the view, and give `sheet` for each picture.",
    )


def _widths(survey: Survey) -> Iterator[Finding]:
    boards = [result.board for result in survey.boards]
    widths = [board.width_mm for board in boards if isinstance(board, MeasuredBoard)]
    if not widths:
        return
    least, most = f"{min(widths):.1f}", f"{max(widths):.1f}"
    text = f"The boards measure {least if least == most else f'{least} to {most}'} mm across."
    given = survey.options.board_width
    if given is None:
        yield Finding("note", "Widths", f"{text} Check that with a tape.")
    elif max(abs(width / given - 1) for width in widths) <= _WIDTH_TOLERANCE:
        yield Finding("good", "Widths", text)
    else:
        advice = (
            "Check that the sheet lay at the height of their face, and measure its `ruler`."
            if survey.calibration
            else "Use only boards of that width, or picture the sheet and give `sheet`."
        )
        yield Finding("improve", "Widths", f"{text} You gave {given:g} mm. {advice}")
