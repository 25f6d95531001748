import numpy as np
import pytest

from firth.kernels.int16_products import MULTIPLE, Rounded, multiply, round_columns, round_rows


def product(a, b, bias=0, shares=1):
    left, right = (Rounded.room_for(*x.shape, lambda *shape: np.full(shape, np.nan, np.float32)) for x in (a, b))
    out = np.full((len(a), len(b)), np.nan, np.float32)
    for share in range(shares):
        round_rows(a, *left, share, shares)
        round_columns(b.T.copy(), *right, share, shares)
    for share in range(shares):
        multiply(left, right, a.shape[1], np.zeros(len(b), np.float32) + bias, out, share, shares)
    return out


def normal(*shape):
    return np.random.default_rng(shape).standard_normal(shape, np.float32)


def lengths(a, b):
    return np.outer(*(np.linalg.norm(x.astype(float), axis=1) for x in (a, b)))


@pytest.mark.parametrize("depth", [MULTIPLE, 768, 1024, 1024 + MULTIPLE, 3072 + MULTIPLE])
@pytest.mark.parametrize("shares", [1, 3, 50])
def test_the_product_matches_numpy(depth, shares):
    a = normal(9 * MULTIPLE, depth)
    b = normal(2 * MULTIPLE, depth)
    bias = normal(2 * MULTIPLE)
    exact = a.astype(float) @ b.T
    assert np.linalg.norm(product(a, b, bias, shares) - bias - exact) < 5e-4 * np.linalg.norm(exact)


def test_a_small_row_is_as_exact_as_a_large_one():
    scales = np.logspace(-12, 12, MULTIPLE, dtype=np.float32)[:, None]
    a = normal(MULTIPLE, 512) * scales
    b = normal(2 * MULTIPLE, 512) * scales.repeat(2, 0)
    assert (abs(product(a, b) - a.astype(float) @ b.T) < 1e-4 * lengths(a, b)).all()


def test_the_largest_numbers_and_sums_do_not_overflow():
    a = np.concatenate([np.ones((MULTIPLE, 1024)), np.eye(MULTIPLE, 1024)]).astype(np.float32)
    a[::2] *= -1
    assert (abs(product(a, a) - a @ a.T) < 1e-3 * lengths(a, a)).all()


@pytest.mark.parametrize("size", [0, 1e-40, 1e-25])
def test_vanishing_rows_give_zeros(size):
    assert not product(normal(MULTIPLE, 64) * np.float32(size), normal(MULTIPLE, 64)).any()


@pytest.mark.parametrize("value", [np.nan, np.inf])
def test_a_number_that_diverged_spoils_just_its_row_and_column(value):
    a = normal(MULTIPLE, 64)
    a[3, 5] = value
    spoilt = np.arange(MULTIPLE) == 3
    np.testing.assert_array_equal(~np.isfinite(product(a, a)), spoilt | spoilt[:, None])
