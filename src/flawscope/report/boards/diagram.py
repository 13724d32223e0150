"""A board drawn to scale, with its defects and cuts."""

from collections.abc import Iterator, Sequence
from html import escape

from flawscope.core.results import BoardResult, MeasuredBoard, MeasuredDefect, Piece
from flawscope.report.overlay import kind_colour
from flawscope.report.page import data_uri
from flawscope.report.tables import words

# Lengths are in the drawing's pixels.
_PAGE_WIDTH = 860
_MOST_PX_PER_MM = 0.9
_GAP = 4
_PLAN_HEIGHT = 20
_LETTER_WIDTH, _LINE_HEIGHT = 7.5, 17
_LEAST_TICK_GAP = 70
_TICK_STEPS_MM = (100, 250, 500, 1000, 5000)

_INK = "#17212b"
_WOOD = "#e8cf9f"
_WASTE = "#e4e2dd"
_PIECE = "#146c3a"
_RULER = "#52606d"
_RING_STYLE = 'fill="none" stroke="#000" stroke-width="1.5"'


def board_diagram(faces: Sequence[BoardResult], longest_mm: float) -> str:
    """Draw a board as an SVG data address. Boards with the same `longest_mm` share one scale."""
    px_per_mm = min(_PAGE_WIDTH / longest_mm, _MOST_PX_PER_MM)
    kinds = sorted({defect.kind for face in faces for defect in face.defects})
    shapes = []
    top = 2.0
    length = 0.0
    for face in faces:
        if isinstance(face.board, MeasuredBoard):
            face_length = px_per_mm * face.board.length_mm
            face_width = px_per_mm * face.board.width_mm
            shapes.append(_rect(0, top, face_length, face_width, _WOOD))
            shapes += _defects(face, kinds, top, px_per_mm)
            length = max(length, face_length)
            top += face_width + _GAP
    if faces[0].value is not None:
        shapes += _cut_plan(faces[0].pieces, top, length, px_per_mm)
        top += _PLAN_HEIGHT + _GAP
    shapes += _ruler(top, length, px_per_mm)
    legend, bottom = _legend(kinds, baseline=top + 30)
    shapes += legend

    width, height = _PAGE_WIDTH + 40, round(bottom + 5 if kinds else top + 16)
    size = f'width="{width}" height="{height}" viewBox="0 0 {width} {height}"'
    svg = f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="sans-serif" font-size="13">'
    return data_uri(f"{svg}{''.join(shapes)}</svg>".encode(errors="replace"), "image/svg+xml")


def _defects(face: BoardResult, kinds: list[str], top: float, px_per_mm: float) -> Iterator[str]:
    """Draw a face's defects, each with its kind's number, and ring the one that set the grade."""
    for defect in face.defects:
        if not isinstance(defect, MeasuredDefect):
            continue
        x = px_per_mm * defect.along_mm
        y = top + px_per_mm * defect.across_mm
        rx = max(px_per_mm * defect.length_mm / 2, 1.5)
        ry = max(px_per_mm * defect.width_mm / 2, 1)
        yield _ellipse(x, y, rx, ry, f'fill="rgb{kind_colour(defect.kind)}"')
        if defect is face.deciding_defect:
            rx, ry = rx + 5, ry + 5
            yield _ellipse(x, y, rx, ry, _RING_STYLE)
        yield _text(x + rx + 1, max(y + 4, 11), str(kinds.index(defect.kind) + 1), _INK)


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


def _legend(kinds: Sequence[str], baseline: float) -> tuple[list[str], float]:
    """Give its shapes, and the baseline of its last line."""
    shapes, x = [], 0.0
    for number, kind in enumerate(kinds, 1):
        width = _LETTER_WIDTH * len(kind) + 60
        if x and x + width > _PAGE_WIDTH:
            x, baseline = 0, baseline + _LINE_HEIGHT
        shapes.append(_ellipse(x + 5, baseline - 4, 4, 4, f'fill="rgb{kind_colour(kind)}"'))
        shapes.append(_text(x + 12, baseline, f"{number} = {words(kind)}", _INK))
        x += width
    return shapes, baseline


def _text(x: float, y: float, text: str, fill: str) -> str:
    return f'<text x="{x:.1f}" y="{y:.1f}" fill="{fill}">{escape(text)}</text>'


def _rect(x: float, y: float, width: float, height: float, fill: str) -> str:
    return (
        f'<rect x="{x:.1f}" y="{y:.1f}" width="{width:.1f}" height="{height:.1f}" fill="{fill}"/>'
    )


def _ellipse(x: float, y: float, rx: float, ry: float, style: str) -> str:
    return f'<ellipse cx="{x:.1f}" cy="{y:.1f}" rx="{rx:.1f}" ry="{ry:.1f}" {style}/>'
