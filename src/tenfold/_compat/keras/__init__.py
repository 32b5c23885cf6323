"""Running the released Keras on its TensorFlow backend: finding it, and the private names that it relies on."""

from __future__ import annotations

import importlib
import importlib.util
from types import ModuleType

# What TensorFlow takes from Keras.
NAMESPACES = {
    "tf.keras": "keras._tf_keras.keras",
    **{f"tf.{name}": f"keras._tf_keras.keras.{name}" for name in ("initializers", "losses", "metrics", "optimizers")},
}


def load(path: str) -> ModuleType:
    """Import the part of Keras that is `path`. Keras imports `tensorflow`, so this sets the alias."""
    from tenfold._compat.alias import install

    if importlib.util.find_spec("keras") is None:
        raise ImportError(f"`{path}` is Keras 3, which is not installed. Install it with `pip install keras`.")
    try:
        install()
    except RuntimeError as error:
        raise ImportError(f"`{path}` needs Keras to find tenfold under the name `tensorflow`. {error}") from None
    return importlib.import_module(NAMESPACES[path])
