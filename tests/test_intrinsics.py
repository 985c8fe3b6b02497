"""The compiled vector operations agree with their Python implementations."""

import numba
import numpy as np
import pytest

import lqlelab._runtime.intrinsics  # noqa: F401  It registers the operations with Numba.
from lqlelab._runtime.simd import (
    LANE_COUNT,
    compare_less_equal,
    load_vector,
    multiply_add,
    store_vector,
)


def accumulate_and_compare(array):
    """Add twice the second half of `array` to its first half, and compare the sums with 22."""
    total = multiply_add(load_vector(array, 0), 2, load_vector(array, LANE_COUNT))
    store_vector(array, 0, total)
    return compare_less_equal(total, 22)


@pytest.mark.parametrize(
    "implementation",
    [accumulate_and_compare, numba.njit(accumulate_and_compare)],
    ids=["python", "compiled"],
)
def test_vector_operations_give_the_sums_and_the_mask(implementation):
    array = np.arange(16, dtype=np.float32)
    assert implementation(array) == 0b111
    assert (array[:8] == 3 * np.arange(8) + 16).all()
