"""The variables that optimisers and moving averages keep beside a model's."""

from __future__ import annotations

from typing import Any

import tenfold as tf


def new_slot(primary: Any, initial_value: Any, name: str) -> Any:
    """A variable that is named after `primary`, under the variable scope and whatever the name scope."""
    parts = tf.compat.v1.get_variable_scope().name, primary.name.rpartition(":")[0], name
    with tf.init_scope(), tf.name_scope(""):
        return tf.Variable(initial_value, trainable=False, name="/".join(filter(None, parts)))
