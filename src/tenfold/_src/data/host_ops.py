"""The few host ops through which pipelines, iterators and optional values enter graphs."""

from __future__ import annotations

import dataclasses
import itertools
from collections.abc import Callable, Hashable, Sequence
from typing import Any, NoReturn, TypeAlias

import numpy as np

from tenfold._src.core import dtypes, errors
from tenfold._src.core.dispatch import apply
from tenfold._src.core.dtypes import DType
from tenfold._src.core.op import Effect, Op
from tenfold._src.core.shapes import Shape, least
from tenfold._src.core.tensor import Tensor
from tenfold._src.data.resuming import Cursor
from tenfold._src.data.stage import Pass, Stage, stream
from tenfold._src.data.structure import Structure
from tenfold._src.ops.array.rows import blank
from tenfold._src.ops.rules import Array, Namespace, always, box, no_results

# The tensors that an argument consists of, and how to make what a stage gets from their arrays.
Split: TypeAlias = tuple[Sequence[Tensor], Callable[[Sequence[Array]], Any]]
# The dtypes and the shapes of a flat element, which TensorFlow's ops state. Saved models of format 1 lack them.
ElementType: TypeAlias = tuple[tuple[DType, ...], tuple[Shape, ...]] | None


class _HostOp(Op):
    host_only = any_rank = kernel_checks_shapes = True
    dtype = staticmethod(always(dtypes.variant))

    @staticmethod
    def shape(*operands: Any, **attrs: Any) -> Any:
        return ()


class MakeDataset(_HostOp, name="MakeDataset"):
    """Makes a stage of a pipeline. Stages have state, such as the epoch of a shuffle, so two are never merged."""

    effect = Effect.HOST
    is_repeatable = True

    @staticmethod
    def kernel(
        xp: Namespace,
        *arrays: Array,
        stage: type,
        arguments: Callable[[Sequence[Array]], Any],
        element: ElementType = None,
    ) -> Array:
        made = stage(*arguments(arrays))
        made.recipe, made.element = (arguments, arrays), element
        return box(made)


class Cardinality(_HostOp, name="DatasetCardinality"):
    effect = Effect.HOST
    is_repeatable = True
    dtype = staticmethod(always(dtypes.int64))

    @staticmethod
    def kernel(xp: Namespace, dataset: Array) -> int:
        return int(dataset.item().cardinality())


class MakeIterator(_HostOp, name="MakeIterator"):
    effect = Effect.ANY

    @staticmethod
    def kernel(xp: Namespace, dataset: Array, *, element: ElementType = None) -> Array:
        return box(Cursor(dataset.item()))


class _NoDataset(Stage):
    def open(self, saved: Any = None) -> Pass:
        def refuse() -> NoReturn:
            raise errors.FailedPreconditionError(None, None, "The iterator has no dataset. Run its initializer first.")

        return Pass(stream(refuse), refuse)


class NewIterator(_HostOp, name="NewIterator"):
    """An iterator that awaits `StartIterator`. TensorFlow's graphs make one in these two steps."""

    effect = Effect.ANY

    @staticmethod
    def kernel(xp: Namespace, *, element: ElementType) -> Array:
        return box(Cursor(_NoDataset()))


class StartIterator(Op, name="StartIterator"):
    effect = Effect.ANY
    host_only = any_rank = multiple_results = True
    dtype = shape = staticmethod(no_results)

    @staticmethod
    def kernel(xp: Namespace, dataset: Array, iterator: Array) -> Sequence[Array]:
        iterator.item().start(dataset.item())
        return ()


class IteratorNext(_HostOp, name="IteratorNext"):
    """An optional value that holds the next element, if there is one."""

    effect = Effect.ANY

    @staticmethod
    def kernel(xp: Namespace, iterator: Array, *, element: ElementType = None) -> Array:
        return box(iterator.item().take())

    @classmethod
    def effect_key(cls, *arrays: Array, **attrs: Any) -> Hashable:
        return arrays[0].item()


class MakeOptional(_HostOp, name="MakeOptional"):
    takes_buffers = True

    @staticmethod
    def kernel(xp: Namespace, *arrays: Array, present: bool) -> Array:
        return box(arrays if present else None)


class OptionalHasValue(_HostOp, name="OptionalHasValue"):
    dtype = staticmethod(always(dtypes.bool))

    @staticmethod
    def kernel(xp: Namespace, optional: Array) -> bool:
        return isinstance(optional.item(), tuple)


class OptionalValue(_HostOp, name="OptionalValue"):
    """The tensors in an optional value. If there are none, `otherwise` is "blank", "end" or "invalid"."""

    multiple_results = checks = True

    @staticmethod
    def kernel(
        xp: Namespace, optional: Array, *, types: Sequence[DType], shapes: Sequence[Shape], otherwise: str
    ) -> Sequence[Array]:
        element = optional.item()
        if isinstance(element, tuple):
            return element
        if otherwise == "blank":
            return [blank(np, least(shape, (0,)), dtype.numpy) for shape, dtype in zip(shapes, types, strict=True)]
        raise end_of_sequence() if otherwise == "end" else no_value()

    @staticmethod
    def dtype(optional: Any, *, types: Sequence[DType], **attrs: Any) -> Sequence[DType]:
        return types

    @staticmethod
    def shape(*operands: Any, **attrs: Any) -> Any:
        return attrs["shapes"]


def end_of_sequence() -> Exception:
    return errors.OutOfRangeError(None, None, "End of sequence: the iterator has given all of its elements.")


def no_value() -> Exception:
    return errors.invalid("This optional has no value. Ask `has_value()` first.")


def unwrapping(structure: Structure, otherwise: str) -> dict[str, Any]:
    """The attributes of an `OptionalValue`."""
    return {"types": structure.dtypes, "shapes": structure.shapes, "otherwise": otherwise}


def element_type(structure: Structure) -> ElementType:
    return structure.dtypes, structure.shapes


def make_stage(stage: type, structure: Structure, *arguments: Any) -> Tensor:
    """A variant that holds `stage(*arguments)`, where tensors have become arrays and datasets their stages."""
    tensors, build = _split(list(arguments))
    return apply(MakeDataset, *tensors, stage=stage, arguments=build, element=element_type(structure))


def _split(argument: Any) -> Split:
    if isinstance(argument, Tensor):
        return [argument], AsArray()
    if hasattr(type(argument), "_as_stage_argument"):
        return argument._as_stage_argument()
    if type(argument) is not list:
        return [], Fixed(argument)
    splits = [_split(each) for each in argument]
    parts = tuple((len(tensors), build) for tensors, build in splits)
    return [tensor for tensors, _ in splits for tensor in tensors], ListOf(parts)


# The ways to make an argument of a stage from arrays. They are data, so that a saved model can hold them.


@dataclasses.dataclass(eq=False)
class AsArray:
    def __call__(self, arrays: Sequence[Array]) -> Array:
        return arrays[0]


@dataclasses.dataclass(eq=False)
class AsStage:
    def __call__(self, arrays: Sequence[Array]) -> Any:
        return arrays[0].item()


@dataclasses.dataclass(eq=False)
class Fixed:
    value: Any

    def __call__(self, arrays: Sequence[Array]) -> Any:
        return self.value


@dataclasses.dataclass(eq=False)
class ListOf:
    # For each item, the number of its arrays and the way to make it.
    parts: tuple[tuple[int, Callable[[Sequence[Array]], Any]], ...]

    def __call__(self, arrays: Sequence[Array]) -> list[Any]:
        remaining = iter(arrays)
        return [build(list(itertools.islice(remaining, count))) for count, build in self.parts]
