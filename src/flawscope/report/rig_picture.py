"""The picture that goes with a rig's verdict."""

import textwrap
from collections.abc import Callable
from pathlib import Path, PurePath

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure, SubFigure
from matplotlib.patches import Polygon, Rectangle
from scipy.spatial import ConvexHull

from flawscope.boards.rig.grid import round_the_box
from flawscope.boards.rig.light import brightness_at
from flawscope.boards.rig_setup.finding import State
from flawscope.boards.rig_setup.size_findings import TRUSTED_SHARE
from flawscope.boards.rig_setup.survey import Survey, Trial
from flawscope.boards.rig_setup.verdict import Verdict, is_fine
from flawscope.core.arrays import Array
from flawscope.core.pictures import Picture
from flawscope.core.results import MeasuredBoard
from flawscope.io.atomic import replacing
from flawscope.io.images import shrink_to, to_rgb

_COLOURS: dict[State, str] = {
    "good": "#1e8449",
    "note": "#5b6570",
    "improve": "#c77700",
    "bad": "#c0392b",
}
_FINE, _NOT_FINE, _REGION, _SHEET = "#2ecc71", "#ff4136", "#ffdc00", "#00b7ff"

_WIDTH_INCHES = 13
_ROW_INCHES = 3.3
_LINE_INCHES = 0.24
_LINE_LETTERS = 135
_COLUMNS = 3
_SHOWN_PX = 900
_MAP_POINTS = 60


def write_rig_picture(
    path: Path, survey: Survey, verdict: Verdict, *, reword: Callable[[str], str] = str
) -> None:
    """Save a PNG of the findings, each passed through `reword`, and of what they rest on."""
    texts = [textwrap.wrap(reword(finding.text), _LINE_LETTERS) for finding in verdict.findings]
    lines = 2.5 + sum(len(text) + 0.3 for text in texts)
    worst_first = sorted(survey.trials, key=lambda trial: all(map(is_fine, trial.results)))
    heights = [lines * _LINE_INCHES, 2 * _ROW_INCHES if survey.trials else 0.01]
    figure = Figure(figsize=(_WIDTH_INCHES, sum(heights)), dpi=110, layout="constrained")
    above, below = figure.subfigures(2, 1, squeeze=False, height_ratios=heights)[:, 0]
    _write_findings(above, verdict, texts, lines)
    if survey.trials:
        rig_panels, board_panels = below.subplots(2, _COLUMNS)
        for panel in (*rig_panels, *board_panels):
            panel.set_axis_off()
        example = worst_first[-1].picture
        _draw_view(rig_panels[0], survey, example)
        _draw_corrected(rig_panels[1], survey, example)
        _draw_light(rig_panels[2], survey, example)
        for panel, trial in zip(board_panels, worst_first, strict=False):
            _draw_trial(panel, trial)
    with replacing(path) as temporary:
        figure.savefig(temporary, format="png")


def _write_findings(
    figure: SubFigure, verdict: Verdict, texts: list[list[str]], lines: float
) -> None:
    def write(x: float, line: float, text: str, **style: object) -> None:
        figure.text(x, 1 - line / lines, text, style, va="top", linespacing=1.5, parse_math=False)

    write(0.01, 0.4, verdict.headline, size=17, weight="bold", color=_COLOURS[verdict.state])
    line = 2.3
    for finding, text in zip(verdict.findings, texts, strict=True):
        write(0.01, line, finding.state.upper(), weight="bold", color=_COLOURS[finding.state])
        write(0.08, line, finding.topic, weight="bold")
        write(0.145, line, "\n".join(text))
        line += len(text) + 0.3


def _show(panel: Axes, picture: Picture, title: str) -> None:
    width, height = picture.size
    shown = to_rgb(shrink_to(picture.pixels, _SHOWN_PX, _SHOWN_PX))
    panel.imshow(shown, extent=(0, width, height, 0))
    panel.set(xlim=(0, width), ylim=(height, 0))
    panel.set_title(title, size=10, parse_math=False)


def _places(picture: Picture) -> Array:
    x, y = (np.linspace(0, side, _MAP_POINTS) for side in picture.size)
    return np.stack(np.meshgrid(x, y), axis=-1)


def _draw_view(panel: Axes, survey: Survey, picture: Picture) -> None:
    legend = "Yellow: the region looked at."
    if survey.calibration:
        legend += f" Blue: the sheet.\nHatched: sizes may be out by over {TRUSTED_SHARE:.0%}."
    _show(panel, picture, f"As the camera sees it\n{legend}")
    region = round_the_box(survey.rig.grid(picture.size).region)
    panel.add_patch(Polygon(region, fill=False, color=_REGION, linewidth=2, clip_on=False))
    for sheet in survey.sheets:
        hull = sheet.pixels[ConvexHull(sheet.pixels).vertices]
        panel.add_patch(Polygon(hull, fill=False, color=_SHEET, linewidth=1.5))
    if survey.calibration:
        places = _places(picture)
        doubt = survey.calibration.doubt(places)
        levels = [TRUSTED_SHARE, np.inf]
        hatching = panel.contourf(*places.T, doubt.T, levels, colors="none", hatches=["//"])
        hatching.set_edgecolor(_NOT_FINE)


def _draw_corrected(panel: Axes, survey: Survey, picture: Picture) -> None:
    corrected, scale, view = survey.rig.correct(picture)
    title = "As it is inspected"
    if scale:
        width_mm, height_mm = np.multiply(corrected.size, scale)
        title += f"\n{width_mm:.0f} by {height_mm:.0f} mm"
    _show(panel, corrected, title)
    panel.set_aspect(scale[1] / scale[0] if scale else 1)
    if view is not None:
        panel.images[0].set_clip_path(Polygon(view, transform=panel.transData))


def _draw_light(panel: Axes, survey: Survey, picture: Picture) -> None:
    if survey.rig.light is None:
        text = "The light is even." if survey.lighting.source else "The light was not measured."
        panel.text(0.5, 0.5, text, ha="center", transform=panel.transAxes)
        return
    places = _places(picture)
    percent = 100 * brightness_at(survey.rig.light, survey.rig.camera, places)
    width, height = picture.size
    shown = panel.imshow(percent, "cividis", vmin=30, vmax=100, extent=(0, width, height, 0))
    panel.figure.colorbar(shown, cax=panel.inset_axes((1.02, 0, 0.03, 1)))
    panel.set_title("The light, in %\nPlaces under 100 are brightened.", size=10)


def _draw_trial(panel: Axes, trial: Trial) -> None:
    first = trial.results[0]
    if not all(map(is_fine, trial.results)):
        caption = "could not be judged"
    elif isinstance(first.board, MeasuredBoard):
        caption = f"{first.board.length_mm:.0f} by {first.board.width_mm:.0f} mm"
    else:
        caption = "found"
    _show(panel, trial.picture, f"{PurePath(trial.picture.name).name}: {caption}")
    for result in trial.results:
        if result.board:
            colour = _FINE if is_fine(result) else _NOT_FINE
            panel.add_patch(Polygon(result.board.outline, fill=False, color=colour, linewidth=1.5))
        for x0, y0, x1, y1 in (unseen.box for unseen in result.unseen):
            panel.add_patch(Rectangle((x0, y0), x1 - x0, y1 - y0, color=_NOT_FINE, alpha=0.35))
