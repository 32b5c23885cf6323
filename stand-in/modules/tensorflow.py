"""Not TensorFlow: this module replaces itself with tenfold. `pip uninstall tensorflow` removes it."""

import sys

import tenfold

del sys.modules[__name__]
tenfold.install()
