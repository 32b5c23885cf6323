"""Top-level names for input pipelines."""

from tenfold import data, experimental
from tenfold.data._optional import OptionalSpec
