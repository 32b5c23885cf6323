"""TensorFlow 1's iterators, of which each session has its own."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

import tenfold as tf
from tenfold._src.core import dtypes, nest
from tenfold._src.core.context import graph_scope
from tenfold._src.core.dispatch import apply, apply_many
from tenfold._src.core.op import Effect, Op
from tenfold._src.core.tensor import EagerTensor, Tensor
from tenfold._src.data import host_ops, iterator as eager
from tenfold._src.data.dataset import Dataset
from tenfold._src.data.structure import Structure, leaves_up_to
from tenfold._src.ops.rules import Array, Namespace, always, box, scalar_shape
from tenfold._src.v1.calls import as_operation
from tenfold._src.v1.default import default_graph
from tenfold._src.v1.functions import extract_sub_graph
from tenfold._src.v1.spelling import elements


class IteratorNamed(Op):
    """What `find`, a session's function, gives for the name of an iterator."""

    name = "IteratorNamed"
    effect = Effect.HOST
    host_only = any_rank = raises_own_errors = True
    dtype = staticmethod(always(dtypes.variant))
    shape = staticmethod(scalar_shape)

    @staticmethod
    def kernel(xp: Namespace, find: Array, name: Array) -> Array:
        return find.item()(name.item())


def _find_in(session: Any, name: bytes) -> Array:
    if (handle := session.graph.kept.get("iterators", {}).get(name)) is None:
        raise tf.errors.InvalidArgumentError(
            None, None, f"{name!r} is not the handle of one of this graph's iterators."
        )
    return session.own(handle).array


def _finder(session: Any) -> EagerTensor:
    return EagerTensor(box(functools.partial(_find_in, session)), dtypes.variant)


class Iterator:
    """A session's place in a dataset. Each run that needs what `get_next` gave takes one element."""

    def __init__(
        self, iterator_resource: Tensor, initializer: Any, output_types: Any, output_shapes: Any, output_classes: Any
    ) -> None:
        self._iterator_resource, self._initializer = iterator_resource, initializer
        self._inner = eager.Iterator(iterator_resource, _spec_of(output_types, output_shapes, output_classes))
        self.element_spec = self._inner.element_spec

    @staticmethod
    def from_structure(
        output_types: Any, output_shapes: Any = None, shared_name: str | None = None, output_classes: Any = None
    ) -> Iterator:
        """An iterator that has no dataset until an operation from `make_initializer` has run."""
        return _new(_spec_of(output_types, output_shapes, output_classes))

    @staticmethod
    def from_string_handle(
        string_handle: Any, output_types: Any, output_shapes: Any = None, output_classes: Any = None
    ) -> Iterator:
        """An iterator that is, in each run, the one whose `string_handle()` is fed."""
        graph = default_graph()
        find = _finder(None)
        graph.starters[id(find.array.item())] = _finder
        handle = apply(IteratorNamed, find, tf.convert_to_tensor(string_handle, tf.string))
        return Iterator(handle, None, output_types, output_shapes, output_classes)

    @property
    def initializer(self) -> Any:
        """The operation that starts a pass over its dataset."""
        if self._initializer is None:
            raise ValueError("The iterator does not have an initializer. Use `make_initializable_iterator`.")
        return self._initializer

    def make_initializer(self, dataset: Dataset, name: str | None = None) -> Any:
        """An operation that starts a pass over `dataset`, whose elements must be of this iterator's type."""
        nest.assert_same_structure(self.element_spec, dataset.element_spec)
        for own, given in zip(nest.flatten(self.element_spec), nest.flatten(dataset.element_spec), strict=True):
            if not own.is_compatible_with(given):
                raise TypeError(f"Expected elements of type {self.element_spec}, but got {dataset.element_spec}.")

        def start() -> None:
            apply_many(host_ops.StartIterator, dataset._variant_tensor, self._iterator_resource)

        return as_operation(default_graph(), start, name, "MakeIterator", "MakeIterator")

    def get_next(self, name: str | None = None) -> Any:
        """The next element. A run that needs it at the end of the dataset raises `OutOfRangeError`."""
        return as_operation(default_graph(), self._inner.get_next, name, "IteratorGetNext", "IteratorGetNext")

    def get_next_as_optional(self) -> Any:
        """An optional that holds the next element, and is empty at the end."""
        return self._inner.get_next_as_optional()

    def string_handle(self, name: str | None = None) -> Tensor:
        """A tensor whose value chooses this iterator, when it is fed to one from `from_string_handle`."""
        known = default_graph().kept.setdefault("iterators", {})
        known[key := f"iterator {id(self._iterator_resource)}".encode()] = self._iterator_resource
        return tf.constant(key, name=name or "IteratorToStringHandle")

    output_types = property(elements.get_output_types)
    output_shapes = property(elements.get_output_shapes)
    output_classes = property(elements.get_output_classes)


def _spec_of(types: Any, shapes: Any, classes: Any) -> Any:
    def each_of(given: Any) -> list[Any]:
        return [None] * len(nest.flatten(types)) if given is None else list(leaves_up_to(types, given))

    def spec(dtype: Any, shape: Any, kind: Any) -> Any:
        if isinstance(dtype, tf.TypeSpec):
            return dtype
        return (tf.SparseTensorSpec if kind is tf.SparseTensor else tf.TensorSpec)(shape, dtype)

    return nest.pack_sequence_as(types, list(map(spec, nest.flatten(types), each_of(shapes), each_of(classes))))


def _new(spec: Any, one_shot: Dataset | None = None) -> Iterator:
    graph, element = default_graph(), host_ops.element_type(Structure.given(spec))
    make: Callable[[], Tensor] = functools.partial(apply, host_ops.NewIterator, element=element)

    def for_session(session: Any) -> Tensor:
        own = make()
        if one_shot is not None:
            own.array.item().start(session.run(one_shot._variant_tensor).item())
        return own

    with graph_scope(None):
        handle = make()
    graph.starters[id(handle.array.item())] = for_session
    graph.add_resource(handle, "IteratorV2", "IteratorV2").element = element
    return Iterator(handle, None, spec, None, None)


def make_one_shot_iterator(dataset: Dataset) -> Any:
    """An iterator that makes one pass over `dataset` in each session, and needs no initialiser."""
    return iter(dataset) if tf.executing_eagerly() else _new(dataset.element_spec, dataset)


def make_initializable_iterator(dataset: Dataset, shared_name: str | None = None) -> Iterator:
    """An iterator whose `initializer` starts a pass over `dataset`, which may depend on placeholders."""
    if tf.executing_eagerly():
        raise RuntimeError("`make_initializable_iterator()` is not supported in eager mode. Use `for x in dataset`.")
    iterator = _new(dataset.element_spec)
    iterator._initializer = iterator.make_initializer(dataset)
    return iterator


def _as_serialized_graph(dataset: Any) -> Tensor:
    """Keras 2 looks for a shuffle in this."""
    needed = extract_sub_graph(default_graph().as_graph_def(), [dataset._variant_tensor.op.name])
    return tf.constant(needed.SerializeToString())


# TensorFlow 1's datasets are a subclass with these members. Here each transformation gives the one class.
for _member in (make_one_shot_iterator, make_initializable_iterator, _as_serialized_graph):
    setattr(Dataset, _member.__name__, _member)
for _name in ("output_types", "output_shapes", "output_classes"):
    setattr(Dataset, _name, vars(Iterator)[_name])
