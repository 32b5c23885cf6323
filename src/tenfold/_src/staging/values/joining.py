"""Finding the treedef of a value, and the treedef that holds the values of two others."""

from __future__ import annotations

import dataclasses
import functools
import types
from collections.abc import Iterable, Sequence

import numpy as np

from tenfold._src.core import shapes
from tenfold._src.core.context import context
from tenfold._src.core.conversion import own_dtype
from tenfold._src.core.dtypes import BY_NUMPY, DType
from tenfold._src.core.shapes import TensorShape
from tenfold._src.core.tensor import Reference, Tensor
from tenfold._src.ir.symbolic import SymbolicTensor
from tenfold._src.ops.control.tensor_array import TensorArray
from tenfold._src.staging.failure import cannot_stage
from tenfold._src.staging.journal.host_scalar import HostScalar
from tenfold._src.staging.journal.journal import Journal
from tenfold._src.staging.journal.modes import Mode
from tenfold._src.staging.journal.places import CONTAINERS
from tenfold._src.staging.values import merged_variables
from tenfold._src.staging.values.annotated import AnnotatedDef, attributes_of, merge_annotated
from tenfold._src.staging.values.arrays import StagedArray
from tenfold._src.staging.values.gradients import GradientDef, merge_gradients
from tenfold._src.staging.values.joining_numbers import as_array_def, as_number_def, merge_arrays, merge_numbers
from tenfold._src.staging.values.key_order import KeyOrder, united
from tenfold._src.staging.values.number import StagedNumber, fits, kind_of
from tenfold._src.staging.values.proxies import LOST, Choice, ListSegment, Proxy, StagedText, only_a_preview
from tenfold._src.staging.values.recipes import CONSTANTS, NoRecipe
from tenfold._src.staging.values.staged_shape import PartialShape, StagedShape
from tenfold._src.staging.values.structures import RecipeLayout, decompose, is_composite, is_immutable, is_structure
from tenfold._src.staging.values.treedefs import (
    ArrayDef,
    ChoiceDef,
    ListDef,
    NumberDef,
    OrderDef,
    SegmentDef,
    ShapeDef,
    StaticDef,
    StructureDef,
    TensorDef,
    TextDef,
    TreeDef,
)


class TreeDefBuilder:
    """Gives the treedefs of values that leave a branch, a loop body or a call.

    Objects that the journal numbered before `since` pass by identity. New ones are flattened if they are plain data.
    """

    def __init__(self, journal: Journal, since: int = 0, lose_objects: bool = False) -> None:
        self.journal, self._since, self._lose_objects = journal, since, lose_objects
        # Whether a new object was met that cannot be flattened, such as a layer or a variable.
        self.met_new_object = False
        # The identities of the mutable objects that have been flattened, and of those that are being flattened.
        self.flattened: list[int] = []
        self._within: set[int] = set()
        # Whether the value is an item of a list that may come to hold many such.
        self.is_in_list = False
        # Whether the parts of a new object are being described, and whether one of them has referred back.
        self._is_in_object = self._met_cycle = False

    def treedef(self, value: object) -> TreeDef:
        if isinstance(value, Tensor):
            if (presence := value.presence) and not self.journal.is_for_saving and presence.flag is not True:
                return GradientDef(value.dtype, value.dims, variable=presence.variable, owner=presence.owner)
            return self._tensor(value)
        if isinstance(value, StagedNumber):
            return NumberDef(value.kind, value.bounds, value.types)
        if isinstance(value, StagedArray):
            return ArrayDef(value.python_type, value.tensor.dtype, value.tensor.dims)
        if isinstance(value, PartialShape):
            return ShapeDef(self.treedef(tuple(value))) if type(value) is StagedShape else StaticDef(TensorShape(value))
        if isinstance(value, Choice):
            return ChoiceDef([self.treedef(option) for option in value.options], position_of)
        if isinstance(value, ListSegment):
            return SegmentDef(self.items_of(value))
        if isinstance(value, KeyOrder):
            return OrderDef(value.keys)
        if isinstance(value, StagedText):
            if value.render is only_a_preview:
                cannot_stage("Code that is not converted, such as a library's `__repr__`, makes text from a tensor.")
            return TextDef(value.render, self.treedef(tuple(value.arguments)))
        if id(value) in self._within:
            return self._back_reference(value)
        # A bound method is made at each lookup, out of the journal's sight.
        made = value.__self__ if isinstance(value, types.MethodType | types.BuiltinMethodType) else value
        is_new = self.journal.created_since(made, self._since)
        immutable = isinstance(value, tuple) or _holds_tensors_only(value)
        if (immutable and not self._has_path(value)) or (is_new and is_structure(value)):
            return self.structure(value)
        return self._new_object(value) if is_new else self._static(value)

    def _tensor(self, tensor: Tensor) -> TreeDef:
        plain = TensorDef(tensor.dtype, tensor.dims, variables=merged_variables.identities(tensor))
        if id(tensor) in self._within or not (attributes := attributes_of(tensor)):
            return plain
        self._within.add(id(tensor))
        try:
            children = {name: self.treedef(value) for name, value in attributes.items() if value is not None}
        finally:
            self._within.discard(id(tensor))
        return AnnotatedDef.of(plain, children, frozenset(attributes.keys() - children.keys()))

    def _back_reference(self, value: object) -> TreeDef:
        self._met_cycle = True
        return self._static(value)

    def items_of(self, segment: ListSegment) -> TreeDef:
        """The treedef of a segment's items. Those that passed by identity are flattened, if they are new here."""

        def renewed(treedef: TreeDef) -> TreeDef:
            if isinstance(treedef, StaticDef) and self.journal.created_since(treedef.value, self._since):
                own = TreeDefBuilder(self.journal, self._since, self._lose_objects).treedef(treedef.value)
                return own if own.leaves() or isinstance(treedef.value, CONTAINERS) else treedef
            if isinstance(treedef, ChoiceDef):
                options = list(map(renewed, treedef.options))
                return treedef if options == treedef.options else functools.reduce(join_items, options)
            if isinstance(treedef, StructureDef):
                return dataclasses.replace(treedef, children=list(map(renewed, treedef.children)))
            if isinstance(treedef, SegmentDef):
                return dataclasses.replace(treedef, item=renewed(treedef.item))
            return treedef

        return renewed(segment.treedef)

    def _has_path(self, value: object) -> bool:
        return self.journal.reader is not None and self.journal.reader.known_path(value) is not None

    def _static(self, value: object) -> TreeDef:
        return StaticDef(value)

    def structure(self, value: object) -> TreeDef:
        layout, items = decompose(value, through_journal=self.journal.created_since(value, 0))
        self._within.add(id(value))
        self.flattened += [id(value)] * _is_mutable(value)
        try:
            children = [self.treedef(item) for item in items]
            return StructureDef(layout, children, self.journal.copies.is_one_of_several(value))
        finally:
            self._within.discard(id(value))

    def _new_object(self, value: object) -> TreeDef:
        """An object is flattened whole or not at all, so a part that cannot be decides for the outermost one."""
        if isinstance(value, (HostScalar, Proxy, *CONSTANTS)):
            return self._static(value)
        if self._is_in_object:
            return self._object(value)
        self._is_in_object, self._met_cycle = True, False
        try:
            return self._object(value)
        except (NoRecipe, RecursionError) as error:
            return self._unflattened(value, error.args[0] if isinstance(error, NoRecipe) else value)
        finally:
            self._is_in_object = False

    def _object(self, value: object) -> TreeDef:
        treedef = as_array_def(StaticDef(value)) or self.structure(value)
        if isinstance(treedef, StructureDef) and treedef.leaves():
            return treedef
        if self._met_cycle:
            raise NoRecipe(value)
        # A loop makes it anew in each iteration. A branch makes it once, so it can pass by identity.
        is_rebuilt = self._lose_objects or self.is_in_list or id(value) in self.journal.copies.sources
        return treedef if is_rebuilt else self._static(value)

    def _unflattened(self, value: object, obstacle: object) -> TreeDef:
        self.met_new_object = True
        return StaticDef(LOST) if self._lose_objects else self._static(value)


def _holds_tensors_only(value: object) -> bool:
    if isinstance(value, Reference):
        return isinstance(value.deref(), SymbolicTensor)
    return not isinstance(value, TensorArray) and is_composite(value)


def position_of(treedef: ChoiceDef, value: object) -> int:
    own = TreeDefBuilder(context.journal, since=NOTHING_NEW).treedef(value)
    same = [position for position, option in enumerate(treedef.options) if option == own]
    holding = same or [position for position, option in enumerate(treedef.options) if _merge(option, own) == option]
    if not holding and type(value) is list:
        holding = [position for position, option in enumerate(treedef.options) if isinstance(option, ListDef)]
    lost = [position for position, option in enumerate(treedef.options) if option == StaticDef(LOST)]
    if not (holding or lost):
        cannot_stage("A value differs from one side of a tensor condition to the other in a way that cannot be staged.")
    return (holding or lost)[0]


# As `since`, it makes every object pass by identity.
NOTHING_NEW = 2**62


def join_all(treedefs: Iterable[TreeDef]) -> TreeDef:
    return functools.reduce(join, treedefs)


def join(a: TreeDef, b: TreeDef, in_loop: bool = False) -> TreeDef:
    """The treedef that holds both. It equals `a` if that is wide enough already.

    With `in_loop` they are a carry before and after an iteration, so what has changed may go on changing.
    """
    if not isinstance(a, ChoiceDef) and not isinstance(b, ChoiceDef):
        return _merge(a, b, in_loop) or ChoiceDef([a, b], position_of)
    options = list(a.options) if isinstance(a, ChoiceDef) else [a]
    for new in b.options if isinstance(b, ChoiceDef) else [b]:
        for position, option in enumerate(options):
            if merged := _merge(option, new, in_loop):
                options[position] = merged
                break
        else:
            options.append(new)
    return ChoiceDef(options, position_of)


def item_def(builder: TreeDefBuilder, entries: Iterable[object]) -> TreeDef:
    """The treedef that holds every item of a list, some of whose entries may be segments."""
    before, builder.is_in_list = builder.is_in_list, True
    try:
        return holding_all(builder.items_of(x) if isinstance(x, ListSegment) else builder.treedef(x) for x in entries)
    finally:
        builder.is_in_list = before


def holding_all(items: Iterable[TreeDef], in_loop: bool = False) -> TreeDef:
    """The treedef for the items of a segment, each of which has one of these."""
    return initial_carry(functools.reduce(functools.partial(join_items, in_loop=in_loop), items), False)


def join_items(a: TreeDef, b: TreeDef, in_loop: bool = False) -> TreeDef:
    """`join` for the items of one list. Those that are lists of different lengths need no choice between them."""
    if isinstance(a, StructureDef) and isinstance(b, StructureDef):
        if a.layout != b.layout or SegmentDef in map(type, (*a.children, *b.children)):
            return (a != b and _as_one_list([a, b], in_loop)) or join(a, b, in_loop)
        children = [join_items(x, y, in_loop) for x, y in zip(a.children, b.children, strict=True)]
        return StructureDef(a.layout, children, a.is_merged or b.is_merged)
    return with_lists_merged(join(a, b, in_loop))


def with_lists_merged(treedef: TreeDef) -> TreeDef:
    """`treedef`, with one list of any length in place of a choice between lists."""
    options = treedef.options if isinstance(treedef, ChoiceDef) else ()
    lists = [each for each in options if _is_list(each)]
    if len(lists) < 2 or (merged := _as_one_list(lists)) is None:
        return treedef
    return join_all([*(each for each in options if not _is_list(each)), merged])


def _is_list(treedef: TreeDef) -> bool:
    return isinstance(treedef, ListDef) or (isinstance(treedef, StructureDef) and treedef.layout.kind is list)


def _as_one_list(treedefs: Sequence[TreeDef], in_loop: bool = False) -> ListDef | None:
    """The treedef of a list of any length that holds all these, if they are of lists."""
    items: list[TreeDef] = []
    for treedef in treedefs:
        if isinstance(treedef, ListDef):
            items.append(treedef.item)
        elif isinstance(treedef, StructureDef) and treedef.layout.kind is list:
            items += [child.item if type(child) is SegmentDef else child for child in treedef.children]
        else:
            return None
    is_merged = any(getattr(treedef, "is_merged", False) for treedef in treedefs)
    return ListDef(holding_all(items, in_loop), is_merged)


def _number_kind(treedef: TreeDef) -> type | None:
    if isinstance(treedef, StaticDef):
        return kind_of(treedef.value)
    return treedef.kind if isinstance(treedef, NumberDef) else None


def _merge(a: TreeDef, b: TreeDef, in_loop: bool = False) -> TreeDef | None:
    """One treedef for both that is not a choice between them, if there is any."""
    if isinstance(a, GradientDef) or isinstance(b, GradientDef):
        return merge_gradients(a, b, functools.partial(_merge, in_loop=in_loop))
    if isinstance(a, AnnotatedDef) or isinstance(b, AnnotatedDef):
        return merge_annotated(a, b, _merge, functools.partial(join, in_loop=in_loop))
    if isinstance(a, TensorDef) and isinstance(b, TensorDef):
        shape = shapes.widen(a.shape, b.shape)
        return TensorDef(a.dtype, shape, a.broadcasts, a.variables | b.variables) if a.dtype is b.dtype else None
    if isinstance(a, SegmentDef) or isinstance(b, SegmentDef):
        both = type(a) is type(b) is SegmentDef
        return SegmentDef(join_items(a.item, b.item, in_loop)) if both else _as_one_list([a, b], in_loop)  # type: ignore[attr-defined]
    if isinstance(a, OrderDef) or isinstance(b, OrderDef):
        return OrderDef(united(getattr(a, "keys", ()), getattr(b, "keys", ())))
    if not isinstance(a, StructureDef | ArrayDef) and a == b:
        return a
    if merged := merge_numbers(a, b, in_loop) or merge_arrays(a, b, in_loop):
        return merged
    kinds = _number_kind(a), _number_kind(b)
    for tensor, other, kind in ((a, b, kinds[1]), (b, a, kinds[0])):
        if isinstance(tensor, TensorDef):
            if kind and tensor.shape != () and Mode.SCALARS_APART in context.journal.modes:
                return None
            own = _dtype_of(other.value) if isinstance(other, StaticDef) else getattr(other, "dtype", None)
            converts = fits(kind, tensor.dtype) if kind else own is tensor.dtype
            # Only what a loop starts with, or may have started with, takes the shape of the tensor.
            carried = isinstance(other, NumberDef) and bool(context.journal and context.journal.loops)
            variables = merged_variables.identities(other.value) if isinstance(other, StaticDef) else frozenset()
            if not converts or (variables and not merged_variables.may_merge()):
                return None
            return TensorDef(tensor.dtype, tensor.shape, tensor.broadcasts or carried, tensor.variables | variables)
    older = [each.value for each in (a, b) if isinstance(each, StaticDef) and _is_mutable(each.value)]
    if len(older) == 2 and Mode.IDENTITIES in context.journal.modes:
        return None
    if older and Mode.OUTSIDE_APART in context.journal.modes and any(map(context.journal.is_outside, older)):
        return None
    are_new = isinstance(a, StructureDef) and isinstance(b, StructureDef)
    a, b = _expanded(a, b), _expanded(b, a)
    if _segments_in(a) != _segments_in(b):
        return _as_one_list([a, b], in_loop) if are_new else None
    if isinstance(a, StructureDef) and isinstance(b, StructureDef) and a.layout.matches(b.layout):
        if a.layout.keys != b.layout.keys:
            a, b = _with_order(a), _with_order(b)
        theirs = a.layout.reorder(b.layout, b.children)
        if len(older) == 2:
            context.journal.copies.merged.update({id(each): each for each in older})
        children = [join(x, y, in_loop) for x, y in zip(a.children, theirs, strict=True)]
        if isinstance(a.layout, RecipeLayout) and a.layout.is_native and not children == a.children == theirs:
            return None
        return StructureDef(a.layout, children, len(older) == 2 or a.is_merged or b.is_merged)
    return None


def _segments_in(treedef: TreeDef) -> list[int]:
    children = treedef.children if isinstance(treedef, StructureDef) else ()
    return [position for position, child in enumerate(children) if type(child) is SegmentDef]


def _with_order(treedef: StructureDef) -> StructureDef:
    layout = treedef.layout
    if layout.has_order():
        return treedef
    return StructureDef(layout.with_order(), [*treedef.children, OrderDef(layout.keys)], treedef.is_merged)


def _dtype_of(value: object) -> DType | None:
    if isinstance(value, np.ndarray):
        context.journal.read_array(value)
    if isinstance(value, np.ndarray | np.generic):
        return BY_NUMPY.get(value.dtype)
    return None if isinstance(value, Proxy) else own_dtype(value)


def _is_mutable(value: object) -> bool:
    return not is_immutable(value)


def _expanded(treedef: TreeDef, like: TreeDef | None = None) -> TreeDef:
    """Flatten an existing container, or an object of the class in `like`, whose identity cannot be kept."""
    if not isinstance(treedef, StaticDef):
        return treedef
    is_alike = isinstance(like, StructureDef) and like.layout.kind is type(treedef.value)
    if not is_structure(treedef.value) and not is_alike:
        return treedef
    has_recipe = isinstance(like, StructureDef) and isinstance(like.layout, RecipeLayout)
    if is_alike and has_recipe and not context.journal.created_since(treedef.value, 0):
        return treedef
    try:
        layout, items = decompose(treedef.value)
    except NoRecipe:
        return treedef
    builder = TreeDefBuilder(context.journal, since=NOTHING_NEW)
    return StructureDef(layout, [builder.treedef(item) for item in items])


def initial_carry(treedef: TreeDef, expand_structures: bool) -> TreeDef:
    """The first guess at the treedef of a loop's carry, in which Python numbers vary."""
    if _number_kind(treedef):
        return as_number_def(treedef) or treedef
    if expand_structures and isinstance(treedef, StaticDef) and not isinstance(treedef.value, TensorArray):
        treedef = _expanded(treedef)
    if isinstance(treedef, StructureDef) and expand_structures:
        return StructureDef(treedef.layout, [initial_carry(child, True) for child in treedef.children])
    return treedef


def arrays_in(treedef: TreeDef) -> list[TensorArray]:
    """The staged `TensorArray`s that pass by identity. A loop that is given one most likely writes to it."""
    if isinstance(treedef, StructureDef):
        return [array for child in treedef.children for array in arrays_in(child)]
    is_array = isinstance(treedef, StaticDef) and isinstance(treedef.value, TensorArray)
    return [treedef.value] if is_array and context.journal.created_since(treedef.value, 0) else []  # type: ignore[attr-defined]
