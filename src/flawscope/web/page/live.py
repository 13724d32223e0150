"""The state of the station, which every screen shows, and the Live screen."""

import time
from collections import Counter, defaultdict
from dataclasses import replace

from fastapi import APIRouter, Response

from flawscope.core.counts import QUARTER_S, Count, totals
from flawscope.report.wording import in_plain_words
from flawscope.station.links import links
from flawscope.station.log.history import Selection
from flawscope.station.moments import as_local, shift_at
from flawscope.station.station import Station
from flawscope.web.answers import as_response
from flawscope.web.page import presenting
from flawscope.web.page.presenting import Json
from flawscope.web.page.serving import served

_LATEST = 8
_MOST_FACES = 4
_KEEPS_NONE = "This station keeps no pictures, so none can wait for review."


def live_routes(station: Station) -> APIRouter:
    """The page asks for both about twice a second."""
    routes, log = APIRouter(), station.log

    @routes.get("/station")
    def state(model: str | None = None) -> Response:
        name = model if model in station.versions else station.line_model
        settings, health = station.settings, station.health()
        warnings = list(health.notes) + ([] if settings.keep_days else [_KEEPS_NONE])
        source = settings.source
        is_free_running = source and source.trigger == "continuous"
        has_scale = settings.options.has_scale
        waiting, in_use = {}, station.versions[name].model
        if not log.problems():  # or this answer, which is to tell of them, would fail
            in_use = station.model(name)
            warnings += log.warnings(name)
            waiting = log.decisions.count_waiting(name)
        return as_response(
            {
                "now": as_local(time.time()),
                "models": list(station.versions),
                "model": name,
                "job": in_use.job,
                "joins": in_use.joins(settings.options),
                "line_model": station.line_model if settings.source else None,
                "camera": source and ("free" if is_free_running else "triggered"),
                "is_set_up": len(station.versions) > 1 or in_use.job == "parts" or has_scale,
                "has_token": bool(settings.page and settings.page.token),
                "links": [link._asdict() for link in links(station)],
                "problems": [in_plain_words(text) for text in health.problems],
                "warnings": [in_plain_words(text) for text in warnings],
                "waiting": waiting,
            }
        )

    @routes.get("/models/{name}/live")
    def live(name: str) -> Response:
        wanted = Selection(model=served(station, name).name)
        since, until = shift_at(time.time(), station.settings.shifts)
        counts = log.history.counts(replace(wanted, since=since))
        latest = [row for row in log.history.briefs(wanted, _LATEST * _MOST_FACES) if row.counted]
        return as_response(
            {
                "shift": [as_local(since), as_local(until)],
                "totals": [
                    total._asdict() for total in totals(counts, station.settings.options.grades)
                ],
                "trend": _trend(counts, since, until),
                "latest": [presenting.brief(row) for row in latest[:_LATEST]],
                "age_s": time.time() - latest[0].time if latest else None,
                "last_held_back": _last_held_back(station, wanted, counts),
                "order": [line._asdict() for line in station.order.lines()],
            }
        )

    return routes


def _trend(counts: list[Count], since: float, until: float) -> list[Json]:
    fates: dict[int, Counter[str]] = defaultdict(Counter)
    for count in counts:
        fates[count.start][count.fate] += count.number
    starts = range(int(since // QUARTER_S) * QUARTER_S, int(until), QUARTER_S)
    return [{"start": as_local(start), "fates": fates[start]} for start in starts]


def _last_held_back(station: Station, wanted: Selection, counts: list[Count]) -> Json | None:
    """On a fast line it is on the screen for a moment only, or not at all."""
    held_back = [count for count in counts if count.is_held_back]
    if not held_back:
        return None
    start, headlines = held_back[-1].start, list({count.headline for count in held_back})
    in_that_quarter = replace(wanted, since=start, until=start + QUARTER_S, headlines=headlines)
    return next(map(presenting.brief, station.log.history.briefs(in_that_quarter, 1)), None)
