"""The variables that `get_variable` has made, by name."""

from __future__ import annotations

import enum
import functools
import inspect
from collections.abc import Callable
from typing import Any

import tenfold as tf
from tenfold._src.core.context import context
from tenfold._src.v1.default import default_graph
from tenfold._src.v1.keys import GraphKeys
from tenfold._src.v1.partitions import PartitionedVariable, slices_for
from tenfold._src.v1.spelling import initializers
from tenfold._src.v1.variables import VariableV1


class ReuseMode(enum.Enum):
    AUTO_REUSE = 1


AUTO_REUSE = ReuseMode.AUTO_REUSE


class VariableStore:
    """As in TensorFlow, the default one keeps nothing while ops run eagerly."""

    def __init__(self) -> None:
        self._vars: dict[str, Any] = {}
        self._partitioned_vars: dict[str, PartitionedVariable] = {}
        self._store_eager_variables = False
        # Those that a loop's body made in an earlier trace, and may ask for again.
        self.remade: set[str] = set()

    def get_variable(self, name: str, *, custom_getter: Callable[..., Any] | None = None, **request: Any) -> Any:
        if custom_getter is None:
            return self._get(name, **request)
        if not callable(custom_getter):
            raise ValueError(f"`custom_getter` must be a function, but got {custom_getter!r}.")
        parameters = inspect.signature(custom_getter).parameters
        if "constraint" not in parameters and not any(each.kind is each.VAR_KEYWORD for each in parameters.values()):
            request.pop("constraint")
        return custom_getter(getter=self._get, name=name, **request)

    def _get(
        self,
        name: str,
        shape: Any = None,
        dtype: Any = None,
        initializer: Any = None,
        regularizer: Any = None,
        reuse: Any = None,
        trainable: bool | None = None,
        partitioner: Any = None,
        partition_info: Any = None,
        **options: Any,
    ) -> Any:
        is_given = initializer is not None and not callable(initializer)
        is_scalar = shape is not None and tf.TensorShape(shape).rank == 0
        if (partitioner is not None and not is_scalar) or name in self._partitioned_vars:
            options |= {"regularizer": regularizer, "reuse": reuse, "trainable": trainable}
            initializer = tf.convert_to_tensor(initializer) if is_given else initializer
            shape = initializer.shape.merge_with(shape) if is_given else tf.TensorShape(shape)
            dtype = initializer.dtype if is_given else tf.as_dtype(dtype or tf.float32)
            return self._get_in_parts(name, shape, dtype, initializer, partitioner, options)
        if is_given and shape is not None:
            raise ValueError("If initializer is a constant, do not specify shape.")
        shape, dtype = tf.TensorShape(shape), tf.as_dtype(dtype or tf.float32)
        if name in self._vars:
            return self._shared(name, shape, dtype, reuse)
        if reuse is True:
            raise ValueError(
                f"Variable {name} does not exist, or was not created with tf.get_variable(). "
                "Did you mean to set reuse=tf.AUTO_REUSE in VarScope?"
            )
        value, own_dtype = (
            (initializer, None) if is_given else _first_value(name, shape, dtype, initializer, partition_info)
        )
        with tf.name_scope(""):
            variable = VariableV1(value, trainable, name=name, dtype=own_dtype, **options)
        if context.graph is not None or self._store_eager_variables:
            self._vars[name] = variable
        if regularizer is not None:
            with tf.init_scope(), tf.name_scope(f"{name}/Regularizer/"):
                if (loss := regularizer(variable)) is not None:
                    default_graph().add_to_collection(GraphKeys.REGULARIZATION_LOSSES, loss)
        return variable

    def _get_in_parts(
        self, name: str, shape: Any, dtype: Any, initializer: Any, partitioner: Any, options: dict[str, Any]
    ) -> PartitionedVariable:
        if name in self._vars:
            raise ValueError(f"A partitioner was given, but the variable {name} exists and is not partitioned.")
        if (known := self._partitioned_vars.get(name)) is None:
            places = slices_for(name, shape, dtype, partitioner)
        elif known.shape.is_compatible_with(shape):
            places = [each._save_slice_info for each in known]
        else:
            raise ValueError(f"Trying to share variable {name}, but specified shape {shape} and found {known.shape}.")
        parts = []
        for number, place in enumerate(places):
            sizes, start = (
                (None, place.taken_from(initializer)) if tf.is_tensor(initializer) else (place.var_shape, initializer)
            )
            parts.append(self._get(f"{name}/part_{number}", sizes, dtype, start, partition_info=place, **options))
            parts[-1]._save_slice_info = place
        made = PartitionedVariable(name, parts)
        return self._partitioned_vars.setdefault(name, made) if parts[0] is self._vars.get(f"{name}/part_0") else made

    def _shared(self, name: str, shape: Any, dtype: Any, reuse: Any) -> Any:
        found = self._vars[name]
        if not reuse and name not in self.remade:
            raise ValueError(
                f"Variable {name} already exists, disallowed. "
                "Did you mean to set reuse=True or reuse=tf.AUTO_REUSE in VarScope?"
            )
        self.remade.discard(name)
        for what, wanted, own in (("shape", shape, found.shape), ("dtype", dtype, found.dtype)):
            if not wanted.is_compatible_with(own):
                wanted, own = getattr(wanted, "name", wanted), getattr(own, "name", own)
                raise ValueError(
                    f"Trying to share variable {name}, but specified {what} {wanted} and found {what} {own}."
                )
        return found


def _first_value(name: str, shape: Any, dtype: Any, initializer: Any, place: Any) -> tuple[Callable[[], Any], Any]:
    if initializer is None:
        if not (dtype.is_floating or dtype.is_integer or dtype.is_bool or dtype == tf.string):
            raise ValueError(f"An initializer for variable {name} of {dtype.name} is required.")
        initializer = initializers.GlorotUniform if dtype.is_floating else initializers.Zeros
    initializer = initializer() if isinstance(initializer, type) else initializer
    if shape.is_fully_defined():
        extra = {"partition_info": place} if "partition_info" in inspect.signature(initializer).parameters else {}
        return functools.partial(initializer, shape.as_list(), dtype=dtype, **extra), dtype
    if any(each.default is each.empty for each in inspect.signature(initializer).parameters.values()):
        raise ValueError(f"Shape of a new variable ({name}) must be fully defined, but instead was {shape}.")
    return initializer, None
