"""Directions for the conversion."""

from tenfold._src.staging.autograph import do_not_convert, set_loop_options

__all__ = ["do_not_convert", "set_loop_options"]
