"""Many short rows are reduced in another order, to the same results."""

import numpy as np
import pytest

import tenfold as tf
from tenfold._src.ops.math import short_rows

pytestmark = pytest.mark.cpu_only


@pytest.mark.parametrize("dtype", ["float16", "float32", "float64", "int8", "int64"])
@pytest.mark.parametrize("keepdims", [False, True])
@pytest.mark.parametrize("name", ["sum", "max", "min"])
def test_a_reduction_of_short_rows_is_numpys(name, keepdims, dtype, spy):
    calls = spy(short_rows, "reduce")
    x = np.random.default_rng(0).integers(-100, 100, (20, 15, 5)).astype(dtype)
    if x.dtype.kind == "f":
        x[3, 4, 2], x[5, 6, 0] = np.nan, np.inf
    expected = getattr(np, name)(x, -1, keepdims=keepdims).astype(dtype)
    np.testing.assert_array_equal(getattr(tf, f"reduce_{name}")(x, -1, keepdims).numpy(), expected, strict=True)
    assert len(calls) == 1
