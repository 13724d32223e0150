"""Saying in plain words whether a rig is good enough, and what to improve."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import PurePath
from typing import Literal, NamedTuple

import numpy as np

from flawscope.boards.rig.light import MOST_GAIN
from flawscope.boards.rig_setup.lighting import FEWEST_BOARDS
from flawscope.boards.rig_setup.region import fixtures_in
from flawscope.boards.rig_setup.survey import Survey
from flawscope.core.arrays import Array
from flawscope.core.results import BoardResult, MeasuredBoard

State = Literal["good", "note", "improve", "bad"]

TRUSTED_SHARE = 0.01
"""Sizes count as right where they are out by no more than this."""

_USELESS_SHARE = 0.05
"""Sizes that may be out by more would change grades."""
_LEAST_JUDGED = 0.7
"""Of the pictures. A line cannot live with more boards than the rest going unjudged."""
_FLAT_SHEET_MM = 0.25
_WIDTH_TOLERANCE = 0.02
"""Sawn boards differ by this share from their nominal width."""
_DIM_SHARE = 0.6
"""Wood that gets less of the light is noticeably noisier once it is brightened."""
_MOST_REASONS = 4
_HEADLINES: dict[State, str] = {
    "bad": "This rig is not good enough yet.",
    "improve": "This rig can be used, but it should be improved.",
    "good": "This rig is good enough.",
}


class Finding(NamedTuple):
    """One thing that was checked. Settings are named in backticks."""

    state: State
    topic: str
    text: str


@dataclass(frozen=True)
class Verdict:
    """All findings on a rig."""

    findings: list[Finding]

    @property
    def state(self) -> State:
        """The worst of the findings. Notes do not count."""
        states = {finding.state for finding in self.findings} | {"good"}
        return next(state for state in _HEADLINES if state in states)

    @property
    def headline(self) -> str:
        """The answer in one sentence."""
        return _HEADLINES[self.state]


def judge(survey: Survey) -> Verdict:
    """Go through what was learned of a rig."""
    checks = (_boards, _scale, _trust, _widths, _light, _region)
    findings = [finding for check in checks for finding in check(survey)]
    return Verdict(findings + [Finding("improve", "Pictures", why) for why in survey.left_out])


def is_fine(result: BoardResult) -> bool:
    """Whether a board was judged, and also measured if there is a scale."""
    if result.outcome == "not_judged" or result.board is None:
        return False
    return isinstance(result.board, MeasuredBoard) if result.mm_per_px else not result.messages


def _boards(survey: Survey) -> Iterator[Finding]:
    total = len(survey.trials)
    if not total:
        yield Finding("improve", "Boards", "Give some pictures of boards, to try the rig on.")
        return
    fine = sum(all(map(is_fine, trial.results)) for trial in survey.trials)
    state: State = "improve" if fine >= _LEAST_JUDGED * total else "bad"
    text = f"The boards were found and could be judged in {fine} of {_count(total, 'picture')}."
    yield Finding("good" if fine == total else state, "Boards", text)
    for reason, names in _reasons(survey)[:_MOST_REASONS]:
        more = f" and {len(names) - 1} more" if len(names) > 1 else ""
        yield Finding(state, "Boards", f"In {PurePath(names[0]).name}{more}: {reason}")


def _reasons(survey: Survey) -> list[tuple[str, list[str]]]:
    """Gather why boards were not fine, with the pictures concerned, the commonest first."""
    reasons: dict[str, tuple[str, list[str]]] = {}
    for picture, results in survey.trials:
        for result in (result for result in results if not is_fine(result)):
            for message in result.messages or [unseen.cause for unseen in result.unseen]:
                without_figures = re.sub(r"[\d.]+", "", message)
                _, names = reasons.setdefault(without_figures, (message, []))
                if picture.name not in names:
                    names.append(picture.name)
    return sorted(reasons.values(), key=lambda reason: -len(reason[1]))


def _scale(survey: Survey) -> Iterator[Finding]:
    scale = survey.rig.camera.mm_per_px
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
            f"A pixel is {scale[0]:.3g} by {scale[1]:.3g} mm, {source}. Sizes are right only if "
            "the camera looks straight down and straight edges look straight. With `sheet`, that "
            "is measured and corrected.",
        )
    else:
        yield Finding("good", "Scale", _measured_scale(survey))
        yield Finding(
            "note",
            "Height",
            "Sizes hold at the height of the sheet. With the camera 1 m away, a face 10 mm higher "
            "measures 1% too large: set up one rig for each thickness of board.",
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


def _light(survey: Survey) -> Iterator[Finding]:
    lighting = survey.lighting
    if survey.empty and lighting.source != "belt":
        yield Finding(
            "note",
            "Light",
            "The empty belt is too dark, glaring or patterned to show how the light falls.",
        )
    if lighting.source is None:
        yield Finding(
            "note",
            "Light",
            f"Its evenness was not measured. That takes {FEWEST_BOARDS} or more well exposed "
            "boards, or a picture of a plain belt as `empty`.",
        )
        return
    text = (
        f"Judged by the {lighting.source}, the dimmest wood is {lighting.dimmest:.0%} as bright "
        "as the brightest."
    )
    advice = "Add a lamp for the dim part, or set the lamps further away."
    if lighting.dimmest < 1 / MOST_GAIN:
        yield Finding("bad", "Light", f"{text} That is too little to even out. {advice}")
    elif lighting.dimmest < _DIM_SHARE:
        yield Finding("improve", "Light", f"{text} That is evened out, but adds noise. {advice}")
    elif lighting.near_white:
        yield Finding(
            "improve",
            "Light",
            f"{text} That cannot all be evened out, as the brightest is nearly white. Shorten the "
            "exposure, and turn off the camera's automatic exposure.",
        )
    else:
        yield Finding("good", "Light", f"{text} That is evened out." if lighting.light else text)


def _region(survey: Survey) -> Iterator[Finding]:
    spans = {"x": survey.rig.region_x, "y": survey.rig.region_y}
    limits = [f"{axis} from {span[0]} to {span[1]}" for axis, span in spans.items() if span]
    text = f"Only {' and '.join(limits)} is" if limits else "The whole picture is"
    why = ", as something beside that looks like a board" if not survey.options.region else ""
    yield Finding("note", "Region", f"{text} looked at{why if limits else ''}.")
    if survey.empty is None:
        return
    belt, results = survey.empty
    judged = any(map(is_fine, results))
    if judged or len(fixtures_in(results, survey.rig.grid(belt.size).region)):
        yield Finding(
            "bad" if judged else "improve",
            "Region",
            "Something in the picture of the empty belt is taken for a board. Cover it with "
            "something dark and matt, or leave it out with `region`.",
        )


def _count(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"
