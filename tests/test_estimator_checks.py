"""scikit-learn's own checks, on every public transformer."""

import numpy as np
import pytest
from sklearn.utils.estimator_checks import parametrize_with_checks

from flawscope import features
from flawscope.features import (
    CorrelationSelector,
    Specularity,
    StatisticalFourier,
    StatisticalGeometric,
    VisualWords,
)


class RowsAsPictures:
    """The checks only make tables, and skip what takes pictures. This draws each row as one."""

    def fit(self, X, y=None):
        return super().fit(pictures_of(X), y)

    def transform(self, X):
        return super().transform(pictures_of(X))

    def __sklearn_tags__(self):
        tags = super().__sklearn_tags__()
        tags.input_tags.two_d_array = True
        return tags


def pictures_of(table):
    levels = np.clip(128 + 40 * np.asarray(table, float), 0, 255).astype(np.uint8)
    return [np.resize(row, (7, 7)) for row in levels]


class FourierOfRows(RowsAsPictures, StatisticalFourier):
    pass


class GeometricOfRows(RowsAsPictures, StatisticalGeometric):
    pass


class SpecularityOfRows(RowsAsPictures, Specularity):
    pass


NO_COLUMNS = "pictures may be of any size, so there is no number of input features"
NO_TABLE = "it is about refusing a wrong table, and a picture is checked by its reader"
NOT_SPARSE = "a picture is never a sparse matrix"
NOT_FOR_PICTURES = {
    "check_n_features_in": NO_COLUMNS,
    "check_n_features_in_after_fitting": NO_COLUMNS,
    "check_complex_data": NO_TABLE,
    "check_estimators_empty_data_messages": NO_TABLE,
    "check_estimators_nan_inf": NO_TABLE,
    "check_fit1d": NO_TABLE,
    "check_fit2d_predict1d": NO_TABLE,
    "check_estimator_sparse_array": NOT_SPARSE,
    "check_estimator_sparse_matrix": NOT_SPARSE,
    "check_estimator_sparse_tag": NOT_SPARSE,
}
TRANSFORMERS = [
    CorrelationSelector(),
    VisualWords(),
    FourierOfRows(levels=16, samples=4),
    GeometricOfRows(levels=16),
    SpecularityOfRows(levels=16),
]


@pytest.mark.filterwarnings("ignore:Casting complex", "ignore:invalid value encountered in cast")
@parametrize_with_checks(
    TRANSFORMERS,
    expected_failed_checks=lambda one: NOT_FOR_PICTURES if isinstance(one, RowsAsPictures) else {},
    xfail_strict=True,
)
def test_scikit_learns_checks(estimator, check, monkeypatch):
    monkeypatch.setenv("SCIPY_ARRAY_API", "1")  # or one check skips itself
    check(estimator)


@pytest.mark.parametrize("name", features.__all__)
def test_every_public_transformer_is_checked(name):
    assert any(isinstance(one, getattr(features, name)) for one in TRANSFORMERS)


def test_pictures_may_come_from_an_iterator_and_settings_from_numpy():
    pictures = np.random.default_rng(0).integers(0, 256, (3, 20, 20), np.uint8)
    plain = StatisticalFourier(levels=8, size=16, samples=8).transform(pictures)
    levels, size, samples = np.array([8, 16, 8])
    from_a_search = StatisticalFourier(levels=levels, size=size, samples=samples)
    assert np.array_equal(from_a_search.fit_transform(iter(pictures)), plain)
