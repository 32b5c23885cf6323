"""Finding the names of `tf.compat.v1` that its modules do not list.

A name comes from TensorFlow 2's namespaces only if TensorFlow has the same object in both. One that is TensorFlow 1's
own is defined once, under the path that `tensorflow_1_names.txt` has after a bar, and its other paths follow.
"""

from __future__ import annotations

import functools
import sys
from typing import Any

from tenfold._compat.catalogue import V1, former_namespaces

# Whole namespaces that are the same as others.
_SHARED = {f"{V1}.compat": "tf.compat", f"{V1}.raw_ops": "tf.raw_ops", f"{V1}.app.flags": f"{V1}.flags"}


def find(path: str) -> Any:
    """What `path` means. Raises `AttributeError` if tenfold does not have it."""
    from tenfold._src.v1.spelling.table import respelled

    parent, _, name = path.rpartition(".")
    source = _SHARED.get(path) or former_namespaces().get(parent, {}).get(name, path)
    if source == path:
        return respelled(path.removeprefix(f"{V1}."))
    return functools.reduce(getattr, source.split(".")[1:], sys.modules["tenfold"])
