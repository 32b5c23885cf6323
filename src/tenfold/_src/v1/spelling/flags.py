"""Abseil's flags as TensorFlow 1 has them: parsed at their first use, and defined with older keywords too."""

from __future__ import annotations

import functools
import sys
from collections.abc import Callable
from typing import Any

from absl import flags

_KEYWORDS = {"flag_name": "name", "default_value": "default", "docstring": "help"}


def _forwarded(name: str) -> Callable[..., Any]:
    return lambda self, *args, **kwargs: getattr(flags.FLAGS, name)(*args, **kwargs)


class _ParsingFlags:
    """Abseil's global flags. Reading one parses the command line, if nothing has so far."""

    def __getattribute__(self, name: str) -> Any:
        if not flags.FLAGS.is_parsed() and name in flags.FLAGS:
            flags.FLAGS(sys.argv, known_only=True)
        return getattr(flags.FLAGS, name)

    __setattr__, __delattr__ = _forwarded("__setattr__"), _forwarded("__delattr__")
    __getitem__, __setitem__ = _forwarded("__getitem__"), _forwarded("__setitem__")
    __contains__, __iter__, __len__ = _forwarded("__contains__"), _forwarded("__iter__"), _forwarded("__len__")
    __call__, __dir__, __str__ = _forwarded("__call__"), _forwarded("__dir__"), _forwarded("__str__")


def _with_old_keywords(define: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(define)
    def defined(*args: Any, **kwargs: Any) -> Any:
        return define(*args, **{_KEYWORDS.get(name, name): value for name, value in kwargs.items()})

    return defined


# Abseil credits a flag to the nearest caller that has not said this.
flags.disclaim_key_flags()

FLAGS = _ParsingFlags()
DEFINE_bool = DEFINE_boolean = _with_old_keywords(flags.DEFINE_boolean)
DEFINE_float = _with_old_keywords(flags.DEFINE_float)
DEFINE_integer = _with_old_keywords(flags.DEFINE_integer)
DEFINE_string = _with_old_keywords(flags.DEFINE_string)
