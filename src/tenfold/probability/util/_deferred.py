"""Values that are computed from variables each time that they are used, so that any tape sees the computation."""

from __future__ import annotations

import operator
from collections.abc import Callable
from typing import Any

import numpy as np

import tenfold as tf
from tenfold.probability._parameters import as_parameter

_AS_INPUT: Any = object()


class DeferredTensor(tf.Module):
    """Stands for `transform_fn(pretransformed_input)`, which is computed anew at each conversion to a tensor.

    `dtype` and `shape` describe the result, and default to those of the input, or to what a bijector makes of them.
    `also_track` holds other variables that `transform_fn` reads.
    """

    is_tensor_like = True
    # NumPy defers to this object in `array + deferred`.
    __array_priority__ = 100

    def __init__(
        self,
        pretransformed_input: Any,
        transform_fn: Callable[[Any], Any],
        dtype: Any = None,
        shape: Any = _AS_INPUT,
        also_track: Any = None,
        name: str | None = None,
    ) -> None:
        if not callable(transform_fn):
            raise TypeError(f"`transform_fn` must be callable, but got {transform_fn!r}.")
        source = pretransformed_input
        if not any(tf.is_tensor(part) for part in tf.nest.flatten(source)):
            source = as_parameter(source)
        first = next(part for part in tf.nest.flatten(source) if tf.is_tensor(part))
        if shape is _AS_INPUT:
            shape = getattr(transform_fn, "forward_event_shape", tf.TensorShape)(first.shape)
        self._pretransformed_input, self._transform_fn, self._also_track = source, transform_fn, also_track
        self._dtype, self._shape = tf.as_dtype(dtype or first.dtype), tf.TensorShape(shape)
        self._name = name or getattr(transform_fn, "name", None) or getattr(transform_fn, "__name__", "deferred")

    pretransformed_input = property(lambda self: self._pretransformed_input)
    transform_fn = property(lambda self: getattr(self._transform_fn, "forward", self._transform_fn))
    also_track = property(lambda self: self._also_track)
    dtype = property(lambda self: self._dtype)
    shape = property(lambda self: self._shape)

    @property
    def name_scope(self) -> Any:
        return tf.name_scope(self._name)

    def get_shape(self) -> tf.TensorShape:
        return self._shape

    def set_shape(self, shape: Any) -> None:
        self._shape = self._shape.merge_with(shape)

    def __tf_tensor__(self, dtype: Any = None, name: str | None = None) -> tf.Tensor:
        value = tf.convert_to_tensor(self.transform_fn(self._pretransformed_input), dtype_hint=self._dtype)
        if value.dtype != self._dtype or not self._shape.is_compatible_with(value.shape):
            raise TypeError(
                f"`transform_fn` gave {value.dtype.name} of shape {value.shape}, but {self._dtype.name} of shape "
                f"{self._shape} was expected. Pass the result's `dtype` and `shape` to DeferredTensor."
            )
        return value

    def numpy(self) -> Any:
        value: Any = tf.convert_to_tensor(self)
        return value.numpy()

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Any:
        return np.array(self.numpy(), dtype)

    def __repr__(self) -> str:
        value = f", numpy={self.numpy()!r}" if tf.executing_eagerly() else ""
        return f"<{type(self).__name__}: name={self._name}, dtype={self._dtype.name}, shape={self._shape}{value}>"


def _forwarded(function: Callable[..., Any], reflected: bool = False) -> Callable[..., Any]:
    if reflected:
        return lambda self, other: function(other, tf.convert_to_tensor(self))
    return lambda self, *others: function(tf.convert_to_tensor(self), *others)


for _name in ["add", "sub", "mul", "truediv", "floordiv", "mod", "pow", "matmul", "and", "or", "xor"]:
    setattr(DeferredTensor, f"__{_name}__", _forwarded(getattr(operator, f"__{_name}__")))
    setattr(DeferredTensor, f"__r{_name}__", _forwarded(getattr(operator, f"__{_name}__"), reflected=True))
for _name in ["lt", "le", "gt", "ge", "neg", "abs", "invert", "getitem"]:
    setattr(DeferredTensor, f"__{_name}__", _forwarded(getattr(operator, _name)))
for _name, _function in {"iter": iter, "bool": bool, "float": float}.items():
    setattr(DeferredTensor, f"__{_name}__", _forwarded(_function))  # type: ignore[arg-type]


class TransformedVariable(DeferredTensor):
    """A variable that stays in the range of `bijector`. What is stored, and trained, is its inverse image.

    Other keyword arguments go to `tf.Variable`.
    """

    def __init__(
        self, initial_value: Any, bijector: Any, dtype: Any = None, name: str | None = None, **kwargs: Any
    ) -> None:
        value = initial_value() if callable(initial_value) else initial_value
        value = tf.convert_to_tensor(value, dtype, dtype_hint=bijector.dtype)
        variable = tf.Variable(bijector.inverse(value), name=name, **kwargs)
        shape = bijector.forward_event_shape(variable.shape) if "shape" in kwargs else value.shape
        super().__init__(variable, bijector, value.dtype, shape, name=name)

    bijector = property(lambda self: self._transform_fn)

    def assign(self, value: Any, use_locking: bool = False, name: str | None = None, read_value: bool = True) -> Any:
        self._pretransformed_input.assign(self.bijector.inverse(tf.convert_to_tensor(value, self._dtype)))
        return self if read_value else None

    def assign_add(
        self, value: Any, use_locking: bool = False, name: str | None = None, read_value: bool = True
    ) -> Any:
        return self.assign(tf.convert_to_tensor(self) + value, read_value=read_value)

    def assign_sub(
        self, value: Any, use_locking: bool = False, name: str | None = None, read_value: bool = True
    ) -> Any:
        return self.assign(tf.convert_to_tensor(self) - value, read_value=read_value)
