"""The agreement with a grader, as tables and a page."""

import json
from pathlib import Path

from flawscope.boards.evaluation.grader import Compared, GraderEvaluation
from flawscope.core.results import BoardResult
from flawscope.io.atomic import write_file
from flawscope.report.page import render_page
from flawscope.report.tables import Table, facts, rule_notes, why_for_review


def grader_tables(evaluation: GraderEvaluation) -> list[Table]:
    """The measures, and every board that does not count as agreeing."""
    measures, compared = evaluation.measures, evaluation.compared
    grades = measures["grades"]
    confusion = [(g, *map(str, row)) for g, row in zip(grades, measures["confusion"], strict=True)]
    ungraded = [
        (name, grade, result.headline, why)
        for name, grade, result in compared
        if (why := result.why_not_judged or why_for_review(result))
    ]
    notes = rule_notes(one.result for one in compared)
    return [
        facts("Agreement with the grader", _summary(evaluation)),
        Table("Grades: the grader's down, the model's across", ("Grade", *grades), confusion),
        Table(
            "Graded otherwise",
            ("Board", "Grader", "Model", "The model's reason"),
            [row for row in map(_disagreement, compared) if row],
        ),
        Table("Not graded by the model", ("Board", "Grader", "Outcome", "Cause"), ungraded),
        Table("Rows that were not compared", ("Board", "Cause"), [*evaluation.unmatched.items()]),
        Table("Boards with no grade in the sheet", (), [(b,) for b in evaluation.not_in_sheet]),
        Table("About the rules", (), [(note,) for note in notes]),
    ]


def write_grader_evaluation(evaluation: GraderEvaluation, out: Path) -> Path:
    """Write `evaluation.json` and `report.html`, and return the latter."""
    write_file(out / "evaluation.json", json.dumps(evaluation.measures, indent=1))
    _, *details = grader_tables(evaluation)
    page = render_page("Agreement with the grader", _summary(evaluation), details)
    write_file(out / "report.html", page)
    return out / "report.html"


def _summary(evaluation: GraderEvaluation) -> dict[str, object]:
    measures = evaluation.measures
    return {
        "boards that both graded": measures["boards"],
        "on grade": _percent(measures["on_grade"]),
        "within one grade": _percent(measures["within_one_grade"]),
        "graded better by the model": measures["graded_better"],
        "graded worse by the model": measures["graded_worse"],
        "not judged": len(measures["not_judged"]),
        "for review": len(measures["review"]),
        "rows not compared": len(measures["unmatched"]),
        "boards with no grade in the sheet": len(measures["not_in_sheet"]),
    }


def _percent(share: float | None) -> str:
    return "-" if share is None else f"{share:.1%}"


def _disagreement(compared: Compared) -> tuple[str, ...] | None:
    name, grade, result = compared
    if not isinstance(result, BoardResult) or not result.grading or result.grade == grade:
        return None
    reasons = [result.grading.rule or "no limit is broken", result.grading.borderline]
    return name, grade, str(result.grade), ". ".join(filter(None, reasons))
