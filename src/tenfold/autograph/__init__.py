"""The conversion of Python control flow in staged functions."""

from tenfold.autograph import experimental
from tenfold.staging.autograph import set_verbosity, to_code, to_graph

__all__ = ["experimental", "set_verbosity", "to_code", "to_graph"]
