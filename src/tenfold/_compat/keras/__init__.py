"""Running the released Keras on its TensorFlow backend: finding it, and the private names that it relies on."""

from __future__ import annotations

import importlib
import importlib.util
import os
from types import ModuleType

from tenfold._compat.startup.sitecustomize import KERAS_2_REQUIREMENT

# What only Keras 2 has, for TensorFlow 1. It is there whichever version `tf.keras` is.
_LEGACY = {
    "tf.compat.v1.layers": ".__internal__.legacy.layers",
    "tf.compat.v1.nn.rnn_cell": ".__internal__.legacy.rnn_cell",
}
# What TensorFlow takes from Keras.
NAMESPACES = {
    **_LEGACY,
    "tf.compat.v1.keras": "",
    "tf.keras": "",
    **{f"tf.{name}": f".{name}" for name in ("initializers", "losses", "metrics", "optimizers")},
}
# By version: the package, the module in it that is `tf.keras`, and what to install.
_RELEASES = {
    3: ("keras", "keras._tf_keras.keras", "keras"),
    2: ("tf_keras", "tf_keras.api._v2.keras", KERAS_2_REQUIREMENT),
}
SWITCH = "TF_USE_LEGACY_KERAS"
SWITCHED_ON = ("1", "true", "True")


def chosen_version() -> int:
    """The Keras that `tf.keras` is. As in TensorFlow, the switch is read at its first use."""
    return 2 if os.environ.get(SWITCH) in SWITCHED_ON else 3


def load(path: str) -> ModuleType:
    """Import the part of Keras that is `path`. Keras imports `tensorflow`, so this sets the alias."""
    from tenfold._compat.alias import install

    version = 2 if path in _LEGACY else chosen_version()
    package, module, requirement = _RELEASES[version]
    if importlib.util.find_spec(package) is None:
        why = f", since {SWITCH} is set or `--keras 2` was given" if version == 2 and path not in _LEGACY else ""
        raise ImportError(
            f"`{path}` is Keras {version}{why}. That is not installed. Install it with `pip install {requirement}`."
        )
    try:
        install()
    except RuntimeError as error:
        raise ImportError(f"`{path}` needs Keras to find tenfold under the name `tensorflow`. {error}") from None
    if path.startswith("tf.compat.v1."):
        module = module.replace("._v2.", "._v1.")
    return importlib.import_module(module + NAMESPACES[path])
