"""Recognising code that was written for Keras 2 or for TensorFlow 1, which runs once it is started the right way."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator

from tenfold._compat import catalogue
from tenfold._compat.startup.sitecustomize import KERAS_2_REQUIREMENT

KERAS_2, OWN_KERAS_2, TENSORFLOW_1 = "Keras 2", "standalone Keras 2", "TensorFlow 1"
ADVICE = {
    KERAS_2: f"Run it with `tenfold run --keras 2`, after `pip install {KERAS_2_REQUIREMENT}`. "
    "`tenfold check --keras 2` checks it that way.",
    OWN_KERAS_2: "The package `keras` is always Keras 3. Import the public names of `tf_keras` in its place, after "
    f"`pip install {KERAS_2_REQUIREMENT}`, and run it with `tenfold run --keras 2`.",
    TENSORFLOW_1: "As on TensorFlow 2, change its import to `import tensorflow.compat.v1 as tf`, and call "
    "`tf.disable_v2_behavior()` after that.",
}

_KERAS_2_METHODS = {"evaluate_generator", "fit_generator", "predict_generator"}
# Arguments that Keras 3 refuses, by where the called class is.
_KERAS_2_ARGUMENTS = {"tf.keras.optimizers": {"lr"}, "tf.keras.callbacks.ModelCheckpoint": {"period", "save_format"}}
# Keras 3 has the first only to refuse it, and TensorFlow takes the others from Keras 2.
_FROM_KERAS_2 = ("tf.keras.optimizers.legacy", "tf.compat.v1.keras", "tf.compat.v1.layers", "tf.compat.v1.nn.rnn_cell")
_OLD_MODULE = re.compile(
    r"keras\.(engine|optimizer_v[12]|layers\.[a-z_]+\.|utils\.(np|generic|data|vis|layer)_utils"
    r"|preprocessing\.(text|image\.ImageDataGenerator))"
)


def dialects_of(path: str) -> Iterator[str]:
    """Those in which alone the name `path` works."""
    if catalogue.is_within(path, "keras"):
        if path.split(".")[:2] != ["keras", "saving"] and (
            _OLD_MODULE.match(path) or KERAS_2 in dialects_of(f"tf.{path}")
        ):
            yield OWN_KERAS_2
        return
    if catalogue.is_only_in_tensorflow_1(path):
        yield TENSORFLOW_1
        path = path.replace("tf", catalogue.V1, 1)
    if catalogue.is_only_in_keras_2(path) or any(catalogue.is_within(path, outer) for outer in _FROM_KERAS_2):
        yield KERAS_2


def keras_2_call(call: ast.Call, path: str | None) -> str | None:
    """How to name what Keras 3 would refuse in a call of `path`, if there is anything."""
    if isinstance(call.func, ast.Attribute) and call.func.attr in _KERAS_2_METHODS:
        return call.func.attr
    for outer, refused in _KERAS_2_ARGUMENTS.items():
        if path and catalogue.is_within(path, outer) and (found := refused & {each.arg for each in call.keywords}):
            return f"{path}({min(found)}=...)"
    return None
