"""Forms: the static side of a Python value whose other side is a flat list of tensors.

Branches, loops and whole calls pass values through a graph by `encode` and `decode`. Where values differ from side
to side or from turn to turn, `joining.join` finds the form that holds them all.
"""

from __future__ import annotations

import dataclasses
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from tenfold._src.core import dtypes, shapes
from tenfold._src.core.context import context
from tenfold._src.core.conversion import convert_to_tensor
from tenfold._src.core.dtypes import DType
from tenfold._src.core.shapes import Shape
from tenfold._src.core.tensor import EagerTensor, Tensor
from tenfold._src.ops.array import creation, shaping, stacking
from tenfold._src.ops.control.branch import branch
from tenfold._src.ops.control.loop import Uneven
from tenfold._src.staging.journal.host_scalar import HostScalar
from tenfold._src.staging.values.number import HELD_AS, StagedNumber, kind_of
from tenfold._src.staging.values.stand_ins import Choice, Run, StagedText
from tenfold._src.staging.values.structures import Layout, take_apart


class Decoder:
    """The tensors to build values from. With `exports`, they are a call's results, and no stand-in is needed."""

    def __init__(self, tensors: Sequence[Tensor], exports: Sequence[Any] | None = None) -> None:
        self.tensors: Iterator[Tensor] = iter(tensors)
        self.exports = exports
        self.shared: dict[int, Any] = {}

    def take(self, count: int) -> list[Tensor]:
        return [next(self.tensors) for _ in range(count)]


class Form:
    def leaves(self) -> list[TensorForm]:
        """One for each tensor."""
        return []

    def encode(self, value: Any) -> list[Tensor]:
        return []

    def decode(self, source: Decoder) -> Any:
        raise NotImplementedError

    def blank(self) -> list[Tensor]:
        """Tensors for where there is no value, since nothing will use one."""
        tensors = [
            creation.zeros([0] if f.shape is None else [n or 0 for n in f.shape], f.dtype) for f in self.leaves()
        ]
        for tensor in tensors:
            tensor.stretchy = True
        return tensors


@dataclasses.dataclass(eq=False)
class Static(Form):
    value: Any

    def decode(self, source: Decoder) -> Any:
        return self.value

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Static) or type(self.value) is not type(other.value):
            return False
        plain = type(self.value) in (int, float, str, bytes, complex, range, shapes.TensorShape)
        return self.value is other.value or (plain and repr(self.value) == repr(other.value))


class FreshArray(Static):
    """An array that each call makes anew."""

    def decode(self, source: Decoder) -> Any:
        return self.value.copy()


@dataclasses.dataclass
class Exported(Form):
    """A value that the guards find afresh for each call."""

    position: int

    def decode(self, source: Decoder) -> Any:
        return None if source.exports is None else source.exports[self.position]


@dataclasses.dataclass
class TensorForm(Form):
    dtype: DType
    # Only a hint: branches and loops find shapes for themselves.
    shape: Shape = dataclasses.field(compare=False)
    # Whether a Python number that stands for this is spread over its shape, as the first value of a sum is.
    spreads: bool = dataclasses.field(default=False, compare=False)

    def leaves(self) -> list[TensorForm]:
        return [self]

    def encode(self, value: Any) -> list[Tensor]:
        tensor = convert_to_tensor(value, self.dtype)
        if self.spreads and kind_of(value) and self.shape and shapes.is_static(self.shape):
            tensor = shaping.broadcast_to(tensor, self.shape)
        return [tensor]

    def decode(self, source: Decoder) -> Any:
        return next(source.tensors)


@dataclasses.dataclass
class NumberForm(Form):
    kind: type

    def leaves(self) -> list[TensorForm]:
        return [TensorForm(HELD_AS[self.kind], ())]

    def encode(self, value: Any) -> list[Tensor]:
        return [StagedNumber.of(value, self.kind).tensor]

    def decode(self, source: Decoder) -> Any:
        tensor = next(source.tensors)
        return StagedNumber(tensor) if source.exports is None else tensor.array.item()


@dataclasses.dataclass
class Structure(Form):
    layout: Layout
    children: Sequence[Form]
    # Whether it stands for one of several older objects, which the program could tell from a copy by changing them.
    is_merged: bool = dataclasses.field(default=False, compare=False)

    def leaves(self) -> list[TensorForm]:
        return [leaf for child in self.children for leaf in child.leaves()]

    def encode(self, value: Any) -> list[Tensor]:
        if not self.leaves():
            return []
        layout, items = take_apart(value)
        items = self.layout.reorder(layout, items)
        return [tensor for child, item in zip(self.children, items, strict=True) for tensor in child.encode(item)]

    def decode(self, source: Decoder) -> Any:
        items: list[Any] = []
        for child in self.children:
            if source.exports is not None and isinstance(child, RunForm):
                items += child.decode(source)
            else:
                items.append(child.decode(source))
        value = self.layout.build(items)
        if context.journal is not None:
            context.journal.adopt(value)
            if self.is_merged:
                context.journal.merged[id(value)] = value
        return value


@dataclasses.dataclass
class Shared(Form):
    """A mutable object that a call makes, which may appear in several of its results and stores."""

    identity: int
    # `None` where it has appeared before.
    form: Form | None
    # The trace's own object, if it has no tensors in it. The first call hands that out, as others may refer to it.
    original: list[Any]

    def leaves(self) -> list[TensorForm]:
        return self.form.leaves() if self.form else []

    def encode(self, value: Any) -> list[Tensor]:
        return self.form.encode(value) if self.form else []

    def decode(self, source: Decoder) -> Any:
        if self.form is not None:
            rebuilt = self.form.decode(source)
            source.shared[self.identity] = (
                self.original.pop() if self.original and source.exports is not None else rebuilt
            )
        return source.shared[self.identity]


@dataclasses.dataclass
class TextForm(Form):
    render: Callable[..., str]
    arguments: Form

    def leaves(self) -> list[TensorForm]:
        return self.arguments.leaves()

    def encode(self, value: Any) -> list[Tensor]:
        return self.arguments.encode(value.arguments)

    def decode(self, source: Decoder) -> Any:
        arguments = self.arguments.decode(source)
        return StagedText("<text>", self.render, arguments) if source.exports is None else self.render(*arguments)


@dataclasses.dataclass
class ChoiceForm(Form):
    """A tag, and then the tensors of every option. Those of the options not chosen are blank."""

    options: Sequence[Form]
    # Finds the option that holds a value.
    position_of: Callable[[ChoiceForm, Any], int] = dataclasses.field(compare=False)

    def leaves(self) -> list[TensorForm]:
        return [TensorForm(dtypes.int32, ()), *(leaf for option in self.options for leaf in option.leaves())]

    def encode(self, value: Any) -> list[Tensor]:
        values = value.options if isinstance(value, Choice) else [value]
        positions = [self.position_of(self, each) for each in values]
        tag = convert_to_tensor(positions[0])
        if isinstance(value, Choice):
            tag = value.tag if positions == list(range(len(positions))) else convert_to_tensor(positions)[value.tag]
        tensors = [tag]
        for position, option in enumerate(self.options):
            here = [order for order, found in enumerate(positions) if found == position]
            if len(here) > 1:
                tensors += _encode_chosen(option, value, here)
            else:
                tensors += option.encode(values[here[0]]) if here else option.blank()
        return tensors

    def decode(self, source: Decoder) -> Any:
        tag = next(source.tensors)
        if source.exports is None:
            return Choice(tag, [option.decode(source) for option in self.options])
        before, chosen = self.options[: int(tag.array)], self.options[int(tag.array)]
        source.take(sum(len(option.leaves()) for option in before))
        value = chosen.decode(source)
        source.take(sum(len(option.leaves()) for option in self.options[len(before) + 1 :]))
        return value


def _encode_chosen(form: Form, choice: Choice, members: Sequence[int]) -> list[Tensor]:
    """Several options of `choice` have come to share `form`, as two numbers do once a third has joined them."""

    def side(position: int) -> Any:
        return lambda: form.encode(choice.options[position]) if position in members else form.blank()

    return branch(choice.tag, [side(position) for position in range(len(choice.options))])


@dataclasses.dataclass
class RunForm(Form):
    item: Form

    def leaves(self) -> list[TensorForm]:
        columns = [TensorForm(dtypes.bool, ()), *self.item.leaves()]
        return [TensorForm(leaf.dtype, None if leaf.shape is None else (None, *leaf.shape)) for leaf in columns]

    def encode(self, value: Any) -> list[Tensor]:
        """`value` is a `Run`, or a list of items and runs."""
        blocks = [
            each.columns
            if isinstance(each, Run)
            else [t[None] for t in (convert_to_tensor(True), *self.item.encode(each))]
            for each in ([value] if isinstance(value, Run) else value)
        ]
        if not blocks:
            return [creation.zeros([n or 0 for n in leaf.shape or (0,)], leaf.dtype) for leaf in self.leaves()]
        return [
            column[0] if len(column) == 1 else stacking.concat(list(column), 0) for column in zip(*blocks, strict=True)
        ]

    def decode(self, source: Decoder) -> Any:
        columns = source.take(1 + len(self.item.leaves()))
        if source.exports is None:
            return Run(self.item, columns)
        rows = [_rows(column) for column in columns]
        return [self.item.decode(Decoder(parts[1:], source.exports)) for parts in zip(*rows, strict=True)]


class ListForm(RunForm):
    """A whole list of any length."""

    def encode(self, value: Any) -> list[Tensor]:
        return super().encode(context.journal.read_contents(value))

    def decode(self, source: Decoder) -> Any:
        items = [super().decode(source)]
        context.journal.adopt(items)
        return items


def _rows(column: Tensor) -> list[Tensor]:
    if isinstance(column.array, Uneven):
        return [EagerTensor(row, column.dtype) for row in column.array.rows]
    return stacking.unstack(column)


def is_fixed(form: Form) -> bool:
    """Whether the form always decodes to an equal value."""
    if isinstance(form, Shared):
        return form.form is None or is_fixed(form.form)
    return all(map(is_fixed, form.children)) if isinstance(form, Structure) else isinstance(form, Static)


def varies(value: Any) -> bool:
    """Whether `value` itself differs from call to call."""
    return isinstance(value, Tensor | StagedNumber | HostScalar | Choice | Run | StagedText)


def eager_example(value: Any) -> Any:
    """A value of the type that `value` has in eager code."""
    if isinstance(value, HostScalar):
        return value.value
    return value.kind() if isinstance(value, StagedNumber) else "" if isinstance(value, StagedText) else value
