"""JSON in and out. Results have their ids in a header that a proxy lets through."""

import base64
import json
import secrets
from collections.abc import Sequence

from fastapi import Response
from pydantic import BaseModel, model_validator

from flawscope.core.results import Failure
from flawscope.station.inspections import Inspection
from flawscope.station.log.rows import Entry

_MOST_ID_BYTES = 3400
"""Nginx by default takes 4 kB for all headers. This is 103 usual ids, or 200 short ones."""
_SHORT_ID_BYTES = 10


class EmptyIsAbsent(BaseModel):
    """The options in an address, where `?since=` means the same as no `since`."""

    @model_validator(mode="before")
    @classmethod
    def _without_empty(cls, given: dict[str, object]) -> dict[str, object]:
        return {name: value for name, value in given.items() if value != ""}


def as_response(content: object) -> Response:
    """In ASCII, so that a file name that is not valid Unicode cannot fail the whole answer."""
    return Response(json.dumps(content), media_type="application/json")


def with_ids_that_fit(inspections: list[Inspection]) -> list[Inspection]:
    """Give many results ids of 16 characters, so that all fit in the header."""
    if len(_id_list(inspections)) <= _MOST_ID_BYTES:
        return inspections
    return [inspection._replace(id=_short_id()) for inspection in inspections]


def one_result(entry: Entry) -> Response:
    """Answer with an object."""
    return _answer([entry], entry.result.to_json(), {"X-Result-Id": entry.id})


def result_list(entries: list[Entry]) -> Response:
    """Answer with a list. If the boards are too many for the header, each holds its own `id`."""
    if len(ids := _id_list(entries)) <= _MOST_ID_BYTES:
        body = f"[{', '.join(entry.result.to_json() for entry in entries)}]"
        return _answer(entries, body, {"X-Result-Id": ids})
    results = [{"id": entry.id} | entry.result.to_dict() for entry in entries]
    return _answer(entries, json.dumps(results), {})


def _answer(entries: list[Entry], body: str, headers: dict[str, str]) -> Response:
    status = 422 if any(isinstance(entry.result, Failure) for entry in entries) else 200
    return Response(body, status, headers, "application/json")


def _id_list(results: Sequence[Inspection | Entry]) -> str:
    return ",".join(result.id for result in results)


def _short_id() -> str:
    return base64.b32encode(secrets.token_bytes(_SHORT_ID_BYTES)).decode().lower()
