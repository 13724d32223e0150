"""Results over time: the periods that a span is cut into, and their bars as SVG."""

import math
from collections.abc import Iterator, Mapping, Sequence
from datetime import datetime, timedelta
from typing import NamedTuple

from flawscope.core.counts import FATES, QUARTER_S, Fate
from flawscope.report.fates import FATE_NAMES
from flawscope.report.page import MARKS, Chart
from flawscope.report.wording import percent

_HOUR_S, _DAY_S, _WEEK_S = 3600, 86_400, 7 * 86_400
_MOST_BARS = 62
"""Past this, the next longer period is taken. Weeks are the longest."""
LONGEST_S = _MOST_BARS * _WEEK_S

# Lengths are in the drawing's pixels.
_WIDTH, _LEFT, _RIGHT = 860, 62, 36
_PLOT_HEIGHT, _PANEL_HEIGHT, _LEGEND_HEIGHT = 130, 196, 30
_MOST_LABELS = 8
_TROUBLES: tuple[Fate, ...] = ("rejected", "review", "not_judged")
_PAINTS: dict[Fate, tuple[str, str]] = {
    "accepted": ("#146c3a", '<path d="M0 0h6v6H0z" fill="#d5eadd"/>'),
    "listed": ("#0b5cad", '<circle cx="3" cy="3" r="1.1" fill="#0b5cad"/>'),
    "review": ("#8a5a00", '<path d="M-1 1l2-2M0 6l6-6M5 7l2-2" stroke="#8a5a00"/>'),
    "rejected": ("#b3261e", '<path d="M0 0h6v6H0z" fill="#b3261e"/>'),
    "not_judged": ("#4a5560", '<path d="M0 3h6M3 0v6" stroke="#4a5560"/>'),
}
"""The colour of each fate's outline, and the tile that fills it."""


class Periods(NamedTuple):
    """Equal steps of this PC's clock or calendar."""

    name: str
    starts: list[float]
    label_format: str

    def label(self, index: int) -> str:
        """When a period starts."""
        return datetime.fromtimestamp(self.starts[index]).strftime(self.label_format)


def periods_of(since: float, until: float) -> Periods:
    """Cut a span into the shortest periods of which it does not have too many."""
    span, first = until - since, datetime.fromtimestamp(since)
    if span <= _MOST_BARS * QUARTER_S:
        return Periods("quarter of an hour", _steps(since - since % QUARTER_S, until), "%H:%M")
    if span <= _MOST_BARS * _HOUR_S:
        hour = first.replace(minute=0, second=0, microsecond=0).timestamp()
        return Periods("hour", _steps(hour, until, _HOUR_S), "%d %b %H:%M")
    midnight = first.replace(hour=0, minute=0, second=0, microsecond=0)
    if span <= _MOST_BARS * _DAY_S:
        return Periods("day", _calendar_steps(midnight, until, days=1), "%a %d %b")
    monday = midnight - timedelta(days=midnight.weekday())
    return Periods("week", _calendar_steps(monday, until, days=7), "%d %b %Y")


def _steps(start: float, until: float, step: int = QUARTER_S) -> list[float]:
    return [start + i * step for i in range(max(math.ceil((until - start) / step), 1))]


def _calendar_steps(start: datetime, until: float, days: int) -> list[float]:
    """Not by seconds, as a day on which the clocks change has 23 or 25 hours."""
    starts = []
    while (seconds := start.timestamp()) < until:
        starts.append(seconds)
        start += timedelta(days=days)
    return starts


def trend_chart(periods: Periods, numbers: Mapping[Fate, Sequence[int]]) -> Chart:
    """Draw how many had each fate in each period and, if any went wrong, their share."""
    totals = [sum(column) for column in zip(*numbers.values(), strict=True)]
    counts = {fate: numbers[fate] for fate in FATES if fate in numbers}
    shapes = [*_legend([*counts]), *_panel("Number", periods, counts, _LEGEND_HEIGHT, "")]
    height = _LEGEND_HEIGHT + _PANEL_HEIGHT
    note = f"Each bar is one {periods.name}. A gap means that nothing was inspected."
    shares = {
        fate: [100 * n / max(total, 1) for n, total in zip(numbers[fate], totals, strict=True)]
        for fate in _TROUBLES
        if fate in numbers
    }
    if shares:
        shapes += _panel("Share that was held back", periods, shares, height, "%")
        height += _PANEL_HEIGHT
        sums = [sum(column) for column in zip(*shares.values(), strict=True)]
        peak = sums.index(max(sums))
        note += (
            f" In the worst ({periods.label(peak)}), "
            f"{percent(round(sums[peak] / 100, 9))} of {totals[peak]:,} were held back."
        )
    svg = f'<svg viewBox="0 0 {_WIDTH} {height}" role="img" aria-label="Results over time">'
    return Chart("Trend", f"{svg}{''.join(shapes)}</svg>", note)


def _legend(fates: Sequence[Fate]) -> Iterator[str]:
    for place, fate in enumerate(fates):
        yield (
            f'<pattern id="{fate}" width="6" height="6" patternUnits="userSpaceOnUse">'
            f"{_PAINTS[fate][1]}</pattern>"
        )
        x = _LEFT + 160 * place
        yield _bar(fate, x, 4, 24, 16)
        yield f'<text x="{x + 30}" y="17">{MARKS[fate]} {FATE_NAMES[fate]}</text>'


def _panel(
    title: str, periods: Periods, values: Mapping[Fate, Sequence[float]], top: int, unit: str
) -> Iterator[str]:
    """Stack the values, under a title and between the axes."""
    floor = top + 32 + _PLOT_HEIGHT
    columns = list(zip(*values.values(), strict=True))
    ticks = _ticks(max(map(sum, columns)), least_step=0.01 if unit else 1)
    px_per_unit = _PLOT_HEIGHT / ticks[-1]
    yield f'<text x="{_LEFT}" y="{top + 20}" font-weight="600">{title}</text>'
    for tick in ticks:
        y = floor - tick * px_per_unit
        yield f'<path d="M{_LEFT} {y:.1f}H{_WIDTH - _RIGHT}" stroke="#d5dbe1"/>'
        yield f'<text x="{_LEFT - 6}" y="{y + 4:.1f}" text-anchor="end">{tick:,.10g}{unit}</text>'

    pitch = (_WIDTH - _LEFT - _RIGHT) / max(len(columns), _MOST_LABELS)
    label_every = math.ceil(len(columns) / _MOST_LABELS)
    for index, column in enumerate(columns):
        x, y = _LEFT + index * pitch, float(floor)
        for fate, value in zip(values, column, strict=True):
            if value:
                y -= value * px_per_unit
                yield _bar(fate, x + 0.12 * pitch, y, 0.76 * pitch, value * px_per_unit)
        if index % label_every == 0:
            middle, label = f"{x + pitch / 2:.1f}", periods.label(index)
            yield f'<path d="M{middle} {floor}v5" stroke="#52606d"/>'
            yield f'<text x="{middle}" y="{floor + 20}" text-anchor="middle">{label}</text>'


def _ticks(highest: float, least_step: float) -> list[float]:
    """Round values from 0 up, of which the last is at least `highest`."""
    highest = round(highest, 6)
    rough = max(highest / 5, least_step)
    power = 10.0 ** math.floor(math.log10(rough))
    step = next(power * factor for factor in (1, 2, 5, 10) if power * factor >= rough)
    return [i * step for i in range(max(math.ceil(highest / step), 1) + 1)]


def _bar(fate: Fate, x: float, y: float, width: float, height: float) -> str:
    return (
        f'<rect x="{x:.1f}" y="{y:.1f}" width="{width:.1f}" height="{height:.1f}" '
        f'fill="url(#{fate})" stroke="{_PAINTS[fate][0]}" stroke-width=".8"/>'
    )
