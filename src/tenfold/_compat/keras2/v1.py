"""The TensorFlow 1 names that Keras 2 needs, until `tf.compat.v1` has them."""

from __future__ import annotations

from typing import Any

import tenfold as tf

NAMES: dict[str, dict[str, Any]] = {
    "tf.compat.v1": {"DeviceSpec": tf.DeviceSpec},
}
