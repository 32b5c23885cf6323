"""The conversion of Python control flow in staged functions."""

from tenfold._src.staging.autograph import set_verbosity, to_code, to_graph
from tenfold.autograph import experimental

__all__ = ["experimental", "set_verbosity", "to_code", "to_graph"]
