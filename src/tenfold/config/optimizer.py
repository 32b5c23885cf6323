"""Hints about compilation."""

from tenfold._src.lib.config.hints import get_experimental_options, get_jit, set_experimental_options, set_jit

__all__ = ["get_experimental_options", "get_jit", "set_experimental_options", "set_jit"]
