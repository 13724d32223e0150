"""How well defects are found, as the reports on training and on an evaluation both say it."""

from collections.abc import Sequence

from flawscope.core.curves import Rate
from flawscope.core.plurals import counted
from flawscope.report.page import Conclusion, Tile
from flawscope.report.wording import likely_range, percent, were

ENOUGH_LABELS = 100
"""With fewer, the share that is found can be off by more than 10 points."""


def finding_conclusion(
    recall: Rate, precision: Rate, noun: str, pictures: int, more: Sequence[str]
) -> Conclusion:
    """Say what share of the labelled defects was found. Only a mill knows whether that will do."""
    tried = f"On {counted(pictures, 'picture')}, the model"
    if recall.total:
        sentences = [
            f"{tried} found {recall.hits:,} of {counted(recall.total, f'labelled {noun}')} and "
            f"missed {recall.total - recall.hits:,}. On other boards like these, it is likely to "
            f"find {likely_range(recall)}."
        ]
    else:
        sentences = [f"{tried} met no labelled {noun}, so nothing shows that it finds any."]
    if precision.total:
        sentences.append(
            f"Of its {counted(precision.total, 'finding')}, "
            f"{were(precision.total - precision.hits)} in a place with no such label."
        )
    if recall.total >= ENOUGH_LABELS:
        title = f"The model found {percent(recall.value)} of the labelled {noun}s"
        return Conclusion(title, "listed", [*sentences, *more])
    sentences.append(
        f"This rests on too little to rely on: it takes about {ENOUGH_LABELS} labelled {noun}s."
    )
    title = f"Too few labelled {noun}s to tell how good the model is"
    return Conclusion(title, "review", [*sentences, *more])


def finding_tiles(recall: Rate, precision: Rate, noun: str) -> list[Tile]:
    """Both shares, each with the evidence for it."""
    rates = {
        f"Labelled {noun}s found (recall)": recall,
        "Findings that are right (precision)": precision,
    }
    return [
        Tile(
            name,
            percent(rate.value),
            f"{rate.hits:,} of {rate.total:,}; 95% interval {likely_range(rate)}",
        )
        for name, rate in rates.items()
        if rate.total
    ]
