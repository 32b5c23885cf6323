"""The collections of the default graph, and the ops that initialise what they hold."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import tenfold as tf
from tenfold._src.core.context import context
from tenfold._src.ops.control.failing import fail_unless
from tenfold._src.v1.calls import as_operation
from tenfold._src.v1.default import default_graph
from tenfold._src.v1.keys import GraphKeys


def add_to_collection(name: Any, value: Any) -> None:
    """Append `value` to the list that the default graph keeps under `name`."""
    default_graph().add_to_collection(name, value)


def add_to_collections(names: Any, value: Any) -> None:
    """Append `value` to each of these collections of the default graph."""
    default_graph().add_to_collections(names, value)


def get_collection(key: Any, scope: str | None = None) -> list[Any]:
    """A list of what the collection holds, or only of the things whose names start with the pattern `scope`."""
    return default_graph().get_collection(key, scope)


def get_collection_ref(key: Any) -> list[Any]:
    """The collection's own list."""
    return default_graph().get_collection_ref(key)


def global_variables(scope: str | None = None) -> list[Any]:
    """The variables that are saved and initialised by default."""
    return get_collection(GraphKeys.GLOBAL_VARIABLES, scope)


def local_variables(scope: str | None = None) -> list[Any]:
    """The variables that are not saved, such as the sums of metrics."""
    return get_collection(GraphKeys.LOCAL_VARIABLES, scope)


def trainable_variables(scope: str | None = None) -> list[Any]:
    """The variables that optimisers change by default."""
    return get_collection(GraphKeys.TRAINABLE_VARIABLES, scope)


def model_variables(scope: str | None = None) -> list[Any]:
    """The collection `GraphKeys.MODEL_VARIABLES`."""
    return get_collection(GraphKeys.MODEL_VARIABLES, scope)


def moving_average_variables(scope: str | None = None) -> list[Any]:
    """The variables of which an `ExponentialMovingAverage` keeps an average."""
    return get_collection(GraphKeys.MOVING_AVERAGE_VARIABLES, scope)


def variables_initializer(var_list: Iterable[Any], name: str = "init") -> Any:
    """An operation that gives each of these variables its initial value."""
    return tf.group([] if context.graph is None else [each.initializer for each in var_list], name=name)


def global_variables_initializer() -> Any:
    """An operation that initialises `global_variables()`."""
    return variables_initializer(global_variables())


def local_variables_initializer() -> Any:
    """An operation that initialises `local_variables()`."""
    return variables_initializer(local_variables())


def tables_initializer(name: str = "init_all_tables") -> Any:
    """An operation that fills the graph's lookup tables. Only imported ones need it."""
    return tf.group(get_collection(GraphKeys.TABLE_INITIALIZERS), name=name)


def is_variable_initialized(variable: Any) -> Any:
    """A tensor that says whether the session has given the variable a value."""
    return variable.is_initialized()


def report_uninitialized_variables(
    var_list: Iterable[Any] | None = None, name: str = "report_uninitialized_variables"
) -> Any:
    """A vector of the names of those variables, by default of all, that have no value in the session."""
    listed = global_variables() + local_variables() if var_list is None else list(var_list)
    names = tf.constant([each.name.removesuffix(":0") for each in listed], tf.string)
    flags = tf.convert_to_tensor([each.is_initialized() for each in listed], tf.bool)
    return tf.boolean_mask(names, tf.logical_not(flags), name=name)


def assert_variables_initialized(var_list: Iterable[Any] | None = None) -> Any:
    """A tensor that raises `FailedPreconditionError` if one of these variables, by default of all, has no value."""
    missing = report_uninitialized_variables(var_list)
    message = "Attempting to use uninitialized value {}"

    def check() -> Any:
        names = tf.strings.reduce_join(missing, separator=", ")
        fail_unless(tf.equal(tf.size(missing), 0), tf.errors.FailedPreconditionError, message, names)
        return tf.size(missing)

    return as_operation(default_graph(), check, None, "assert_variables_initialized", "Size")


def add_check_numerics_ops() -> Any:
    """An operation that raises at the first floating-point result in the graph that is not finite."""
    if context.graph is None:
        raise RuntimeError("`add_check_numerics_ops` needs a graph. Use `tf.debugging.enable_check_numerics`.")
    checks: list[Any] = []
    for tensor in [x for each in default_graph().get_operations() for x in each.outputs if x.dtype.is_floating]:
        with tf.control_dependencies(checks):
            checks = [tf.debugging.check_numerics(tensor, tensor.name)]
    return tf.group(checks)
