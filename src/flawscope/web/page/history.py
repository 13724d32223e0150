"""The History screen, and any one result with its pictures."""

import io
import tempfile
import time
from collections.abc import Iterator
from dataclasses import replace
from itertools import batched
from pathlib import Path
from typing import Annotated

from fastapi import APIRouter, HTTPException, Query, Response
from pydantic import Field

from flawscope.core.counts import fate_of, is_held_back
from flawscope.core.errors import FlawscopeError
from flawscope.core.pictures import Encoded
from flawscope.core.results import PartResult
from flawscope.io.images import read_picture
from flawscope.report.tables import write_csv
from flawscope.station.errors import PictureGone
from flawscope.station.exporting import COLUMNS, as_row, report, write_export
from flawscope.station.log.history import Selection
from flawscope.station.moments import as_local, parse_moment, shift_at
from flawscope.station.pictures import suffix_of
from flawscope.station.station import Station
from flawscope.web.answers import EmptyIsAbsent, as_response
from flawscope.web.page import presenting
from flawscope.web.page.serving import (
    LONGEST_SHOWN_PX,
    NEVER_CHANGES,
    as_download,
    as_picture,
    as_report,
    as_zip,
)
from flawscope.web.results import logged

_PAGE = 50
_MOST_IN_A_ZIP = 50_000
_HELD_BACK = "*"
"""In the place of a headline: all that did not pass."""


class _Wanted(EmptyIsAbsent):
    model: str
    name: str | None = Field(None, max_length=500)
    result: str | None = None
    span: str = "all"
    since: str | None = None
    until: str | None = None
    before: str | None = None


_Asked = Annotated[_Wanted, Query()]


def history_routes(station: Station) -> APIRouter:
    """A model need not be served any more for its results to be found."""
    routes, history = APIRouter(), station.log.history

    @routes.get("/history")
    def page(asked: _Asked) -> Response:
        rows = history.briefs(_selection(station, asked), _PAGE + 1, before=asked.before)
        shown = [presenting.brief(row) for row in rows[:_PAGE]]
        return as_response({"rows": shown, "has_more": len(rows) > _PAGE})

    @routes.get("/history/counts")
    def counts(asked: _Asked) -> Response:
        """Of the whole span, whatever the name and the result."""
        wanted = _selection(station, asked)
        whole = replace(wanted, name_has=None, headlines=None)
        grades = station.settings.options.grades
        return as_response(
            {
                "span": [moment and as_local(moment) for moment in (wanted.since, wanted.until)],
                "totals": [total._asdict() for total in history.totals(whole, grades)],
            }
        )

    @routes.get("/history/report")
    def signable(asked: _Asked) -> Response:
        return as_report(
            report(station.log, _selection(station, asked), station.settings.options.rules)
        )

    @routes.get("/history/spreadsheet")
    def spreadsheet(asked: _Asked) -> Response:
        entries = history.all_entries(_selection(station, asked))
        rows = (as_row(station.log, entry) for entry in entries)
        return as_download(f"{asked.model}-results.csv", _csv(rows), "text/csv")

    @routes.get("/history/pictures")
    def with_pictures(asked: _Asked) -> Response:
        wanted = _selection(station, asked)
        if sum(total.number for total in history.totals(wanted)) > _MOST_IN_A_ZIP:
            raise FlawscopeError(f"a zip holds at most {_MOST_IN_A_ZIP} results; choose fewer")
        return as_zip(f"{asked.model}-results.zip", _exported(station, wanted))

    @routes.get("/results/{result_id}")
    def one(result_id: str) -> Response:
        return as_response(presenting.in_full(logged(station, result_id)))

    @routes.get("/results/{result_id}/view")
    def view(result_id: str) -> Response:
        entry = logged(station, result_id)
        if not (data := station.picture(entry)):
            raise PictureGone
        if suffix_of(data) == ".jpg" and entry.result.status == "ok":
            return Response(data, headers=NEVER_CHANGES, media_type="image/jpeg")
        file = Encoded(entry.result.image, data)
        pixels = read_picture(file, bit_depth=station.bit_depth_of(entry)).pixels
        return as_picture(pixels, LONGEST_SHOWN_PX, NEVER_CHANGES)

    @routes.get("/results/{result_id}/example")
    def example(result_id: str) -> Response:
        entry = logged(station, result_id)
        name = entry.result.nearest_good if isinstance(entry.result, PartResult) else None
        versions = station.versions.get(entry.model)
        judge = versions and versions.version(entry.model_hash)
        if not (judge and name and name in judge.examples):
            raise HTTPException(404, "no good part is kept to compare it with")
        return Response(judge.examples[name], headers=NEVER_CHANGES, media_type="image/jpeg")

    return routes


def _selection(station: Station, asked: _Wanted) -> Selection:
    headlines = [asked.result] if asked.result else None
    if asked.result == _HELD_BACK:
        given = station.log.history.headlines(asked.model)
        headlines = [text for outcome, text in given if is_held_back(fate_of(outcome, text))]
    since, until = _span(station, asked)
    name = (asked.name or "").strip()
    return Selection(
        model=asked.model, name_has=name, since=since, until=until, headlines=headlines
    )


def _span(station: Station, asked: _Wanted) -> tuple[float | None, float | None]:
    shifts = station.settings.shifts
    this_shift = shift_at(time.time(), shifts)
    match asked.span:
        case "shift":
            return this_shift
        case "last_shift":
            return shift_at(this_shift[0] - 1, shifts)
        case "today":
            return parse_moment("today", "since"), None
        case "yesterday":
            return parse_moment("yesterday", "since"), parse_moment("today", "until")
        case "between":
            return parse_moment(asked.since, "since"), parse_moment(asked.until, "until")
    return None, None


def _csv(rows: Iterator[list[object]]) -> Iterator[bytes]:
    """A few rows at a time, so that the download of a million begins at once."""

    def written(some: tuple[list[object], ...]) -> bytes:
        write_csv(text := io.StringIO(), COLUMNS, some)
        return text.getvalue().encode(errors="replace")

    yield (head := written(()))
    for some in batched(rows, 500, strict=False):
        yield written(some).removeprefix(head)


def _exported(station: Station, wanted: Selection) -> Iterator[tuple[str, bytes]]:
    with tempfile.TemporaryDirectory() as temporary:
        write_export(station.log, wanted, folder := Path(temporary), station.settings.options.rules)
        for file in sorted(folder.rglob("[!.]*.*")):
            yield file.relative_to(folder).as_posix(), file.read_bytes()
