"""The agreement with a grader, as tables and a page."""

import json
from pathlib import Path

from flawscope.boards.evaluation.grader import Compared, GraderEvaluation
from flawscope.boards.inspector import BoardInspector
from flawscope.boards.options import BoardOptions
from flawscope.core.curves import Rate
from flawscope.core.plurals import counted
from flawscope.core.results import BoardResult
from flawscope.io.atomic import write_file
from flawscope.report.boards.coverage import not_covered
from flawscope.report.identity import Names, board_settings, identity, model_identity
from flawscope.report.page import Conclusion, Report, Tile, render_page
from flawscope.report.tables import Table, facts, rule_notes, why_for_review
from flawscope.report.wording import likely_range, percent, were

_ENOUGH_BOARDS = 100
"""With fewer, the share on grade can be off by more than 10 points."""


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
    notes = [*rule_notes(one.result for one in compared), *_not_covered(evaluation)]
    return [
        facts("Agreement with the grader", _summary(evaluation)),
        Table("Grades: the grader's down, the model's across", ("Grade", *grades), confusion),
        Table(
            "Graded otherwise",
            ("Board", "Grader", "Model", "The model's reason"),
            [row for row in map(_disagreement, _worst_first(evaluation)) if row],
        ),
        Table("Not graded by the model", ("Board", "Grader", "Outcome", "Cause"), ungraded),
        Table("Rows that were not compared", ("Board", "Cause"), [*evaluation.unmatched.items()]),
        Table("Boards with no grade in the sheet", (), [(b,) for b in evaluation.not_in_sheet]),
        Table("About the rules", (), [(note,) for note in notes]),
    ]


def write_grader_evaluation(
    evaluation: GraderEvaluation,
    out: Path,
    model: BoardInspector,
    options: BoardOptions,
    names: Names,
) -> Path:
    """Write `evaluation.json` and `report.html`, and return the latter."""
    write_file(out / "evaluation.json", json.dumps(evaluation.measures, indent=1))
    _, *details = grader_tables(evaluation)
    scales = (getattr(one.result, "mm_per_px", None) for one in evaluation.compared)
    report = Report(
        title="Agreement with the grader",
        jobs=["boards"],
        conclusion=_conclusion(evaluation),
        identity=identity(
            {"Data": names.data, "Boards": f"{len(evaluation.compared):,} with a grader's grade"}
            | model_identity(model, names.model, options.min_score)
            | board_settings(options, names, scales)
        ),
        tiles=[Tile(name, str(value)) for name, value in _summary(evaluation).items() if value],
        sections=details,
    )
    write_file(out / "report.html", render_page(report, names.reword))
    return out / "report.html"


def _conclusion(evaluation: GraderEvaluation) -> Conclusion:
    measures = evaluation.measures
    boards, better, worse = measures["boards"], measures["graded_better"], measures["graded_worse"]
    agreed = Rate(boards - better - worse, boards)
    said = ["No board has a grade from both the model and the grader."]
    if boards:
        said = [
            f"The model gave the grader's grade to {agreed.hits:,} of {counted(boards, 'board')}. "
            f"On other boards like these, the share is likely to be {likely_range(agreed)}.",
            f"It was more lenient than the grader on {better:,}, and stricter on {worse:,}.",
            *_not_covered(evaluation),
        ]
    if ungraded := len(evaluation.compared) - boards:
        said.append(f"Besides, {were(ungraded)} not judged or sent to review.")
    if evaluation.unmatched:
        rows = counted(len(evaluation.unmatched), "row")
        said.append(f"{rows} of the grader's sheet could not be compared.")
    if boards >= _ENOUGH_BOARDS:
        title = f"The model agreed with the grader on {percent(agreed.value)} of the boards"
        return Conclusion(title, "listed", said)
    said.append(f"This rests on too little to rely on: it takes about {_ENOUGH_BOARDS} boards.")
    return Conclusion("Too few boards to tell how well they agree", "review", said)


def _not_covered(evaluation: GraderEvaluation) -> list[str]:
    faces = [one.result for one in evaluation.compared if isinstance(one.result, BoardResult)]
    return not_covered([face.grading for face in faces if face.grading])


def _worst_first(evaluation: GraderEvaluation) -> list[Compared]:
    """It costs most to sell a board as better than it is."""

    def grades_too_low(one: Compared) -> int:
        given = getattr(one.result, "grade", None) or one.graders_grade
        return evaluation.grades.index(given) - evaluation.grades.index(one.graders_grade)

    return sorted(evaluation.compared, key=grades_too_low)


def _summary(evaluation: GraderEvaluation) -> dict[str, object]:
    measures = evaluation.measures
    return {
        "boards that both graded": measures["boards"],
        "on grade": percent(measures["on_grade"]),
        "within one grade": percent(measures["within_one_grade"]),
        "graded better by the model": measures["graded_better"],
        "graded worse by the model": measures["graded_worse"],
        "not judged": len(measures["not_judged"]),
        "for review": len(measures["review"]),
        "rows not compared": len(measures["unmatched"]),
        "boards with no grade in the sheet": len(measures["not_in_sheet"]),
    }


def _disagreement(compared: Compared) -> tuple[str, ...] | None:
    name, grade, result = compared
    if not isinstance(result, BoardResult) or not result.grading or result.grade == grade:
        return None
    reasons = [result.grading.rule or "no limit is broken", result.grading.borderline]
    return name, grade, str(result.grade), ". ".join(filter(None, reasons))
