"""The conversion of Python control flow in staged functions."""

from tenfold._src.staging.autograph import set_verbosity as set_verbosity, to_code as to_code, to_graph as to_graph
from tenfold.autograph import experimental as experimental
