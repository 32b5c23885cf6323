"""The TensorFlow 1 names that Keras 2 needs, until `tf.compat.v1` has them."""

from __future__ import annotations

from typing import Any

import tenfold as tf
from tenfold._compat.keras2 import internals

NAMES: dict[str, dict[str, Any]] = {
    "tf.compat.v1": {"DeviceSpec": tf.DeviceSpec},
    "tf.compat.v1.data": {"Dataset": internals.unmatched_class("D"), "Iterator": internals.unmatched_class("I")},
}
