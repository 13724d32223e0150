"""`GET /results`: the log, for other programs."""

import mimetypes
from typing import Annotated

from fastapi import APIRouter, HTTPException, Query, Request, Response
from pydantic import ConfigDict, Field

from flawscope.core.results import Outcome
from flawscope.station.errors import PictureGone
from flawscope.station.exporting import as_json
from flawscope.station.log.history import Selection
from flawscope.station.log.rows import Entry
from flawscope.station.moments import parse_moment
from flawscope.station.pictures import suffix_of
from flawscope.station.station import Station
from flawscope.web.answers import EmptyIsAbsent, as_response


class Wanted(EmptyIsAbsent):
    """Which results, and which page of them."""

    model_config = ConfigDict(extra="forbid")

    part_id: str | None = None
    since: str | None = Field(None, description="ISO 8601, seconds since 1970, or such as 8h.")
    until: str | None = Field(None, description="The first moment that is left out.")
    outcome: Outcome | None = None
    model: str | None = None
    limit: int = Field(100, ge=1, le=1000)
    before: str | None = Field(None, description="The id of the last result of the page before.")


def logged(station: Station, result_id: str) -> Entry:
    """Give an entry, or a 404."""
    if (entry := station.log.entry(result_id)) is None:
        raise HTTPException(404, f"the log has no result with the id '{result_id}'")
    return entry


def result_routes(station: Station) -> APIRouter:
    """They give what every station on the log has judged."""
    routes = APIRouter(prefix="/results")

    @routes.get("")
    def results(request: Request, wanted: Annotated[Wanted, Query()]) -> Response:
        """The newest first. If there are more, the header `Link` has the next page's address."""
        selection = Selection(
            model=wanted.model,
            part_id=wanted.part_id,
            since=parse_moment(wanted.since, "since"),
            until=parse_moment(wanted.until, "until"),
            outcome=wanted.outcome,
        )
        found = station.log.history.entries(selection, wanted.limit + 1, before=wanted.before)
        answer = as_response([as_json(entry) for entry in found[: wanted.limit]])
        if len(found) > wanted.limit:
            following = request.url.include_query_params(before=found[-2].id)
            answer.headers["Link"] = f'<{following.path}?{following.query}>; rel="next"'
        return answer

    @routes.get("/{result_id}")
    def result(result_id: str) -> Response:
        """One of them."""
        return as_response(as_json(logged(station, result_id)))

    @routes.get("/{result_id}/picture")
    def picture(result_id: str) -> Response:
        """Its picture, as the file came; 404 if it is no longer kept."""
        if not (data := station.picture(logged(station, result_id))):
            raise PictureGone
        kind, _ = mimetypes.guess_file_type(f"picture{suffix_of(data)}")
        return Response(data, media_type=kind or "application/octet-stream")

    return routes
