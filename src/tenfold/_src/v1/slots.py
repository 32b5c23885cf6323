"""The variables that optimisers and moving averages keep beside a model's."""

from __future__ import annotations

import dataclasses
from typing import Any

import tenfold as tf


def new_slot(primary: Any, initial_value: Any, name: str) -> Any:
    """A variable that is named after `primary`, under the variable scope and whatever the name scope."""
    parts = tf.compat.v1.get_variable_scope().name, primary.name.rpartition(":")[0], name
    with tf.init_scope(), tf.name_scope(""):
        slot: Any = tf.Variable(initial_value, trainable=False, name="/".join(filter(None, parts)))
    if (place := getattr(primary, "_save_slice_info", None)) is not None and slot.shape == primary.shape:
        # The slots of a variable's parts are the parts of one slot.
        own_name = slot.name.removesuffix(":0").rpartition(f"{parts[1]}/")[2]
        slot._save_slice_info = dataclasses.replace(place, full_name=f"{place.full_name}/{own_name}")
    return slot
