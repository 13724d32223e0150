"""What a report is made of, and the one self-contained HTML page that shows any of them."""

import base64
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import NamedTuple

from jinja2 import Environment, PackageLoader, StrictUndefined

from flawscope.core.arrays import Pixels
from flawscope.core.counts import Fate
from flawscope.core.results import Job
from flawscope.io.encoding import encode
from flawscope.report.glossary import terms_in
from flawscope.report.tables import Table
from flawscope.report.wording import Reword

MOST_ROWS = 200
"""Of any table. The page says how many it leaves out."""
MARKS: dict[Fate, str] = {
    "accepted": "✓",
    "review": "?",
    "rejected": "✕",
    "not_judged": "\N{EN DASH}",
    "listed": "•",
}

_NUMBER = re.compile(r"[<>-]?[\d.,]*%?|none|any")
_LONG_WORD = re.compile(r"\S{18}")


@dataclass(frozen=True)
class Figure:
    """A picture with words under it. With no `source`, only the words are shown."""

    source: str
    caption: str
    detail: str = ""
    link: str | None = None
    wide: bool = False
    verdict: str = ""
    fate: Fate = "listed"


@dataclass(frozen=True)
class Gallery:
    """Figures under a heading. `size` is small, medium or large."""

    title: str
    figures: Sequence[Figure]
    note: str = ""
    size: str = "medium"


@dataclass(frozen=True)
class Chart:
    """A drawing under a heading. Its SVG goes into the page as it is, so holds no user's text."""

    title: str
    svg: str
    note: str


Section = Table | Gallery | Chart


@dataclass(frozen=True)
class Conclusion:
    """What the evidence shows, in whole sentences, of which some may stand under headings."""

    title: str
    tone: Fate
    sentences: Sequence[str]
    points: Mapping[str, Sequence[str]] = field(default_factory=dict)


class Tile(NamedTuple):
    """One headline figure."""

    name: str
    value: str
    detail: str = ""
    fate: Fate | None = None


@dataclass(frozen=True, kw_only=True)
class Report:
    """All that a page says, in its order. Empty sections are not shown."""

    title: str
    jobs: Collection[Job]
    """Some terms mean one thing for boards, and another for parts."""
    conclusion: Conclusion
    identity: Mapping[str, str]
    tiles: Sequence[Tile] = ()
    sections: Sequence[Section] = ()


def data_uri(data: bytes, kind: str) -> str:
    """A file as an address that needs no other file."""
    return f"data:{kind};base64,{base64.b64encode(data).decode()}"


def embed(pixels: Pixels) -> str:
    """A picture as a data address."""
    return data_uri(encode(pixels, quality=80), "image/jpeg")


def render_page(report: Report, reword: Reword) -> str:
    """Give the report as HTML, with a glossary of the terms that it uses."""
    template = _environment().get_template("page.html")
    terms = terms_in("\n".join(_texts(report)), report.jobs)
    return template.render(report=report, terms=terms, say=reword)


def _texts(report: Report) -> Iterator[str]:
    conclusion = report.conclusion
    yield from (conclusion.title, *conclusion.sentences)
    yield from (point for points in conclusion.points.values() for point in points)
    yield from (f"{name} {value}" for name, value in report.identity.items() if value)
    yield from (f"{tile.name} {tile.detail}" for tile in report.tiles)
    for section in report.sections:
        if isinstance(section, Table) and section.rows:
            yield from (section.title, section.note, *section.header)
            yield from (cell for row in section.rows[:MOST_ROWS] for cell in row)
        elif isinstance(section, Gallery) and section.figures:
            yield from (section.title, section.note)
            yield from (f"{one.verdict} {one.caption} {one.detail}" for one in section.figures)
        elif isinstance(section, Chart):
            yield from (section.title, section.note)


def _column_styles(rows: Sequence[Sequence[str]]) -> list[str]:
    """Numbers stand to the right, and a column of file names may break inside a word."""

    def style(cells: Sequence[str]) -> str:
        if all(map(_NUMBER.fullmatch, cells)):
            return "number"
        if any(map(_LONG_WORD.search, cells)):
            return "names"
        return "brief" if max(map(len, cells)) <= 16 else "words"

    return [style(cells) for cells in zip(*rows, strict=True)]


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("flawscope.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals.update(marks=MARKS, most_rows=MOST_ROWS, column_styles=_column_styles)
    return environment
