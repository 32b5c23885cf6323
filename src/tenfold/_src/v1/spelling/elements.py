"""The parts of a dataset's or an iterator's `element_spec`, as TensorFlow 1 asked for them."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import tenfold as tf


def get_output_shapes(dataset_or_iterator: Any) -> Any:
    """The shape of each part of an element."""
    return _of_each(dataset_or_iterator, lambda spec: spec.shape)


def get_output_types(dataset_or_iterator: Any) -> Any:
    """The dtype of each part of an element."""
    return _of_each(dataset_or_iterator, lambda spec: spec.dtype)


def get_output_classes(dataset_or_iterator: Any) -> Any:
    """The class of each part of an element."""
    return _of_each(dataset_or_iterator, lambda spec: spec.value_type)


def _of_each(source: Any, part: Callable[[Any], Any]) -> Any:
    """A part that is neither a dense nor a sparse tensor is described by its spec."""
    plain = tf.TensorSpec | tf.SparseTensorSpec
    return tf.nest.map_structure(lambda spec: part(spec) if isinstance(spec, plain) else spec, source.element_spec)
