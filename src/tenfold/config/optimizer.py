"""Hints about compilation."""

from tenfold._src.lib.config.hints import (
    get_experimental_options as get_experimental_options,
    get_jit as get_jit,
    set_experimental_options as set_experimental_options,
    set_jit as set_jit,
)
