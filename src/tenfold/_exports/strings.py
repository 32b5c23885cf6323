"""Top-level names for strings and lookup tables."""

from tenfold import lookup, strings
from tenfold.ops.strings.hashing import fingerprint
from tenfold.ops.strings.numbers import as_string
