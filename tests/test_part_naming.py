"""A defect is named only by a model that has learned to tell it from others."""

import pytest
from helpers import write_welds

from flawscope import parts
from flawscope.demo.parts import generate_weld
from flawscope.parts.deciding.naming import name_class

SIZE = (96, 64)


def test_too_few_defects_to_learn_from_are_not_told_apart(tmp_path):
    write_welds(tmp_path, 12, 1, flaws=("crack", "pore"), size=SIZE)
    model = parts.train(tmp_path, method="sfd", align=False).with_rates(0.3, 0.3)
    results = [model.inspect(generate_weld(seed, "pore", SIZE)[0]) for seed in range(200, 206)]
    failed = [result for result in results if result.outcome == "fail"]
    assert {result.label for result in failed} == {"defective"}
    assert not any(result.classes for result in results)


@pytest.mark.parametrize(
    ("classes", "labels"),
    [
        ("good", "good good defective"),
        ("good pore", "good pore pore"),
        ("good crack pore", "good defective defective"),
    ],
)
def test_labels_without_a_classifier(classes, labels):
    named = [name_class(None, classes.split(), verdict) for verdict in ("pass", "review", "fail")]
    assert named == [(label, {}) for label in labels.split()]
