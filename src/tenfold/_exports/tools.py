"""Top-level names."""

import sys

from tenfold import compat, version
from tenfold._version import __version__
from tenfold.compat._alias import install
from tenfold.compat._namespaces import publish

__all__ = ["__version__", "compat", "install", "version"]

# This comes last, once every namespace has been imported.
publish(sys.modules["tenfold"])
