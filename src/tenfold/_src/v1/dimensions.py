"""TensorFlow 1's shapes, whose items are `Dimension`s. tenfold's own code goes on seeing plain numbers."""

from __future__ import annotations

import functools
import sys
from collections.abc import Callable
from typing import Any

from tenfold._src.core.interception import intercept
from tenfold._src.core.shapes import Dimension, TensorShape
from tenfold._src.core.source import PACKAGE_FOLDER

_settings = {"has_dimensions": False}


def disable_v2_tensorshape() -> None:
    """From now on, `shape[i]` is a `Dimension`, whose `value` is the size."""
    _settings["has_dimensions"] = True
    _wrap_shapes()


def enable_v2_tensorshape() -> None:
    """From now on, `shape[i]` is a number or `None`. This is the default."""
    _settings["has_dimensions"] = False


@functools.cache
def _wrap_shapes() -> None:
    item = lambda found: found if isinstance(found, TensorShape) else Dimension(found)  # noqa: E731
    intercept(TensorShape.__getitem__, functools.partial(_for_programs, item))
    intercept(TensorShape.__iter__, functools.partial(_for_programs, functools.partial(map, Dimension)))


def _for_programs(convert: Callable[[Any], Any], original: Callable[..., Any], args: Any, kwargs: Any) -> Any:
    found = original(*args, **kwargs)
    if _settings["has_dimensions"] and not sys._getframe(3).f_code.co_filename.startswith(PACKAGE_FOLDER):
        return convert(found)
    return found
