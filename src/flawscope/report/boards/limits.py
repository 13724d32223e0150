"""The rules that boards were graded by, as a table."""

import math

from flawscope.boards.grading.rules import Limit, Rules
from flawscope.report.tables import Table, sentence, words


def limits_table(rules: Rules) -> Table:
    """A row for each limit, and a column for each grade."""
    rows = [(_limit_name(limit), *map(_most, limit.max)) for limit in rules.limit]
    note = "The most that each grade allows. A board that meets no grade is rejected."
    if all(limit.max[-1] == math.inf for limit in rules.limit):
        note = "The most that each grade allows. The last allows anything, so no board is rejected."
    if rules.ignore_below_mm:
        note += f" Defects under {rules.ignore_below_mm:g} mm are not counted."
    return Table("The rules", ("Limit", *(f"Grade {name}" for name in rules.grades)), rows, note)


def _limit_name(limit: Limit) -> str:
    unit = "" if limit.measure == "count" else " in mm"
    said = [f"{sentence(limit.name)}: {words(limit.measure)}{unit}"]
    if limit.plus_width_share:
        said.append(f"beyond {100 * limit.plus_width_share:g}% of the board's width")
    if limit.window_mm:
        said.append(f"in any {limit.window_mm:g} mm")
    if limit.edge_zone_mm is not None:
        said.append(f"within {limit.edge_zone_mm:g} mm of an edge")
    if limit.ignore_below_mm:
        said.append(f"from {limit.ignore_below_mm:g} mm up")
    if limit.face == "better":
        said.append("on the better face")
    return ", ".join(said)


def _most(allowed: float) -> str:
    return {math.inf: "any", -math.inf: "none"}.get(allowed, f"{allowed:g}")
