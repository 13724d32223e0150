"""All the page's routes together."""

from fastapi import APIRouter

from flawscope.station.station import Station
from flawscope.web.page.collecting import collecting_routes
from flawscope.web.page.history import history_routes
from flawscope.web.page.live import live_routes
from flawscope.web.page.models import model_routes
from flawscope.web.page.review import review_routes
from flawscope.web.page.set_up import set_up_routes

PREFIX = "/api"


def page_routes(station: Station) -> APIRouter:
    """They are left out of the published interface."""
    routes = APIRouter(prefix=PREFIX, include_in_schema=False)
    screens = (live_routes, history_routes, review_routes, model_routes)
    for routes_of in (*screens, set_up_routes, collecting_routes):
        routes.include_router(routes_of(station))
    return routes
