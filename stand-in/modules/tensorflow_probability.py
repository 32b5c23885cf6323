"""Not TensorFlow Probability: this module replaces itself with tenfold's. `pip uninstall tensorflow` removes it."""

import importlib
import sys

if importlib.import_module("tensorflow").math is not importlib.import_module("tenfold.math"):
    raise ModuleNotFoundError(f"No module named {__name__!r}", name=__name__)  # A real TensorFlow has come since.
sys.modules[__name__] = importlib.import_module("tenfold.probability")
