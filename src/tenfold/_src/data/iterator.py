"""Iterators over datasets, eager and staged."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any

from tenfold._src.core import dtypes, nest
from tenfold._src.core.context import context
from tenfold._src.core.conversion import convert_to_tensor
from tenfold._src.core.dispatch import apply
from tenfold._src.core.specs import CompositeTensor, TensorSpec
from tenfold._src.core.tensor import EagerTensor, Tensor
from tenfold._src.data import host_ops
from tenfold._src.data.optional import Optional, VariantSpec
from tenfold._src.data.structure import Element, Structure
from tenfold._src.ops.rules import box
from tenfold._src.staging.failure import cannot_stage
from tenfold._src.state.trackable import Trackable

# A trace never sees the end of an iterator. One that takes this many elements is a Python loop waiting for it.
MAX_UNROLLED = 1024
_STATE = "ITERATOR_POSITION"


class Iterator(CompositeTensor, Trackable):
    """One pass over a dataset. Make one with `iter(dataset)`. A checkpoint that holds it saves where it is."""

    _is_iterator = True

    def __init__(self, variant_tensor: Tensor, element_spec: Any, dataset: object = None) -> None:
        self._variant_tensor, self._dataset = variant_tensor, dataset
        self._structure = Structure.given(element_spec)
        self._unrolled = (0, 0)

    @property
    def element_spec(self) -> Any:
        """The specs of each element."""
        return self._structure.spec

    @property
    def _type_spec(self) -> IteratorSpec:
        return IteratorSpec(self._structure)

    def __iter__(self) -> Iterator:
        return self

    def __next__(self) -> Any:
        """The next element."""
        if context.graph is None:
            element = self._take()
            if element is None:
                raise StopIteration
            return self._structure.value(element)
        graph, count = self._unrolled
        self._unrolled = id(context.graph), count + 1 if graph == id(context.graph) else 1
        if self._unrolled[1] > MAX_UNROLLED:
            self._unrolled = (0, 0)
            cannot_stage(
                "Only a converted `for` statement can take all the elements of a dataset in a staged function."
            )
        return self.get_next()

    next = __next__

    def _take(self) -> Element | None:
        """What the op gives, at less cost unless it has to be logged."""
        if context.effect_log is None:
            return self._variant_tensor.array.item().take()
        return apply(host_ops.IteratorNext, self._variant_tensor).array.item()

    def get_next(self) -> Any:
        """The next element. At the end this raises `OutOfRangeError`."""
        return self.get_next_as_optional()._unwrap("end")

    def get_next_as_optional(self) -> Optional:
        """An optional that holds the next element, and is empty at the end."""
        if context.graph is None:
            return Optional(EagerTensor(box(self._take()), dtypes.variant), self._structure)
        element = host_ops.element_type(self._structure)
        return Optional(apply(host_ops.IteratorNext, self._variant_tensor, element=element), self._structure)

    def __tf_iterate__(self) -> Callable[[], tuple[Tensor, Any]]:
        def fetch() -> tuple[Tensor, Any]:
            optional = self.get_next_as_optional()
            return optional.has_value(), optional._unwrap("blank")

        return fetch

    def _serialize_to_tensors(self) -> dict[str, Any]:
        return {_STATE: EagerTensor(box(self._variant_tensor.array.item().save()), dtypes.string)}

    def _restore_from_tensors(self, restored_tensors: Mapping[str, Any]) -> None:
        state = convert_to_tensor(restored_tensors[_STATE], dtypes.string)
        self._variant_tensor.array.item().restore(state.array.item())


class IteratorSpec(VariantSpec):
    """The spec of a `tf.data.Iterator`."""

    value_type = Iterator


class NumpyIterator(Trackable):
    """One pass over a dataset that gives NumPy values."""

    _is_iterator = True

    def __init__(self, dataset: Any) -> None:
        self._iterator = iter(dataset)
        structure = self._iterator._structure
        self._is_dense = all(isinstance(leaf, TensorSpec) for leaf in structure.leaves)

    def __iter__(self) -> NumpyIterator:
        return self

    def __next__(self) -> Any:
        """The next element."""
        element = next(self._iterator)
        if self._is_dense:
            return self._iterator._structure.pack([tensor.numpy() for tensor in nest.flatten(element)])
        return nest.map_structure(lambda leaf: leaf.numpy() if hasattr(leaf, "numpy") else leaf, element)

    next = __next__

    def save(self) -> Tensor:
        """Where the iterator is, as a string for `restore`."""
        return self._serialize_to_tensors()[_STATE]

    def restore(self, state: Any) -> None:
        """Go on from where `save` was called on an iterator over the same dataset."""
        self._restore_from_tensors({_STATE: state})

    def _serialize_to_tensors(self) -> dict[str, Any]:
        return self._iterator._serialize_to_tensors()

    def _restore_from_tensors(self, restored_tensors: Mapping[str, Any]) -> None:
        self._iterator._restore_from_tensors(restored_tensors)

    def __repr__(self) -> str:
        return f"NumpyIterator(iterator={self._iterator!r})"
