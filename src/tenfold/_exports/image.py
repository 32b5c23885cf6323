"""Top-level names."""

from tenfold import image
