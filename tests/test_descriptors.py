import math

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from plain_sfd import outlines, plain_sfd
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from flawscope import FlawscopeError
from flawscope.features import (
    CorrelationSelector,
    Specularity,
    StatisticalFourier,
    StatisticalGeometric,
)
from flawscope.features.threshold_stack.descriptors import Descriptor
from flawscope.features.threshold_stack.regions import MEASURES

TRANSFORMERS = {StatisticalFourier: 3088, StatisticalGeometric: 48, Specularity: 184}


@st.composite
def pictures(draw):
    rng = np.random.default_rng(draw(st.integers(0, 9999)))
    shape = draw(st.integers(1, 20)), draw(st.integers(1, 20))
    noise = rng.integers(0, 256, shape, np.uint8)
    return draw(st.sampled_from([noise, noise & 0x80, cv2.GaussianBlur(noise, (0, 0), 1.2)]))


def assert_agrees(grey, **settings):
    fast = StatisticalFourier(**settings).transform([grey])[0]
    np.testing.assert_allclose(fast, plain_sfd(grey, **settings), rtol=1e-5, atol=1e-5)


@given(pictures(), st.sampled_from([2, 16, 32]), st.sampled_from([8, 64]))
def test_the_kernel_agrees_with_the_equations(grey, levels, samples):
    assert_agrees(grey, levels=levels, samples=samples)


def test_more_outlines_than_are_traced_at_a_time():
    assert_agrees(np.random.default_rng(0).integers(0, 256, (64, 64), np.uint8), samples=8)


ROWS, COLUMNS = np.indices((15, 15))
DEGENERATE = {
    "black": ROWS * 0,
    "white": ROWS * 0 + 255,
    "one pixel": np.array([[7]]),
    "checkerboard": (ROWS + COLUMNS) % 2 * 255,
    "nested rings": np.maximum(abs(ROWS - 7), abs(COLUMNS - 7)) % 2 * 200,
    "dots": (ROWS % 2 == 0) * (COLUMNS % 2 == 0) * 9,
    "ramp": ROWS * 15 + COLUMNS,
    "cross": ((ROWS == COLUMNS) | (ROWS + COLUMNS == 14)) * 90,
}


@pytest.mark.parametrize("grey", DEGENERATE.values(), ids=DEGENERATE)
def test_degenerate_pictures(grey):
    assert_agrees(grey.astype(np.uint8))
    assert np.isfinite(Specularity().transform([grey.astype(np.uint8)])).all()


def white_level(grey, family="sfd"):
    descriptor = Descriptor(family, levels=2)
    return dict(zip(descriptor.columns(), list(descriptor.curves(grey))[1][1][1], strict=True))


def test_a_square_has_its_closed_form():
    grey = np.zeros((41, 41), np.uint8)
    grey[4:21, 10:27] = 255  # corners 16 apart, centred on (18, 12)
    row = white_level(grey)
    assert row["mean_magnitude0"] == pytest.approx(64 * math.hypot(18, 12))
    assert row["mean_phase0"] == pytest.approx(math.atan2(12, 18))
    for n in range(1, 64):
        # The second difference is nonzero only at the four corners.
        wanted = math.sqrt(2) / math.sin(math.pi * n / 64) ** 2 if n % 4 == 1 else 0
        assert row[f"mean_magnitude{n}"] == pytest.approx(wanted, abs=1e-6)
    assert row["displacement_length"] == pytest.approx(math.hypot(2, 8))
    assert row["displacement_angle"] == pytest.approx(math.atan2(-8, -2))


def test_a_disc_is_all_first_harmonic():
    grey = cv2.circle(np.zeros((201, 201), np.uint8), (100, 100), 80, 255, cv2.FILLED)
    row = white_level(grey)
    assert row["mean_magnitude1"] == pytest.approx(64 * 80, rel=0.01)
    assert max(row[f"mean_magnitude{n}"] for n in range(2, 64)) < 0.01 * 64 * 80
    assert white_level(grey, "sgf")["irregularity"] == pytest.approx(0, abs=0.02)


def plain_measures(mask):
    count, labels = cv2.connectedComponents(mask.view(np.uint8), connectivity=8)
    for label in range(1, count):
        pixels = np.argwhere(labels == label)[:, ::-1]
        [outline] = outlines(labels == label)
        area, centre = len(pixels), pixels.mean(axis=0)
        length = np.hypot(*(outline - np.roll(outline, 1, axis=0)).T).sum()
        radii = np.hypot(*(outline - centre).T)
        minor, major = np.linalg.eigvalsh(np.cov(pixels.T, bias=True) + np.eye(2) / 12)
        furthest = np.hypot(*(pixels - centre).T).max()
        off_centre = math.dist(centre, (np.array(mask.shape[::-1]) - 1) / 2)
        yield [
            *(area, length, 4 * math.pi * area / (length + 4) ** 2),
            area / (np.ptp(pixels, axis=0) + 1).prod(),
            math.sqrt(1 - minor / major),
            (1 + math.sqrt(math.pi) * furthest) / math.sqrt(area) - 1,
            math.sqrt(math.pi) * off_centre / math.sqrt(mask.size),
            *(radii.mean(), radii.std(), radii.min(), radii.max()),
        ]


@given(pictures())
def test_sgf_and_spec_agree_with_their_definitions(grey):
    sgf, spec = [], []
    for side in (np.less, np.greater_equal):
        six, rows = np.zeros((8, 6)), np.zeros((8, 1 + 2 * len(MEASURES)))
        for t in range(8):
            if len(found := np.array(list(plain_measures(side(grey // 32, t))))):
                n, a, q, d = len(found), found[:, 0], found[:, 5], found[:, 6]
                six[t] = (
                    n / grey.size,
                    a @ q / a.sum(),
                    d.mean(),
                    a @ d / n,
                    a.sum() / grey.size,
                    a.mean(),
                )
                rows[t] = [n, *found.mean(axis=0), *(a @ found / a.sum())]
        t, total = np.arange(8)[:, None], np.where(six.sum(axis=0) > 1e-5, six.sum(axis=0), np.inf)
        mean = (t * six).sum(axis=0) / total
        sgf += [
            six.max(axis=0),
            six.mean(axis=0),
            mean,
            ((t - mean) ** 2 * six / total).sum(axis=0) ** 0.5,
        ]
        spec.append(rows.mean(axis=0))
    np.testing.assert_allclose(
        StatisticalGeometric(8).transform([grey])[0], np.hstack(sgf), atol=1e-4
    )
    np.testing.assert_allclose(
        Specularity(8).transform([grey]).reshape(2, 4, -1)[:, 0], spec, atol=1e-4
    )


@pytest.mark.parametrize(("kind", "length"), TRANSFORMERS.items())
def test_the_transformer_contract(kind, length):
    rng = np.random.default_rng(0)
    labels = np.arange(16) % 2
    greys = [
        cv2.GaussianBlur(rng.integers(0, 256, (24, 20 + i), np.uint8), (0, 0), 1 + 2 * label)
        for i, label in enumerate(labels)
    ]
    assert kind().transform(greys[:1]).shape == (1, length)
    assert len(set(kind().get_feature_names_out())) == length
    pipeline = make_pipeline(
        kind(levels=64, size=24, sigma=0.5), StandardScaler(), LogisticRegression()
    )
    assert clone(pipeline).fit(greys[:12], labels[:12]).score(greys[12:], labels[12:]) == 1

    colour = np.dstack([greys[0], greys[0][::-1], 255 - greys[0]])
    fitted = kind().fit([colour])
    by_channel = kind().transform(list(colour.transpose(2, 0, 1))).ravel()
    np.testing.assert_array_equal(fitted.transform([colour])[0], by_channel)
    assert fitted.transform(greys[:1]).shape[1] == len(fitted.get_feature_names_out()) == 3 * length


@pytest.mark.parametrize("wrong", [{"levels": 300}, {"samples": 50}, {"sigma": -1}, {"size": 0}])
def test_wrong_settings(wrong):
    with pytest.raises(FlawscopeError, match=next(iter(wrong))):
        StatisticalFourier(**wrong).transform([np.zeros((9, 9), np.uint8)])


def test_selection_passes_over_redundant_and_constant_features():
    rng = np.random.default_rng(0)
    labels = np.arange(2000) % 2
    strong = labels + rng.normal(0, 0.5, 2000)
    columns = [np.ones(2000), strong + rng.normal(0, 1, 2000), -strong, rng.normal(size=2000)]
    assert CorrelationSelector().fit(np.column_stack(columns), labels).selected_.tolist() == [2, 3]
