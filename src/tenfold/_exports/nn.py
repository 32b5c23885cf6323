"""Top-level names."""

from tenfold import nn
