"""From the classifiers' logits to the name of a class."""

import numpy as np

from flawscope.core.arrays import Array, softmax
from flawscope.core.results import DEFECTIVE, GOOD, Verdict


def name_class(
    logits: Array | None, classes: list[str], verdict: Verdict | None
) -> tuple[str, dict[str, float]]:
    """Give the label, and the likelihood of each class other than good if there are several.

    With a `verdict`, the first class is the good one. A pass is always good, and a fail never.
    """
    if logits is None:
        return _name_without_a_classifier(classes[1:], verdict), {}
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


def _name_without_a_classifier(defects: list[str], verdict: Verdict | None) -> str:
    """Nothing tells one defect from another, so one is named only if there is no other."""
    if verdict == "pass" or (verdict == "review" and not defects):
        return GOOD
    return defects[0] if len(defects) == 1 else DEFECTIVE
