"""Finding the form of a value, and the form that holds the values of two forms."""

from __future__ import annotations

import functools
import types
from collections.abc import Iterable
from typing import Any

import numpy as np

from tenfold._src.core import shapes
from tenfold._src.core.context import context
from tenfold._src.core.conversion import own_dtype
from tenfold._src.core.dtypes import BY_NUMPY
from tenfold._src.core.specs import CompositeTensor
from tenfold._src.core.tensor import Tensor
from tenfold._src.ops.control.tensor_array import TensorArray
from tenfold._src.staging.conversion.origins import is_library_class
from tenfold._src.staging.failure import cannot_stage
from tenfold._src.staging.journal.host_scalar import HostScalar
from tenfold._src.staging.journal.journal import Journal
from tenfold._src.staging.values.forms import (
    ChoiceForm,
    Exported,
    Form,
    FreshArray,
    NumberForm,
    RunForm,
    Shared,
    Static,
    Structure,
    TensorForm,
    TextForm,
    is_fixed,
)
from tenfold._src.staging.values.number import StagedNumber, fits, kind_of, wider
from tenfold._src.staging.values.stand_ins import LOST, Choice, Run, StagedText, StandIn
from tenfold._src.staging.values.structures import is_structure, take_apart


class Describer:
    """Gives the forms of values as they leave the part of the trace that began with birth number `since`.

    Objects older than that pass by identity. Younger ones are taken apart if they are plain data.
    """

    def __init__(self, journal: Journal, since: int = 0, lose_objects: bool = False) -> None:
        self.journal, self._since, self._lose_objects = journal, since, lose_objects
        # Whether a young object was met that cannot be taken apart, such as a layer or a variable.
        self.met_new_object = False
        self._within: set[int] = set()

    def form(self, value: Any) -> Form:
        if isinstance(value, Tensor):
            return TensorForm(value.dtype, value.dims)
        if isinstance(value, StagedNumber):
            return NumberForm(value.kind)
        if isinstance(value, Choice):
            return ChoiceForm([self.form(option) for option in value.options], _position_of)
        if isinstance(value, Run):
            return RunForm(value.form)
        if isinstance(value, StagedText):
            return TextForm(value.render, self.form(tuple(value.arguments)))
        young = self.journal.born_since(value, self._since) and id(value) not in self._within
        immutable = isinstance(value, tuple) or (
            isinstance(value, CompositeTensor) and not isinstance(value, TensorArray)
        )
        if (immutable and not self._has_path(value)) or (young and is_structure(value)):
            return self.structure(value)
        return self._young_object(value) if young else self._static(value)

    def _has_path(self, value: Any) -> bool:
        return self.journal.reader is not None and self.journal.reader.known_path(value) is not None

    def _static(self, value: Any) -> Form:
        return Static(value)

    def structure(self, value: Any) -> Form:
        self._within.add(id(value))
        layout, items = take_apart(value, through_journal=self.journal.born_since(value, 0))
        form = Structure(layout, [self.form(item) for item in items])
        self._within.discard(id(value))
        return form

    def _young_object(self, value: Any) -> Form:
        if isinstance(value, HostScalar | StandIn | np.generic | range | slice | shapes.TensorShape):
            return self._static(value)
        if isinstance(value, types.SimpleNamespace) or not is_library_class(type(value)):
            inner = Describer(self.journal, self._since)
            inner._within = self._within
            if inner.structure(value).leaves() and not inner.met_new_object:
                return self.structure(value)
        self.met_new_object = True
        return Static(LOST) if self._lose_objects else self._static(value)


class CallDescriber(Describer):
    """For what a whole call returns and stores. Outside objects are found again by the guards, and not kept alive."""

    def __init__(self, journal: Journal) -> None:
        super().__init__(journal)
        self._shared: set[int] = set()

    def _static(self, value: Any) -> Form:
        if value is LOST:
            LOST.refuse()
        reader = self.journal.reader
        path = value.path if isinstance(value, HostScalar) else reader and reader.known_path(value)
        if isinstance(value, np.ndarray) and self.journal.born_since(value, 0):
            return FreshArray(value)
        return Exported(reader.guards.export(path.code)) if reader and path else Static(value)

    def form(self, value: Any) -> Form:
        if not isinstance(value, Choice):
            return super().form(value)
        # What one option holds is not there for other results to share.
        options = []
        for option in value.options:
            before = set(self._shared)
            options.append(self.form(option))
            self._shared = before
        return _Chosen(options, _position_of)

    def structure(self, value: Any) -> Form:
        if isinstance(value, tuple):
            return super().structure(value)
        if id(value) in self._shared:
            return Shared(id(value), None, [])
        form = super().structure(value)
        self._shared.add(id(value))
        has_changing_key = isinstance(value, dict) and HostScalar in map(type, value)
        return Shared(id(value), form, [value] if is_fixed(form) and not has_changing_key else [])


class _Chosen(ChoiceForm):
    """The form of one particular `Choice`, option for option."""

    def encode(self, value: Any) -> list[Tensor]:
        pairs = zip(self.options, value.options, strict=True)
        return [value.tag, *(tensor for form, option in pairs for tensor in form.encode(option))]


def _position_of(form: ChoiceForm, value: Any) -> int:
    own = Describer(context.journal, since=NOTHING_YOUNG).form(value)
    same = [position for position, option in enumerate(form.options) if option == own]
    holding = same or [position for position, option in enumerate(form.options) if _merge(option, own) == option]
    lost = [position for position, option in enumerate(form.options) if option == Static(LOST)]
    if not (holding or lost):
        cannot_stage("A value differs from one side of a tensor condition to the other in a way that cannot be staged.")
    return (holding or lost)[0]


NOTHING_YOUNG = 2**62


def join_all(forms: Iterable[Form]) -> Form:
    return functools.reduce(join, forms)


def join(a: Form, b: Form) -> Form:
    """The form that holds both. It equals `a` if that is wide enough already."""
    if not isinstance(a, ChoiceForm) and not isinstance(b, ChoiceForm):
        return _merge(a, b) or ChoiceForm([a, b], _position_of)
    options = list(a.options) if isinstance(a, ChoiceForm) else [a]
    for new in b.options if isinstance(b, ChoiceForm) else [b]:
        for position, option in enumerate(options):
            if merged := _merge(option, new):
                options[position] = merged
                break
        else:
            options.append(new)
    return ChoiceForm(options, _position_of)


def _number_kind(form: Form) -> type | None:
    return form.kind if isinstance(form, NumberForm) else kind_of(form.value) if isinstance(form, Static) else None


def _merge(a: Form, b: Form) -> Form | None:
    """One form for both that is not a choice between them, if there is any."""
    if isinstance(a, TensorForm) and isinstance(b, TensorForm):
        return TensorForm(a.dtype, shapes.widen(a.shape, b.shape), a.spreads) if a == b else None
    if isinstance(a, RunForm) and isinstance(b, RunForm):
        return a if a == b else None
    if not isinstance(a, Structure) and a == b:
        return a
    kinds = _number_kind(a), _number_kind(b)
    if all(kinds):
        return NumberForm(wider(*kinds))
    for tensor, other, kind in ((a, b, kinds[1]), (b, a, kinds[0])):
        if isinstance(tensor, TensorForm):
            converts = (
                fits(kind, tensor.dtype)
                if kind
                else isinstance(other, Static) and _dtype_of(other.value) is tensor.dtype
            )
            # Only what a loop starts with, or may have started with, takes the shape of the tensor.
            carried = isinstance(other, NumberForm) and bool(context.journal and context.journal.loop_limits)
            return TensorForm(tensor.dtype, tensor.shape, tensor.spreads or carried) if converts else None
    older = [each.value for each in (a, b) if isinstance(each, Static) and _is_mutable(each.value)]
    if len(older) == 2 and context.journal.keeps_identities:
        return None
    a, b = _opened(a, b), _opened(b, a)
    if isinstance(a, Structure) and isinstance(b, Structure) and a.layout.matches(b.layout):
        theirs = a.layout.reorder(b.layout, b.children)
        if len(older) == 2:
            context.journal.merged.update({id(each): each for each in older})
        children = [join(x, y) for x, y in zip(a.children, theirs, strict=True)]
        return Structure(a.layout, children, len(older) == 2 or a.is_merged)
    return None


def _dtype_of(value: Any) -> Any:
    if isinstance(value, np.ndarray):
        context.journal.read_array(value)
    if isinstance(value, np.ndarray | np.generic):
        return BY_NUMPY.get(value.dtype)
    return None if isinstance(value, StandIn) else own_dtype(value)


def _is_mutable(value: Any) -> bool:
    return not isinstance(value, tuple | CompositeTensor)


def _opened(form: Form, like: Form | None = None) -> Form:
    """An older structure, or an object of the class in `like`, by its contents, where its identity cannot be kept."""
    if not isinstance(form, Static):
        return form
    if not is_structure(form.value) and not (isinstance(like, Structure) and like.layout.kind is type(form.value)):
        return form
    layout, items = take_apart(form.value)
    describer = Describer(context.journal, since=NOTHING_YOUNG)
    return Structure(layout, [describer.form(item) for item in items])


def loosened(form: Form, open_structures: bool) -> Form:
    """The form that a loop's state most likely needs: numbers vary."""
    if kind := _number_kind(form):
        return NumberForm(kind)
    if open_structures and isinstance(form, Static) and not isinstance(form.value, TensorArray):
        form = _opened(form)
    if isinstance(form, Structure) and open_structures:
        return Structure(form.layout, [loosened(child, True) for child in form.children])
    return form
