import gc
import threading
import time

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numba import njit
from scipy import special, stats

from firth.kernels import simd
from firth.kernels.addresses import address
from firth.kernels.bits import greater, lesser
from firth.kernels.compiler import kernel
from firth.kernels.functions import sigmoid_and_softplus
from firth.kernels.random import RANGE, alias_table, below, draw
from firth.kernels.rows import aligned_zeros
from firth.kernels.runner import run_blocks
from firth.kernels.shared_rows import SharedRows, merge_hot_rows


@njit
def apply_functions(x, sigmoids, softpluses):
    for at in range(0, len(x), simd.LANES):
        sigmoid, softplus = sigmoid_and_softplus(simd.load(address(x, 0), at))
        simd.store(address(sigmoids, 0), at, sigmoid)
        simd.store(address(softpluses, 0), at, softplus)


def test_sigmoid_and_softplus_match_scipy():
    x = np.append(np.linspace(-40, 40, 1596), [-1e30, -200, 200, 1e30]).astype(np.float32)
    sigmoids = np.empty_like(x)
    softpluses = np.empty_like(x)
    apply_functions(x, sigmoids, softpluses)
    np.testing.assert_allclose(sigmoids, special.expit(x), rtol=2e-5, atol=1e-14)
    np.testing.assert_allclose(softpluses, np.logaddexp(0, x), rtol=3e-5, atol=1e-14)


@given(st.lists(st.floats(1e-6, 1e6) | st.just(1.0), min_size=1, max_size=60))
def test_alias_table_holds_the_exact_distribution(weights):
    table = alias_table(np.array(weights))
    own = table[:, 0] / RANGE
    chances = (own + np.bincount(table[:, 1], 1 - own, len(weights))) / len(weights)
    np.testing.assert_allclose(chances, np.array(weights) / sum(weights), atol=1e-8)


def test_draws_are_uniform_and_independent():
    draws = njit(lambda key: [below(draw(key, counter), 10) for counter in range(50_000)])
    pairs = np.array(draws(7)) * 10 + np.array(draws(8))
    assert stats.chisquare(np.bincount(pairs, minlength=100)).pvalue > 1e-3


@pytest.mark.parametrize("dim", [1, 16, 100])
def test_rows_are_whole_aligned_vectors(dim):
    matrix = aligned_zeros(3, dim)
    assert matrix.ctypes.data % 64 == matrix.shape[1] % simd.LANES == 0
    assert matrix.shape[1] >= dim


@pytest.mark.parametrize(("second_change", "merged"), [([0, 1], [1, 1]), ([1, 0], [1, 0]), ([-1, 0], [0, 0])])
def test_merging_sums_changes_that_differ_and_not_those_that_agree(second_change, merged):
    shared = SharedRows(rows=3, dim=2, hot=1, threads=2)
    views = [shared.for_thread(thread) for thread in range(2)]
    for view, change in zip(views, ([1, 0], second_change), strict=True):
        view.matrix[view.own, :2] += change
    for view in views:
        merge_hot_rows(view)
    assert shared.values[0].tolist() == merged


def test_every_block_runs_once_and_all_threads_take_part():
    seen = {}
    together = threading.Barrier(3, timeout=30)

    def worker(block):
        if block < 3:
            together.wait()
        return threading.get_ident()

    run_blocks([worker] * 3, range(100), seen.__setitem__)
    assert sorted(seen) == list(range(100))
    assert len(set(seen.values())) == 3


def test_a_failure_stops_the_other_threads():
    done = []

    def worker(block):
        time.sleep(0.001)
        done.append(1 / block)

    with pytest.raises(ZeroDivisionError):
        run_blocks([worker] * 2, range(100_000))
    assert len(done) < 50_000


def test_compiling_leaves_the_garbage_collector_as_it_was():
    @kernel
    def between(low, number, high):
        return greater(low, lesser(number, high))

    assert [between(-2, number, 3) for number in (-5, 0, 9)] == [-2, 0, 3]
    assert gc.isenabled()
