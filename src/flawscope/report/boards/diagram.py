"""A board drawn to scale, with its defects and cuts."""

from collections.abc import Iterator, Sequence
from html import escape

from flawscope.core.results import BoardResult, MeasuredBoard, MeasuredDefect, Piece
from flawscope.report.overlay import kind_colour
from flawscope.report.page import data_uri
from flawscope.report.tables import words

# Lengths are in the drawing's pixels.
_PAGE_WIDTH = 1200
_MOST_PX_PER_MM = 1.2
_GAP = 4
_PLAN_HEIGHT = 20
_LETTER_WIDTH = 7
_LEAST_TICK_GAP = 70
_TICK_STEPS_MM = (100, 250, 500, 1000, 5000)

_WOOD = "#e8cf9f"
_WASTE = "#e4e2dd"
_PIECE = "#2f7d57"
_RULER = "#5b6570"
_RING_STYLE = 'fill="none" stroke="#000" stroke-width="1.5"'


def board_diagram(faces: Sequence[BoardResult], longest_mm: float) -> str:
    """Draw a board as an SVG data address. Boards with the same `longest_mm` share one scale."""
    px_per_mm = min(_PAGE_WIDTH / longest_mm, _MOST_PX_PER_MM)
    shapes = []
    top = 2.0
    length = 0.0
    for face in faces:
        if isinstance(face.board, MeasuredBoard):
            face_length = px_per_mm * face.board.length_mm
            face_width = px_per_mm * face.board.width_mm
            shapes.append(_rect(0, top, face_length, face_width, _WOOD))
            shapes += _defects(face, top, px_per_mm)
            length = max(length, face_length)
            top += face_width + _GAP
    if faces[0].value is not None:
        shapes += _cut_plan(faces[0].pieces, top, length, px_per_mm)
        top += _PLAN_HEIGHT + _GAP
    shapes += _ruler(top, length, px_per_mm)
    shapes += _legend(faces, baseline=top + 28)

    width, height = _PAGE_WIDTH + 40, round(top + 32)
    size = f'width="{width}" height="{height}" viewBox="0 0 {width} {height}"'
    svg = f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="sans-serif" font-size="11">'
    return data_uri(f"{svg}{''.join(shapes)}</svg>".encode(errors="replace"), "image/svg+xml")


def _defects(face: BoardResult, top: float, px_per_mm: float) -> Iterator[str]:
    """Draw a face's defects, with a ring round the one that set the grade."""
    for index, defect in enumerate(face.defects):
        if not isinstance(defect, MeasuredDefect):
            continue
        x = px_per_mm * defect.along_mm
        y = top + px_per_mm * defect.across_mm
        rx = max(px_per_mm * defect.length_mm / 2, 1.5)
        ry = max(px_per_mm * defect.width_mm / 2, 1)
        yield _ellipse(x, y, rx, ry, f'fill="rgb{kind_colour(defect.kind)}"')
        if face.grading and face.grading.image == face.image and face.grading.defect == index:
            yield _ellipse(x, y, rx + 5, ry + 5, _RING_STYLE)


def _cut_plan(
    pieces: Sequence[Piece], top: float, length: float, px_per_mm: float
) -> Iterator[str]:
    yield _rect(0, top, length, _PLAN_HEIGHT, _WASTE)
    for piece in pieces:
        x = px_per_mm * piece.start_mm
        width = px_per_mm * (piece.end_mm - piece.start_mm)
        yield _rect(x, top, width, _PLAN_HEIGHT, _PIECE)
        yield _text(x + 4, top + 14, piece.product[: int(width / _LETTER_WIDTH)], "#fff")


def _ruler(top: float, length: float, px_per_mm: float) -> Iterator[str]:
    roomy_steps = [step for step in _TICK_STEPS_MM if px_per_mm * step > _LEAST_TICK_GAP]
    for mm in range(0, int(length / px_per_mm) + 1, min(roomy_steps, default=20_000)):
        x = px_per_mm * mm
        yield _rect(x, top, 1, 12, _RULER)
        yield _text(x + 3, top + 12, str(mm) if mm else "0 mm", _RULER)


def _legend(faces: Sequence[BoardResult], baseline: float) -> Iterator[str]:
    x = 0.0
    for kind in sorted({defect.kind for face in faces for defect in face.defects}):
        yield _text(x, baseline, f"● {words(kind)}", f"rgb{kind_colour(kind)}")
        x += _LETTER_WIDTH * len(kind) + 20


def _text(x: float, y: float, text: str, fill: str) -> str:
    return f'<text x="{x:.1f}" y="{y:.1f}" fill="{fill}">{escape(text)}</text>'


def _rect(x: float, y: float, width: float, height: float, fill: str) -> str:
    return (
        f'<rect x="{x:.1f}" y="{y:.1f}" width="{width:.1f}" height="{height:.1f}" fill="{fill}"/>'
    )


def _ellipse(x: float, y: float, rx: float, ry: float, style: str) -> str:
    return f'<ellipse cx="{x:.1f}" cy="{y:.1f}" rx="{rx:.1f}" ry="{ry:.1f}" {style}/>'
