"""Self-contained HTML pages."""

import base64
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from typing import TYPE_CHECKING

from flawscope.core.arrays import Pixels
from flawscope.io.encoding import encode
from flawscope.report.tables import Table

if TYPE_CHECKING:
    from jinja2 import Environment


@dataclass(frozen=True)
class Figure:
    """A picture with words under it."""

    source: str
    caption: str = ""
    detail: str = ""
    link: str | None = None
    wide: bool = False


@dataclass(frozen=True)
class Gallery:
    """Figures under a heading. `size` is small, medium or large."""

    title: str
    figures: Sequence[Figure]
    note: str = ""
    size: str = "medium"


@dataclass(frozen=True)
class Banner:
    """A conclusion, with sentences under headings. `tone` is good, bad or unsure."""

    title: str
    tone: str
    points: Mapping[str, Sequence[str]]


def data_uri(data: bytes, kind: str) -> str:
    """A file as an address that needs no other file."""
    return f"data:{kind};base64,{base64.b64encode(data).decode()}"


def embed(pixels: Pixels) -> str:
    """A picture as a data address."""
    return data_uri(encode(pixels, quality=80), "image/jpeg")


def render_page(
    title: str,
    headlines: Mapping[str, object],
    sections: Sequence[Table | Gallery],
    banner: Banner | None = None,
) -> str:
    """A page of any banner, headline figures, and then tables and galleries."""
    template = _environment().get_template("page.html")
    return template.render(title=title, headlines=headlines, sections=sections, banner=banner)


@cache
def _environment() -> Environment:
    from jinja2 import Environment, PackageLoader, StrictUndefined  # only pages wait for it

    return Environment(
        loader=PackageLoader("flawscope.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
