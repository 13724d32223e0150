"""What the reports on training and on an evaluation share."""

import numpy as np

from flawscope.core.arrays import Array
from flawscope.parts.deciding.fitness import Fitness
from flawscope.parts.deciding.thresholds import Thresholds
from flawscope.report.page import Banner, Figure, Gallery
from flawscope.report.tables import Table, sentence

TERMS = Table(
    "Terms",
    (),
    [
        ("Escape", "A defective part that passes."),
        ("False reject", "A good part that fails."),
        ("Review", "Neither passed nor failed: a person has to look at the part."),
        ("Score", "How unlike a usual good part a picture is. Higher is worse."),
        ("Held out", "Judged by a model that had not learned from that part, as on the line."),
        ("95% interval", "Where the true share is likely to lie. More parts make it narrower."),
        ("AUROC", "How often a defective part scores above a good one. 1 is always, 0.5 is luck."),
    ],
)

_TONES = {"fit for use": "good", "not fit for use": "bad", "not yet known": "unsure"}
_BARS = 40
_SHARE_ON_THE_AXIS = 0.95  # so that a few huge scores do not squeeze the rest into one bar


def conclusion_banner(fitness: Fitness) -> Banner:
    """The conclusion, to stand at the top of a page."""
    points = {"Why": fitness.why, "What to do next": fitness.next_steps}
    return Banner(sentence(fitness.conclusion), _TONES[fitness.conclusion], points)


def score_histogram(good: Array, defective: Array, limits: Thresholds) -> Gallery:
    """The scores of both kinds of picture, with the thresholds drawn in."""
    from flawscope.report.plots import embed_plot, new_plot

    axes = new_plot("Score", "Pictures")
    every = np.concatenate([good, defective])
    top = max(np.quantile(every, _SHARE_ON_THE_AXIS), limits.fail_above + 1)
    bins = np.linspace(min(every.min(), limits.review_above), top, _BARS + 1).tolist()
    for name, scores, colour in (("good", good, "#2f7d57"), ("defective", defective, "#c0392b")):
        if len(scores):
            axes.hist(np.minimum(scores, top), bins, alpha=0.6, color=colour, label=name)
    review, fail = f"review above {limits.review_above:.2f}", f"fail above {limits.fail_above:.2f}"
    axes.axvline(limits.review_above, color="#b7791f", linestyle="--", label=review)
    axes.axvline(limits.fail_above, color="k", label=fail)
    caption = "Parts to the left of the dashed line pass, and those right of the solid one fail."
    figure = Figure(embed_plot(axes), caption, "Higher scores are gathered in the last bar.")
    return Gallery("Scores", [figure], size="large")
