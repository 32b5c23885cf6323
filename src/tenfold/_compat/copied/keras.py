"""`tensorflow.python.keras`, which editors suggest. TensorFlow has an old Keras 2 there, and tenfold `tf.keras`."""

from __future__ import annotations

import importlib
from types import ModuleType
from typing import Any

from tenfold._compat import keras

ROOT = "tf.python.keras"
# For each private module, the public ones that hold its names.
_PUBLIC_FORMS = {
    "engine": "",
    **dict.fromkeys(["engine.base_layer", "engine.input_layer", "engine.input_spec"], "layers"),
    **dict.fromkeys(["engine.functional", "engine.sequential", "engine.training"], "models"),
    **dict.fromkeys(["initializers.initializers_v2"], "initializers"),
    **{
        f"layers.{name}": "layers"
        for name in (
            *("advanced_activations", "convolutional", "convolutional_recurrent", "core", "dense_attention"),
            *("embeddings", "merge", "noise", "normalization", "pooling", "recurrent", "recurrent_v2", "wrappers"),
        )
    },
    "optimizer_v2": "",
    "optimizer_v2.learning_rate_schedule": "optimizers.schedules",
    **{
        f"optimizer_v2.{name}": "optimizers"
        for name in ("adadelta", "adagrad", "adam", "adamax", "ftrl", "gradient_descent", "nadam", "rmsprop")
    },
    "optimizers.adam_v2": "optimizers",
    "saving.save": "models",
    **{f"utils.{name}_utils": "utils" for name in ("data", "generic", "layer", "np", "vis")},
}


def public_names(path: str) -> dict[str, Any] | None:
    """What `tf.keras` has of the module `path`, or `None` if there is no such module."""
    inner = path.removeprefix(ROOT).removeprefix(".")
    if inner in _PUBLIC_FORMS and not _PUBLIC_FORMS[inner]:
        return {}
    parts = _PUBLIC_FORMS.get(inner, inner).split(".") if inner else []
    public: Any = keras.load("tf.keras")
    for name in parts:
        public = getattr(public, name, None)
    if not isinstance(public, ModuleType):
        return None if _keras_2_source(inner) is None else {}
    return {name: value for name, value in vars(public).items() if name[0] != "_" and not isinstance(value, ModuleType)}


def private_name(path: str, name: str) -> Any:
    """What only Keras 2's own source has as `path.name`, if that is `tf.keras`, and otherwise `None`."""
    return getattr(_keras_2_source(path.removeprefix(ROOT).removeprefix(".")), name, None)


def _keras_2_source(inner: str) -> ModuleType | None:
    if keras.chosen_version() != 2 or not inner:
        return None
    try:
        return importlib.import_module(f"tf_keras.src.{inner}")
    except ModuleNotFoundError:
        return None
