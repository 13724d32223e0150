"""The manual has every reason for "not judged", and every term of the reports, in their words."""

import ast
import re
from functools import cache
from pathlib import Path

from flawscope.report.glossary import _TERMS

ROOT = Path(__file__).parents[1]
SOURCE = ROOT / "src" / "flawscope"

ANY = "…"
"""In the manual, this stands for a name, a number or the rest of a message."""
WITH_REASONS_AS_CONSTANTS = (
    *("boards/geometry/", "boards/sight/", "boards/following/", "boards/workpieces.py"),
    *("parts/preparation/", "parts/following/"),
    *("station/inspections.py", "station/outputs/plc/results_queue.py"),
    *("io/images/header.py", "io/images/unwritten.py"),
)
CALLS_THAT_TAKE_A_REASON = {
    *("PictureError", "IncompletePicture", "NotJudged", "Failure", "Untellable", "Ended"),
    *("_Decision", "_as_incomplete", "_refuse"),
}
GIVING_NO_REASONS = (
    *("boards/training/", "parts/training/", "parts/evaluation/", "parts/methods/"),
    *("features/", "report/", "cli/", "web/"),
)
SEVERAL_WORDS = re.compile("[a-z] .*[a-z]{2}")
ONLY_A_FRAME = f"The picture {ANY}."
"""The words that go into it are found by themselves."""


def texts_in(node):
    """The strings of several words below a node, with `ANY` for what an f-string fills in."""
    match node:
        case ast.Constant(str(text)):
            pass
        case ast.JoinedStr(values):
            text = "".join(one.value if isinstance(one, ast.Constant) else ANY for one in values)
        case _:
            return [text for child in ast.iter_child_nodes(node) for text in texts_in(child)]
    return [text] if SEVERAL_WORDS.search(text) and text != ONLY_A_FRAME else []


@cache
def modules():
    by_name = {path.relative_to(SOURCE).as_posix(): path for path in SOURCE.rglob("*.py")}
    return {
        name: ast.parse(path.read_bytes())
        for name, path in by_name.items()
        if not name.startswith(GIVING_NO_REASONS)
    }


def reasons_in(name, module):
    if name.startswith(WITH_REASONS_AS_CONSTANTS):
        for statement in module.body:
            if isinstance(statement, ast.Assign):
                yield from texts_in(statement)
    for node in ast.walk(module):
        match node:
            case ast.Call(ast.Name(called) | ast.Attribute(attr=called)):
                if called in CALLS_THAT_TAKE_A_REASON:
                    yield from texts_in(node)


def rows(page, first_heading):
    """The cells of each row, in the tables whose first column has this heading."""
    text = (ROOT / "docs" / page).read_text(encoding="utf-8")
    tables = re.findall(rf"^\| {first_heading} \|.*\n.*\n((?:\|.*\n)+)", text, re.MULTILINE)
    return [row[2:-2].split(" | ") for table in tables for row in table.splitlines()]


def quotes():
    return [quote for row in rows("not-judged.md", "The message") for quote in row[0].split("<br>")]


def pattern_of(quote):
    return re.compile(".*".join(re.escape(words.strip()) for words in quote.split(ANY) if words))


def test_every_reason_for_not_judged_is_in_the_manual():
    patterns = list(map(pattern_of, quotes()))
    reasons = {reason for name, module in modules().items() for reason in reasons_in(name, module)}
    assert "some of the wood was not seen well enough." in reasons
    lacking = [one for one in reasons if not any(pattern.search(one) for pattern in patterns)]
    assert lacking == [], "add these to docs/not-judged.md"


def test_every_reason_in_the_manual_is_in_the_product():
    said = "\n".join(text for module in modules().values() for text in texts_in(module))
    assert [quote for quote in quotes() if not pattern_of(quote).search(said)] == []


def test_the_glossary_explains_each_term_as_the_reports_do():
    glossary = dict(rows("glossary.md", "Term"))
    for term in _TERMS:
        for clause in re.split("[.:] ", term.meaning):
            assert clause in glossary[term.name]
