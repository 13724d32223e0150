"""What the reports on training and on an evaluation of parts share."""

from collections.abc import Sequence

import numpy as np

from flawscope.core.arrays import Array
from flawscope.core.counts import Fate
from flawscope.core.curves import Rate
from flawscope.core.plurals import counted
from flawscope.parts.deciding.fitness import Fitness
from flawscope.parts.deciding.thresholds import Thresholds
from flawscope.report.page import Conclusion, Figure, Gallery, Tile
from flawscope.report.tables import text
from flawscope.report.wording import likely_range, percent

RATE_NAMES = {
    "escapes": "Defective parts that pass (escapes)",
    "false_rejects": "Good parts that fail (false rejects)",
    "good_in_review": "Good parts sent to review",
    "defective_in_review": "Defective parts sent to review",
    "named_rightly": "Kind of defect named rightly",
    "hottest_point_in_mask": "Flaw shown in the right place",
}

_TITLES: dict[str, tuple[str, Fate]] = {
    "fit for use": ("Fit for use", "accepted"),
    "not fit for use": ("Not fit for use", "rejected"),
    "not yet known": ("Not yet known whether it is fit for use", "review"),
}
_ENOUGH_TO_NAME = 30
"""With fewer pictures, a share can be off by more than 15 points."""
_BARS = 40
_SHARE_ON_THE_AXIS = 0.95  # so that a few huge scores do not squeeze the rest into one bar


def fitness_conclusion(
    fitness: Fitness, good: int, defective: int, more: Sequence[str]
) -> Conclusion:
    """Conclude from a trial on so many good and defective pictures."""
    title, tone = _TITLES[fitness.conclusion]
    tried = f"The model was tried on {good:,} good and {counted(defective, 'defective picture')}."
    if fitness.conclusion == "not yet known":
        tried += " That is too little evidence to decide either way."
    points = {"Why": fitness.why, "What to do next": fitness.next_steps}
    return Conclusion(title, tone, [tried, *more], points)


def naming_conclusion(named: Rate, more: list[str]) -> Conclusion:
    """Conclude on a model that has no good class."""
    sentences = ["The model knows no good class, so it neither passes nor fails a part."]
    if not named.total:
        return Conclusion("It is not known how well it names classes", "review", sentences + more)
    sentences.append(
        f"It named {named.hits:,} of {counted(named.total, 'picture')} rightly. "
        f"The true share is likely to be {likely_range(named)}."
    )
    sentences += more
    if named.total < _ENOUGH_TO_NAME:
        return Conclusion("Too few pictures to tell how well it names classes", "review", sentences)
    return Conclusion(f"The model named {percent(named.value)} rightly", "listed", sentences)


def rate_tile(key: str, rate: Rate) -> Tile:
    """One of `RATE_NAMES`, with the evidence for it."""
    if not rate.total:
        return Tile(RATE_NAMES[key], "Unknown", "None was tried")
    detail = f"{rate.hits:,} of {rate.total:,}; 95% interval {likely_range(rate)}"
    return Tile(RATE_NAMES[key], percent(rate.value), detail)


def score_histogram(good: Array, defective: Array, limits: Thresholds) -> Gallery:
    """The scores of both kinds of picture, with the thresholds drawn in."""
    from flawscope.report.plots import embed_plot, new_plot

    axes = new_plot("Score", "Pictures", wide=True)
    every = np.concatenate([good, defective])
    top = max(np.quantile(every, _SHARE_ON_THE_AXIS), limits.fail_above + 1)
    bins = np.linspace(min(every.min(), limits.review_above), top, _BARS + 1).tolist()
    if len(good):
        axes.hist(np.minimum(good, top), bins, fc="#b9dcc6", ec="#146c3a", label="good")
    if len(defective):
        clipped = np.minimum(defective, top)
        axes.hist(clipped, bins, fc="none", ec="#b3261e", hatch="/////", label="defective")
    review, fail = text(limits.review_above), text(limits.fail_above)
    axes.axvline(limits.review_above, color="#8a5a00", ls="--", label=f"review above {review}")
    axes.axvline(limits.fail_above, color="k", label=f"fail above {fail}")
    axes.yaxis.get_major_locator().set_params(integer=True)  # type: ignore[call-arg]
    caption = "Parts to the left of the dashed line pass, and those right of the solid one fail."
    detail = "The less the two kinds overlap, the better. The last bar gathers all higher scores."
    return Gallery("Scores", [Figure(embed_plot(axes), caption, detail, wide=True)], size="large")
