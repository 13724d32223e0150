"""From the classifiers' logits to the name of a class."""

import numpy as np

from flawscope.core.arrays import Array, softmax
from flawscope.core.results import DEFECTIVE, GOOD, Verdict


def name_class(
    logits: Array, classes: list[str], verdict: Verdict | None
) -> tuple[str, dict[str, float]]:
    """Give the label, and the likelihood of each class other than good if there are several.

    With a `verdict`, the first class is the good one. A pass is always good, and a fail never.
    """
    first = 0 if verdict is None else 1
    likelihoods = {DEFECTIVE: 1.0}
    if classes[first:]:
        shares = softmax(logits[first:], axis=0).round(3).tolist()
        likelihoods = dict(zip(classes[first:], shares, strict=True))
    good_is_likeliest = logits[0] > logits[1:].max(initial=-np.inf)
    if verdict == "pass" or (verdict == "review" and good_is_likeliest):
        label = GOOD
    else:
        label = max(likelihoods, key=likelihoods.__getitem__)
    return label, likelihoods if len(likelihoods) > 1 else {}
