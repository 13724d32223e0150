"""The report on a shift, a day, or any other span of a station's log."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import NamedTuple

from flawscope.boards.grading.rules import Rules
from flawscope.core.arrays import Scale
from flawscope.core.counts import QUARTER_S, Count
from flawscope.core.errors import PictureError
from flawscope.core.plurals import counted
from flawscope.core.results import BoardResult, Grading, Job, PartResult, Result
from flawscope.core.threads import parallel_map
from flawscope.io.images import read_picture
from flawscope.report.boards.coverage import not_covered
from flawscope.report.boards.limits import limits_table
from flawscope.report.fates import (
    WORST_FIRST,
    conclude,
    doubt_about,
    fate,
    fate_tiles,
    in_brief,
    main_cause,
)
from flawscope.report.identity import identity, scale_of, thresholds_of
from flawscope.report.page import Conclusion, Figure, Gallery, Report, Section, embed, render_page
from flawscope.report.pictures import Preview, board_preview, part_preview, true_to_shape
from flawscope.report.shift_figures import (
    Sums,
    add_up,
    cause_table,
    causes_of_rejects,
    final_counts,
    final_table,
    result_tables,
)
from flawscope.report.tables import Table, sentence
from flawscope.report.trend import LONGEST_S, periods_of, trend_chart
from flawscope.report.wording import Reword, in_plain_words, moment


class Shown(NamedTuple):
    """A result to show with its picture."""

    name: str
    time: float
    result: Result
    picture: bytes | None
    """The file as it came, if it is still kept. It may be unreadable."""
    decision: str
    """What a person has said of it since, in a few words; or nothing."""


class UsedVersion(NamedTuple):
    """A version of a model that judged some of the results."""

    model: str
    model_hash: str
    since: float | None
    cause: str
    """When and why it was put to use, if the log knows."""
    about: Mapping[str, object]
    """What its `describe` gives; nothing if its file is no longer kept."""


@dataclass(frozen=True, kw_only=True)
class Shift:
    """All that the report says. Times are seconds since 1970, and are shown as this PC's."""

    since: float | None
    until: float
    narrowed_to: str
    """Any other condition on the results, such as `the outcome fail`; or nothing."""
    counts: Sequence[Count]
    changes: Mapping[str, int] = field(default_factory=dict)
    """By how many people's decisions raise or lower the count of each headline."""
    rules: Rules | None = None
    """Those of the station that makes the report, as they are now."""
    gradings: Sequence[Grading] = ()
    """Those of the latest few boards."""
    stretches: int = 0
    """How many of all the graded boards had an end out of view."""
    versions: Sequence[UsedVersion]
    shown: Sequence[Shown]
    """The latest few that were rejected, for review, or not judged."""
    waiting: int
    """How many of the span's results still wait for a person."""
    decided: int
    overruled: int
    """How many a person has decided, and in how many of those against the model."""


def shift_page(shift: Shift, *, reword: Reword = in_plain_words) -> str:
    """Give the report as one HTML page."""
    periods = periods_of(*_span_to_draw(shift))
    sums = add_up(shift.counts, periods)
    jobs = _jobs(shift, sums.sorts)
    sections: list[Section] = [
        *result_tables(sums.sorts, shift.rules.grades if shift.rules else ()),
        *([trend_chart(periods, sums.by_period)] if sums.sorts else []),
        cause_table(sums.sorts),
        _people(shift),
        final_table(sums.sorts, shift.changes),
        _versions(shift.versions, sums.sorts),
        *_rules(shift.rules, jobs),
        _gallery(shift),
    ]
    report = Report(
        title="Shift report",
        jobs=jobs,
        conclusion=_conclusion(shift, sums, jobs),
        identity=_identity(shift, sums),
        tiles=fate_tiles(sums.fates),
        sections=sections,
    )
    return render_page(report, reword)


def _span_to_draw(shift: Shift) -> tuple[float, float]:
    """A span with no start, or of years, is drawn only where it has results."""
    if shift.since is not None and 0 <= shift.until - shift.since <= LONGEST_S:
        return shift.since, shift.until
    starts = {count.start for count in shift.counts} or {int(shift.until)}
    return min(starts), max(starts) + QUARTER_S


def _jobs(shift: Shift, sorts: Sequence[Count]) -> list[Job]:
    """Where a model's file is gone, its outcomes may still tell its job."""
    signs = {version.about.get("job") for version in shift.versions}
    signs |= {sort.outcome for sort in sorts}
    known: dict[Job, set[str]] = {
        "boards": {"boards", "graded"},
        "parts": {"parts", "pass", "fail"},
    }
    return [job for job, its_signs in known.items() if its_signs & signs] or [*known]


def _conclusion(shift: Shift, sums: Sums, jobs: Sequence[Job]) -> Conclusion:
    more = main_cause(causes_of_rejects(sums.sorts))
    more += not_covered(shift.gradings, shift.stretches)
    if shift.waiting:
        more.append(f"A person has yet to look at {counted(shift.waiting, 'result')}.")
    if any(shift.changes.values()):
        finals = final_counts(sums.sorts, shift.changes)
        listed = "; ".join(f"{headline}: {after:,}" for headline, _, after in finals if after)
        more.append(
            f"Those are the model's own counts. After people's decisions they are {listed}."
        )
    for version in shift.versions:
        more += doubt_about(f"{version.model} (hash {version.model_hash})", version.about)
    if shift.rules and shift.rules.note and "boards" in jobs:
        more.append(shift.rules.note)
    noun = jobs[0].removesuffix("s") if len(jobs) == 1 else "item"
    conclusion = conclude(sums.fates, noun, [*dict.fromkeys(more)])
    if not shift.narrowed_to:
        return conclusion
    narrowed = f"Only results with {shift.narrowed_to} are counted, so this is not the whole shift."
    title = f"Of a selection: {conclusion.title.lower()}" if sums.sorts else "No result matches"
    return replace(conclusion, title=title, sentences=[narrowed, *conclusion.sentences])


def _identity(shift: Shift, sums: Sums) -> dict[str, str]:
    models = sorted({(sort.model, sort.model_hash) for sort in sums.sorts})
    thresholds = {thresholds_of(version.about) for version in shift.versions}
    return identity(
        {
            "From": "The start of the log" if shift.since is None else moment(shift.since),
            "Until": moment(shift.until),
            "Data": f"{counted(sums.fates.total(), 'result')} in the station's log",
            "Only with": shift.narrowed_to,
            "Model and hash": "\n".join(f"{model}, {digest}" for model, digest in models),
            "Thresholds": "See the versions used." if len(thresholds) > 1 else "".join(thresholds),
        }
    )


def _rules(rules: Rules | None, jobs: Sequence[Job]) -> list[Table]:
    if rules is None or "boards" not in jobs:
        return []
    table = limits_table(rules)
    return [table._replace(title="The rules in force now", note=f"{rules.note or ''} {table.note}")]


def _people(shift: Shift) -> Table:
    numbers = {
        "Decided by a person": shift.decided,
        "Of those, against the model": shift.overruled,
        "Still waiting for a person": shift.waiting,
    }
    rows = [(name, f"{number:,}") for name, number in numbers.items()]
    return Table("What people decided", (), rows if shift.counts else [])


def _versions(versions: Sequence[UsedVersion], sorts: Sequence[Count]) -> Table:
    def row(version: UsedVersion) -> tuple[str, ...]:
        judged = sum(
            sort.number
            for sort in sorts
            if (sort.model, sort.model_hash) == (version.model, version.model_hash)
        )
        since = "" if version.since is None else moment(version.since)
        use = "\n".join(filter(None, [since, version.cause])) or "Not known"
        return version.model, version.model_hash, use, thresholds_of(version.about), f"{judged:,}"

    header = ("Model", "Hash", "In use since", "Thresholds", "Results")
    return Table("Versions used", header, [*map(row, versions)])


def _gallery(shift: Shift) -> Gallery:
    def badness(shown: Shown) -> tuple[int, float, float]:
        score = shown.result.score if isinstance(shown.result, PartResult) else None
        return WORST_FIRST.index(fate(shown.result)), -(score or 0), -shown.time

    # A result does not name its model, so a part's scale is known only if they all agree.
    scales = {scale_of(one.about) for one in shift.versions if one.about.get("job") == "parts"}
    figure = partial(_figure, part_scale=scales.pop() if len(scales) == 1 else None)
    note = (
        "Only the latest that were not judged, rejected or sent to review, the worst first. "
        "A number beside a defect is its score."
    )
    figures = list(parallel_map(figure, sorted(shift.shown, key=badness)))
    return Gallery("Results to look at", figures, note)


def _figure(shown: Shown, part_scale: Scale | None) -> Figure:
    lines = [moment(shown.time), in_brief(shown.result)]
    if shown.decision:
        lines.append(f"A person's decision: {shown.decision}")
    preview = None
    if shown.picture is None:
        lines.append("Its picture is no longer kept.")
    else:
        try:
            preview = _preview(shown.picture, shown.result, part_scale)
        except PictureError:
            lines.append("Its picture cannot be read.")
    return Figure(
        embed(preview.pixels) if preview else "",
        shown.name,
        "\n".join(filter(None, lines)),
        wide=bool(preview and preview.wide),
        verdict=sentence(shown.result.headline),
        fate=fate(shown.result),
    )


def _preview(file: bytes, result: Result, part_scale: Scale | None) -> Preview:
    picture = read_picture(file, bit_depth=result.bit_depth)
    if isinstance(result, PartResult):
        return Preview(part_preview(picture.pixels, result, part_scale), False)
    if isinstance(result, BoardResult) and result.size == picture.size:
        return board_preview(picture.pixels, [result])
    scale = result.mm_per_px if isinstance(result, BoardResult) else None
    return Preview(true_to_shape(picture.pixels, scale), False)
