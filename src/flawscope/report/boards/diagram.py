"""A board drawn to scale, with its defects and cuts."""

from collections.abc import Sequence
from html import escape

from flawscope.core.results import BoardResult, MeasuredBoard, MeasuredDefect
from flawscope.report.overlay import kind_colour
from flawscope.report.page import data_uri
from flawscope.report.tables import words

_PAGE_WIDTH = 1200


def board_diagram(faces: Sequence[BoardResult], longest_mm: float) -> str:
    """SVG as a data address. Boards drawn with the same `longest_mm` share one scale."""
    k = min(_PAGE_WIDTH / longest_mm, 1.2)
    shapes, top, length = [], 2.0, 0.0
    for face in faces:
        if not isinstance(board := face.board, MeasuredBoard):
            continue
        length = max(length, k * board.length_mm)
        shapes.append(_rect(0, top, k * board.length_mm, k * board.width_mm, "#e8cf9f"))
        for i, d in enumerate(face.defects):
            if not isinstance(d, MeasuredDefect):
                continue
            x, y = k * d.along_mm, top + k * d.across_mm
            rx, ry = max(k * d.length_mm / 2, 1.5), max(k * d.width_mm / 2, 1)
            shapes.append(_ellipse(x, y, rx, ry, f'fill="rgb{kind_colour(d.kind)}"'))
            if face.grading and (face.grading.image, face.grading.defect) == (face.image, i):
                shapes.append(
                    _ellipse(x, y, rx + 5, ry + 5, 'fill="none" stroke="#000" stroke-width="1.5"')
                )
        top += k * board.width_mm + 4
    if faces[0].value is not None:
        shapes.append(_rect(0, top, length, 20, "#e4e2dd"))
        for piece in faces[0].pieces:
            x, width = k * piece.start_mm, k * (piece.end_mm - piece.start_mm)
            shapes.append(_rect(x, top, width, 20, "#2f7d57"))
            label = escape(piece.product[: int(width / 7)])
            shapes.append(f'<text x="{x + 4:.1f}" y="{top + 14:.1f}" fill="#fff">{label}</text>')
        top += 24
    step = next((s for s in (100, 250, 500, 1000, 5000) if k * s > 70), 20_000)
    for mm in range(0, int(length / k) + 1, step):
        shapes.append(_rect(k * mm, top, 1, 12, "#5b6570"))
        shapes.append(
            f'<text x="{k * mm + 3:.1f}" y="{top + 12:.1f}" fill="#5b6570">{mm or "0 mm"}</text>'
        )
    x = 0.0
    for kind in sorted({defect.kind for face in faces for defect in face.defects}):
        colour = f'fill="rgb{kind_colour(kind)}"'
        shapes.append(f'<text x="{x}" y="{top + 28:.1f}" {colour}>● {escape(words(kind))}</text>')
        x += 7 * len(kind) + 20
    wide, high = _PAGE_WIDTH + 40, round(top + 32)
    size = f'width="{wide}" height="{high}" viewBox="0 0 {wide} {high}"'
    svg = f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="sans-serif" font-size="11">'
    return data_uri(f"{svg}{''.join(shapes)}</svg>".encode(errors="replace"), "image/svg+xml")


def _rect(x: float, y: float, width: float, height: float, fill: str) -> str:
    return (
        f'<rect x="{x:.1f}" y="{y:.1f}" width="{width:.1f}" height="{height:.1f}" fill="{fill}"/>'
    )


def _ellipse(x: float, y: float, rx: float, ry: float, style: str) -> str:
    return f'<ellipse cx="{x:.1f}" cy="{y:.1f}" rx="{rx:.1f}" ry="{ry:.1f}" {style}/>'
