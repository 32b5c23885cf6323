"""TensorFlow 1's logging functions, which write to `tf.get_logger()`."""

from __future__ import annotations

import collections
import itertools
import logging
import sys
from collections.abc import Callable, Iterator
from typing import Any

from tenfold._src.lib.config.environment import get_logger

# By file and line.
_calls: dict[tuple[str, int], Iterator[int]] = collections.defaultdict(itertools.count)


def log(level: int, msg: Any, *args: Any, **kwargs: Any) -> None:
    """Log `msg % args` at `level`."""
    get_logger().log(level, msg, *args, **{"stacklevel": 2, **kwargs})


def _at_level(name: str, level: int) -> Callable[..., None]:
    def write(msg: Any, *args: Any, **kwargs: Any) -> None:
        log(level, msg, *args, **{"stacklevel": 3, **kwargs})

    write.__name__ = write.__qualname__ = name
    write.__doc__ = f"Log `msg % args` at the level {logging.getLevelName(level)}."
    return write


debug = _at_level("debug", logging.DEBUG)
info = _at_level("info", logging.INFO)
warning = _at_level("warning", logging.WARNING)
error = _at_level("error", logging.ERROR)
fatal = _at_level("fatal", logging.FATAL)


def log_if(level: int, msg: Any, condition: Any, *args: Any) -> None:
    """Log `msg % args` if `condition` holds."""
    if condition:
        log(level, msg, *args, stacklevel=3)


def _earlier_calls_from_this_line() -> int:
    frame = sys._getframe(2)
    return next(_calls[frame.f_code.co_filename, frame.f_lineno])


def log_every_n(level: int, msg: Any, n: int, *args: Any) -> None:
    """Log at the first call from a line, and at every `n`th after it."""
    if _earlier_calls_from_this_line() % n == 0:
        log(level, msg, *args, stacklevel=3)


def log_first_n(level: int, msg: Any, n: int, *args: Any) -> None:
    """Log at the first `n` calls from a line."""
    if _earlier_calls_from_this_line() < n:
        log(level, msg, *args, stacklevel=3)


def get_verbosity() -> int:
    """The lowest level that is logged."""
    return get_logger().getEffectiveLevel()


def set_verbosity(v: int | str) -> None:
    """Log only from the level `v` up."""
    get_logger().setLevel(v)


def flush() -> None:
    """Write out what the logger's handlers hold."""
    for handler in get_logger().handlers:
        handler.flush()


def report_status(msg: Any) -> None:
    """Log the status of the task, as an error."""
    log(logging.ERROR, msg, stacklevel=3)
