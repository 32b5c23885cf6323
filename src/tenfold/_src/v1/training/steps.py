"""The global step."""

from __future__ import annotations

from typing import Any

import tenfold as tf
from tenfold._src.v1.default import default_graph
from tenfold._src.v1.keys import GraphKeys


def get_global_step(graph: Any = None) -> Any:
    """The variable that counts a graph's steps of training, or `None`."""
    graph = graph or default_graph()
    found = graph.get_collection(GraphKeys.GLOBAL_STEP)
    if len(found) > 1:
        tf.get_logger().error("There are several tensors in the collection `global_step`.")
        return None
    found = found or [each for each in graph.get_collection(GraphKeys.GLOBAL_VARIABLES) if each.name == "global_step:0"]
    if not found:
        return None
    assert_global_step(found[0])
    return found[0]


def create_global_step(graph: Any = None) -> Any:
    """Makes the variable that counts a graph's steps of training."""
    if get_global_step(graph) is not None:
        raise ValueError('"global_step" already exists.')
    with tf.init_scope() if graph is None else graph.as_default(), tf.name_scope(""):
        step = tf.compat.v1.get_variable(
            GraphKeys.GLOBAL_STEP,
            [],
            tf.int64,
            tf.compat.v1.zeros_initializer(),
            trainable=False,
            aggregation=tf.VariableAggregation.ONLY_FIRST_REPLICA,
        )
        tf.compat.v1.add_to_collection(GraphKeys.GLOBAL_STEP, step)
    return step


def get_or_create_global_step(graph: Any = None) -> Any:
    """The variable that counts a graph's steps of training, which is made if there is none."""
    step = get_global_step(graph)
    return create_global_step(graph) if step is None else step


def assert_global_step(global_step_tensor: Any) -> None:
    """Raises `TypeError` unless this is a scalar integer variable or tensor."""
    step = global_step_tensor
    if not tf.is_tensor(step) or not step.dtype.is_integer or step.shape.rank not in (0, None):
        raise TypeError(f"The global step must be a scalar integer variable or tensor, but is {step!r}.")


def global_step(sess: Any, global_step_tensor: Any) -> int:
    """The value of the global step."""
    return int(global_step_tensor if tf.executing_eagerly() else sess.run(global_step_tensor))
