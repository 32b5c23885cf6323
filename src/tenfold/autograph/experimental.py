"""Directions for the conversion."""

from tenfold._src.staging.autograph import do_not_convert as do_not_convert, set_loop_options as set_loop_options
