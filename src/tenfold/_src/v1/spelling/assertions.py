"""TensorFlow 1's assertions, which also take the `data` to show."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import tenfold as tf
from tenfold._src.ops.debug.debugging import Lines
from tenfold._src.v1.spelling.signatures import with_signature


def _assertion(name: str, operands: str) -> Callable[..., Any]:
    def check(data: Any = None, summarize: int | None = None, message: Any = None, **given: Any) -> Any:
        if data is not None:
            message = Lines([message, *data])
        if "rank" not in name:
            given["summarize"] = summarize
        return getattr(tf.debugging, name)(message=message, **given)

    written = f"{operands} data=None summarize=None message=None name=None"
    return with_signature(check, name, written, f"`tf.debugging.{name}`, which also shows `data` if it fails.")


assert_equal = _assertion("assert_equal", "x y")
assert_greater = _assertion("assert_greater", "x y")
assert_greater_equal = _assertion("assert_greater_equal", "x y")
assert_less = _assertion("assert_less", "x y")
assert_less_equal = _assertion("assert_less_equal", "x y")
assert_near = _assertion("assert_near", "x y rtol=None atol=None")
assert_negative = _assertion("assert_negative", "x")
assert_non_negative = _assertion("assert_non_negative", "x")
assert_non_positive = _assertion("assert_non_positive", "x")
assert_none_equal = _assertion("assert_none_equal", "x y")
assert_positive = _assertion("assert_positive", "x")
assert_rank = _assertion("assert_rank", "x rank")
assert_rank_at_least = _assertion("assert_rank_at_least", "x rank")
assert_rank_in = _assertion("assert_rank_in", "x ranks")
