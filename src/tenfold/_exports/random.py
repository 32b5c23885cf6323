"""Top-level names."""

from tenfold import random
