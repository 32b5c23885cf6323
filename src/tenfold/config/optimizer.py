"""Hints about compilation."""

from tenfold.config._hints import get_jit, set_jit

__all__ = ["get_jit", "set_jit"]
