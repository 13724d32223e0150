"""The report on a batch of boards."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from flawscope.boards.grading.orders import OrderLine
from flawscope.core.counts import Fate
from flawscope.core.plurals import counted
from flawscope.core.results import BoardResult, Result
from flawscope.core.several_boards import by_picture, number_among_several
from flawscope.core.threads import parallel_map
from flawscope.report.batch import GONE, MOST_PICTURES, Batch, not_judged_table
from flawscope.report.boards.coverage import not_covered
from flawscope.report.boards.diagram import board_diagram
from flawscope.report.boards.limits import limits_table
from flawscope.report.boards.listing import ListedBoard, badness, boards_table, worst_first
from flawscope.report.boards.orders import describe_order, order_table
from flawscope.report.boards.results import headlines
from flawscope.report.fates import (
    causes_table,
    conclude,
    fate,
    fate_tiles,
    in_brief,
    main_cause,
    worst,
)
from flawscope.report.identity import board_settings, identity, model_identity
from flawscope.report.page import Conclusion, Figure, Gallery, Report, Tile, embed
from flawscope.report.pictures import board_preview
from flawscope.report.tables import (
    Table,
    describe_defects,
    result_name,
    rule_notes,
    sentence,
    text,
    why_for_review,
)
from flawscope.report.wording import listed, percent


def board_report(batch: Batch) -> Report:
    """Say what became of the boards, and show the worst."""
    rules = batch.options.rules
    grades = rules.names if rules else []
    boards = worst_first(batch.results, grades)
    faces = [face for board in boards for face in board.seen]
    fates = Counter(board.fate for board in boards)
    for_review = [
        (result_name(face).removeprefix(batch.folder), why)
        for face in faces
        if (why := why_for_review(face))
    ]
    kinds = Counter(defect.kind for face in faces for defect in face.defects).most_common()
    return Report(
        title="Board inspection",
        jobs=["boards"],
        conclusion=_conclusion(boards, fates, batch.order),
        identity=_identity(batch, faces),
        tiles=[*fate_tiles(fates), *_tiles(batch.results)],
        sections=[
            _grade_mix(boards),
            not_judged_table(batch),
            causes_table("For review", for_review),
            order_table(batch.order),
            boards_table(boards, batch.folder),
            _pictures(batch, grades),
            _diagrams(boards, batch),
            Table("Defects found", ("Kind", "Count"), [(sentence(k), f"{n:,}") for k, n in kinds]),
            *([limits_table(rules)] if rules else []),
        ],
    )


def _conclusion(
    boards: Sequence[ListedBoard], fates: Counter[Fate], order: Sequence[OrderLine]
) -> Conclusion:
    conclusion = conclude(fates, "board", _findings(boards, order))
    if conclusion.tone != "listed":
        return conclusion
    flawed = sum(any(face.defects for face in board.seen) for board in boards)
    title = f"Defects were found on {flawed:,} of {counted(len(boards), 'board')}"
    return replace(conclusion, title=title)


def _findings(boards: Sequence[ListedBoard], order: Sequence[OrderLine]) -> list[str]:
    faces = [face for board in boards for face in board.seen]
    said = []
    if any(board.fate == "listed" for board in boards):
        said.append("No rules were given, so defects are only listed, and no board has a grade.")
    said += main_cause(Counter(one.deciding.cause for one in boards if one.fate == "rejected"))
    accepted = Counter(board.deciding.headline for board in boards if board.fate == "accepted")
    for headline, number in [*accepted.items()][:1]:
        said.append(f"The worst that was accepted is {headline} ({counted(number, 'board')}).")
    graded = [face.grading for board in boards for face in board.seen[:1] if face.grading]
    if borderline := sum(bool(grading.borderline) for grading in graded):
        said.append(f"The grade is borderline for {counted(borderline, 'board')}.")
    said += not_covered(graded)
    return [*said, *([describe_order(order)] if order else []), *rule_notes(faces)]


def _identity(batch: Batch, faces: Sequence[BoardResult]) -> dict[str, str]:
    if batch.model:
        model = model_identity(batch.model, batch.names.model, batch.options.min_score)
    else:
        scores = listed(map(text, sorted({face.min_score for face in faces})))
        model = {
            "Model and hash": "Not kept in saved results; see the report on their inspection.",
            "Thresholds": scores and f"A defect was reported from a score of {scores}.",
        }
    settings = board_settings(batch.options, batch.names, (face.mm_per_px for face in faces))
    return identity(batch.data_identity() | model | settings)


def _tiles(results: Sequence[Result]) -> list[Tile]:
    figures = headlines(results)
    return [
        Tile(name, f"{value:,}" if isinstance(value, int) else value)
        for name, value in figures.items()
        if name != "for review" and value
    ]


def _grade_mix(boards: Sequence[ListedBoard]) -> Table:
    """In the order of `boards`, which is the rules' own."""
    mix = Counter((board.deciding.headline, board.fate) for board in boards)
    rows = [
        (sentence(headline), f"{number:,}", percent(number / len(boards)))
        for (headline, _), number in mix.items()
    ]
    is_graded = any(board.deciding.outcome == "graded" for board in boards)
    header, fates = ("Result", "Boards", "Share"), [its_fate for _, its_fate in mix]
    return Table("Grade mix", header, rows if is_graded else [], fates=fates)


def _pictures(batch: Batch, grades: Sequence[str]) -> Gallery:
    def worst_of(results: Sequence[BoardResult]) -> BoardResult:
        return min(results, key=lambda result: badness(result, grades))

    def figure(results: Sequence[BoardResult]) -> Figure:
        result, pixels = worst_of(results), batch.pixels_of(results[0])
        preview = None if pixels is None else board_preview(pixels, results)
        return Figure(
            embed(preview.pixels) if preview else "",
            result.image.removeprefix(batch.folder),
            "\n".join([*map(_caption, results), *([] if preview else [GONE])]),
            link=batch.overlays[result.image],
            wide=bool(preview and preview.wide),
            verdict=sentence(result.headline),
            fate=fate(result),
        )

    drawn = by_picture(
        r for r in batch.results if isinstance(r, BoardResult) and r.image in batch.overlays
    )
    ranked = sorted(drawn, key=lambda results: badness(worst_of(results), grades))
    shown = worst(ranked, MOST_PICTURES, lambda results: fate(worst_of(results)))
    note = (
        f"{batch.how_many(len(shown), len(drawn))} A number beside a defect is its score, a ring "
        "marks the one that decided a grade, and hatched wood was not seen. A long board runs "
        "from left to right, and on in the strip below."
    )
    return Gallery("Pictures", list(parallel_map(figure, shown)), note)


def _caption(result: BoardResult) -> str:
    number = number_among_several(result)
    said = [f"Board {number}: {sentence(result.headline)}." if number else "", in_brief(result)]
    if result.deciding_defect and len(result.defects) > 1:
        said.append(f"In all: {describe_defects(result)}.")
    if not result.defects and result.outcome != "not_judged":
        said.append("No defect was found.")
    return " ".join(filter(None, said))


def _diagrams(boards: Sequence[ListedBoard], batch: Batch) -> Gallery:
    """A board that has a picture is drawn as well only to show its cuts."""
    drawable = [
        board
        for board in boards
        if isinstance(face := board.deciding, BoardResult)
        and (face.value is not None or (face.grade and not batch.overlays))
    ]
    shown = drawable[:MOST_PICTURES]
    longest = max((getattr(board.seen[0].board, "length_mm", 1) for board in shown), default=1)
    figures = [
        Figure(
            board_diagram(board.seen, longest),
            board.name.removeprefix(batch.folder),
            _cuts(board.seen[0]) or in_brief(board.deciding),
            wide=True,
            verdict=sentence(board.deciding.headline),
            fate=board.fate,
        )
        for board in shown
    ]
    note = "A ring marks the defect that decided a grade; dark bars are the pieces to cut."
    if len(drawable) > len(shown):
        note += f" Only the worst {len(shown)} of {len(drawable):,} are drawn."
    return Gallery("Grades and cuts, to scale", figures, note)


def _cuts(face: BoardResult) -> str:
    if face.value is None:
        return ""
    pieces = counted(len(face.pieces), "piece")
    return f"{pieces} worth {text(face.value)}, yield {face.yield_share:.0%}."
