"""Assertions that take tensors, variables, arrays and nests of them alike."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
from absl.testing import absltest

from tenfold._src.core import dtypes, nest
from tenfold._src.core.conversion import is_tensor
from tenfold._src.core.dtypes import DType
from tenfold._src.lib.test.values import are_equal, as_array, differences
from tenfold._src.ops.rules import Array

# Both `unittest` and pytest leave this module's frames out of a failure's traceback.
__unittest = True


def _are_close(rtol: float, atol: float, a: Array, b: Array) -> Any:
    return are_equal(a, b) if object in (a.dtype, b.dtype) else np.isclose(a, b, rtol, atol, equal_nan=True)


class TensorAssertions(absltest.TestCase):
    """The part of `TestCase` that compares values. Shapes must match exactly: nothing is broadcast."""

    def _fail_with(self, reason: str, msg: Any) -> None:
        self.fail(reason if msg is None else f"{reason}\n{msg}")

    def assertAllEqual(self, a: Any, b: Any, msg: Any = None) -> None:
        """Fail unless all elements are equal. NaN equals NaN, and text equals its UTF-8 bytes."""
        if isinstance(a, DType) or isinstance(b, DType):
            return self.assertEqual(a, b, msg)
        for found in differences(a, b, are_equal):
            self._fail_with(f"Not equal: {found}", msg)

    def assertNotAllEqual(self, a: Any, b: Any, msg: Any = None) -> None:
        """Fail if `assertAllEqual` would pass."""
        if not any(differences(a, b, are_equal)):
            self._fail_with(f"The two values are equal at all elements: {a!r}", msg)

    def assertAllClose(self, a: Any, b: Any, rtol: float = 1e-6, atol: float = 1e-6, msg: Any = None) -> None:
        """Fail unless each element of `a` is within `atol + rtol * abs(b)` of that of `b`."""
        for found in differences(a, b, functools.partial(_are_close, rtol, atol)):
            self._fail_with(f"Not close (rtol={rtol}, atol={atol}): {found}", msg)

    def assertNotAllClose(self, a: Any, b: Any, rtol: float = 1e-6, atol: float = 1e-6, msg: Any = None) -> None:
        """Fail if `assertAllClose` would pass."""
        if not any(differences(a, b, functools.partial(_are_close, rtol, atol))):
            self._fail_with(f"The two values are close at all elements: {a!r} and {b!r}", msg)

    def assertAllCloseAccordingToType(
        self,
        a: Any,
        b: Any,
        rtol: float = 1e-6,
        atol: float = 1e-6,
        float_rtol: float = 1e-6,
        float_atol: float = 1e-6,
        half_rtol: float = 1e-3,
        half_atol: float = 1e-3,
        bfloat16_rtol: float = 1e-2,
        bfloat16_atol: float = 1e-2,
        msg: Any = None,
    ) -> None:
        """`assertAllClose`, with the loosest of the tolerances that apply to either dtype."""
        by_dtype = {
            dtypes.float32.numpy: (float_rtol, float_atol),
            dtypes.complex64.numpy: (float_rtol, float_atol),
            dtypes.float16.numpy: (half_rtol, half_atol),
            dtypes.bfloat16.numpy: (bfloat16_rtol, bfloat16_atol),
        }
        for value in (a, b):
            relative, absolute = by_dtype.get(as_array(value).dtype, (rtol, atol))
            rtol, atol = max(rtol, relative), max(atol, absolute)
        self.assertAllClose(a, b, rtol, atol, msg)

    def assertNear(self, f1: Any, f2: Any, err: float, msg: Any = None) -> None:
        """Fail unless two numbers differ by at most `err`."""
        first, second = as_array(f1), as_array(f2)
        if not (first == second or abs(first.item() - second.item()) <= err):
            self._fail_with(f"{first} and {second} differ by more than {err}.", msg)

    def assertArrayNear(self, farray1: Any, farray2: Any, err: float, msg: Any = None) -> None:
        """`assertNear` for each pair of items of two sequences."""
        self.assertEqual(len(farray1), len(farray2), msg)
        for first, second in zip(farray1, farray2, strict=True):
            self.assertNear(first, second, err, msg)

    def assertNDArrayNear(self, ndarray1: Any, ndarray2: Any, err: float, msg: Any = None) -> None:
        """Fail unless the Euclidean distance between two arrays is less than `err`."""
        distance = np.linalg.norm(as_array(ndarray1) - as_array(ndarray2))
        if not distance < err:
            self._fail_with(f"The distance between the arrays is {distance}, which is not less than {err}.", msg)

    def _assert_each(self, value: Any, holds: Callable[[Array], Any], wanted: str) -> None:
        array = as_array(value)
        wrong = ~np.asarray(holds(array), bool)
        if wrong.any():
            lines = [f"  at {place}: {array[tuple(place)]!s}" for place in np.argwhere(wrong)[:10].tolist()]
            self.fail("\n".join([f"{wrong.sum()} of the {wrong.size} elements are not {wanted}.", *lines]))

    def assertAllGreater(self, a: Any, comparison_target: Any) -> None:
        """Fail unless every element is greater than the target."""
        self._assert_each(a, lambda x: x > as_array(comparison_target), f"greater than {comparison_target}")

    def assertAllGreaterEqual(self, a: Any, comparison_target: Any) -> None:
        """Fail unless every element is at least the target."""
        self._assert_each(a, lambda x: x >= as_array(comparison_target), f"at least {comparison_target}")

    def assertAllLess(self, a: Any, comparison_target: Any) -> None:
        """Fail unless every element is less than the target."""
        self._assert_each(a, lambda x: x < as_array(comparison_target), f"less than {comparison_target}")

    def assertAllLessEqual(self, a: Any, comparison_target: Any) -> None:
        """Fail unless every element is at most the target."""
        self._assert_each(a, lambda x: x <= as_array(comparison_target), f"at most {comparison_target}")

    def assertAllInRange(
        self,
        target: Any,
        lower_bound: Any,
        upper_bound: Any,
        open_lower_bound: bool = False,
        open_upper_bound: bool = False,
    ) -> None:
        """Fail unless every element lies between the bounds, which count as inside unless they are open."""
        low, high = as_array(lower_bound), as_array(upper_bound)
        self._assert_each(
            target,
            lambda x: (x > low if open_lower_bound else x >= low) & (x < high if open_upper_bound else x <= high),
            f"in {'(' if open_lower_bound else '['}{low}, {high}{')' if open_upper_bound else ']'}",
        )

    def assertAllInSet(self, target: Any, expected_set: Iterable[Any]) -> None:
        """Fail unless every element is one of `expected_set`."""
        allowed = as_array(list(expected_set))
        self._assert_each(target, lambda x: np.isin(x, allowed), f"among {allowed.tolist()}")

    def assertDTypeEqual(self, target: Any, expected_dtype: Any) -> None:
        """Fail unless a tensor or an array has this dtype."""
        found = target.dtype if is_tensor(target) else as_array(target).dtype
        self.assertEqual(dtypes.as_dtype(found), dtypes.as_dtype(expected_dtype))

    def assertShapeEqual(self, input_a: Any, input_b: Any, msg: Any = None) -> None:
        """Fail unless two tensors or arrays have the same shape."""
        for value in (input_a, input_b):
            if not is_tensor(value) and not isinstance(value, np.ndarray | np.generic):
                raise TypeError(f"Shapes are compared between tensors and NumPy arrays, but got {value!r}.")
        self.assertEqual(tuple(input_a.shape), tuple(input_b.shape), msg)

    def assertDictEqual(self, a: Any, b: Any, msg: Any = None) -> None:
        """Fail unless two dictionaries are equal. Tensors and arrays in them are compared by their elements."""
        if any(is_tensor(leaf) or isinstance(leaf, np.ndarray) for leaf in nest.flatten([*a.values(), *b.values()])):
            self.assertAllEqual(a, b, msg)
        else:
            super().assertDictEqual(a, b, msg)

    def assertProtoEquals(self, expected_message_maybe_ascii: Any, validate_message: Any, msg: Any = None) -> None:
        """Fail unless a protocol buffer equals another, which may be given in the text format."""
        from google.protobuf import text_format

        expected = expected_message_maybe_ascii
        if isinstance(expected, str | bytes):
            expected = text_format.Merge(expected, type(validate_message)())
        self.assertMultiLineEqual(str(expected), str(validate_message), msg)
