"""Saying in plain words whether a rig is good enough, and what to improve."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import PurePath

from flawscope.boards.rig.light import MOST_GAIN
from flawscope.boards.rig_setup.finding import Finding, State
from flawscope.boards.rig_setup.lighting import FEWEST_BOARDS
from flawscope.boards.rig_setup.region import fixtures_in
from flawscope.boards.rig_setup.size_findings import size_findings
from flawscope.boards.rig_setup.survey import Survey
from flawscope.core.plurals import counted
from flawscope.core.results import BoardResult, MeasuredBoard

_LEAST_JUDGED = 0.7
"""Of the pictures. A line cannot live with more boards than the rest going unjudged."""
_DIM_SHARE = 0.6
"""Wood that gets less of the light is noticeably noisier once it is brightened."""
_MOST_REASONS = 4
_HEADLINES: dict[State, str] = {
    "bad": "This rig is not good enough yet.",
    "improve": "This rig can be used, but it should be improved.",
    "good": "This rig is good enough.",
}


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
    checks = (_boards, _ends, size_findings, _light, _region)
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
    text = f"The boards were found and could be judged in {fine} of {counted(total, 'picture')}."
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


def _ends(survey: Survey) -> Iterator[Finding]:
    boards = [result.board for result in survey.boards if isinstance(result.board, MeasuredBoard)]
    if cut_off := sum(not board.ends_in_view for board in boards):
        yield Finding(
            "note",
            "Ends",
            f"An end is out of view on {cut_off} of {counted(len(boards), 'board')}. A grade from "
            "one such picture is only for the stretch that it shows. To grade whole boards, move "
            "the camera back, or let the station run the camera and follow each board.",
        )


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
