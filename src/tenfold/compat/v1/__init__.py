"""`tf.compat.v1`: TensorFlow 1's API.

Its modules list only what is TensorFlow 1's own, and each such name once. `_compat/former.py` finds the rest: what both
versions share, other paths to the same thing, and the ops that differ only in their signatures.
"""

from tenfold._compat.namespaces import publish as _publish
from tenfold.version import VERSION as _VERSION

__version__ = _VERSION

_publish(__name__)
