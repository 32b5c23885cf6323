"""Guarding each value that a trace reads from outside, and choosing whether it is a constant or a graph input."""

from __future__ import annotations

import dataclasses
import itertools
import threading
import weakref
from collections.abc import Callable, Hashable
from typing import Any

import numpy as np

from tenfold._src.core.context import context
from tenfold._src.core.dtypes import DType
from tenfold._src.core.shapes import Shape, TensorShape, is_static
from tenfold._src.core.tensor import EagerTensor, Operand, Tensor
from tenfold._src.ir.graph import Graph
from tenfold._src.ir.inference import is_small
from tenfold._src.ir.symbolic import SymbolicTensor, program_attributes
from tenfold._src.staging.journal.aliases import MADE_IN_CALLS, Aliases
from tenfold._src.staging.journal.arrays import OutsideArrays
from tenfold._src.staging.journal.guards import Guards, Path
from tenfold._src.staging.journal.host_scalar import HostScalar
from tenfold._src.staging.journal.modes import Mode
from tenfold._src.staging.journal.places import ATOMS, CONTAINERS, UNBOUND, Attribute, Contents, Item, Place
from tenfold._src.staging.questions import Answer, Site

NUMBERS = (int, float, np.float32, np.float64, np.int32, np.int64)
_BY_VALUE = (int, float, complex, str, bytes, range, frozenset, TensorShape, np.generic)
# A number is a constant until it has had this many values. A tensor's shape is static likewise.
VALUES_BEFORE_DYNAMIC = 3


@dataclasses.dataclass
class History:
    """What the traces for one signature have seen in each place, by its label."""

    seen: dict[str, set[Hashable]] = dataclasses.field(default_factory=dict)
    # The places that must stay constants, since tracing turned out to need their values.
    specialised: set[str] = dataclasses.field(default_factory=set)
    specialises_everything: bool = False
    modes: set[Mode] = dataclasses.field(default_factory=set)
    # The labels of the arguments that are numbers and vary, by their position among a call's objects.
    arguments: dict[int, str] = dataclasses.field(default_factory=dict)
    # The latest answer to each question that the runs have had.
    answers: dict[Site, Answer] = dataclasses.field(default_factory=dict)

    def keeps_changing(self, label: str, value: Hashable, limit: int = VALUES_BEFORE_DYNAMIC) -> bool:
        seen = self.seen.setdefault(label, set())
        if len(seen) < limit:
            seen.add(value)
        return len(seen) >= limit and label not in self.specialised


class Reader:
    """Objects are guarded by identity, numbers by value, and tensors by dtype and shape, since they become inputs.

    A container or an array is guarded only by its type until the trace looks inside it.
    """

    def __init__(self, graph: Graph, history: History) -> None:
        self.guards = Guards()
        self.is_open = True
        # The placeholder of each tensor or number that became an input, with its label and present value.
        self.inputs: list[tuple[Tensor, str, object]] = []
        # The labels of the numbers that vary, and whether any has become a tensor.
        self.host_labels: set[str] = set()
        self.has_host_inputs = False
        # The key of each place that was read. For a container's length or keys, it is that of its `Contents`.
        self.consulted: set[Hashable] = set()
        self._graph: Graph | None = graph
        self.history = history
        self._paths: dict[int, tuple[Path, object]] = {}
        self._unnamed: dict[str, int] = {}
        self._read: dict[Hashable, tuple[Path, object, object]] = {}
        # What the trace sees in place of an outside value, by that value's identity.
        self._stand_ins: dict[int, object] = {}
        # The identities of the containers and scopes that belong to the tracing thread.
        self.threads_own: set[int] = set()
        self.aliases = Aliases(self.guards, self._paths)
        self.arrays = OutsideArrays(self, graph)

    def is_threads_own(self, place: Place) -> bool:
        """Whether this is a private attribute of a `threading.local`, or in something that a thread keeps to itself."""
        return _is_private_to_thread(place) or id(place.owner) in self.threads_own

    def close(self) -> None:
        self.is_open, self._graph = False, None
        for table in (self.inputs, self._paths, self._read, self._stand_ins):
            table.clear()
        self.aliases.close()
        self.arrays.close()

    def values_read(self) -> dict[str, object]:
        """What each place held when it was first read, by its variable in the guard function."""
        return {path.code: value for path, value, _ in self._read.values() if value is not None}

    def name(self, value: object, path: Path) -> None:
        self._paths.setdefault(id(value), (path, value))

    def known_path(self, value: object) -> Path | None:
        return self._paths.get(id(value), (None,))[0]

    def path_of(self, value: object) -> Path:
        """An object that unconverted code handed over has no path, so the guard function keeps a reference to it."""
        if id(value) not in self._paths:
            label = getattr(value, "__name__", None) if isinstance(value, type) else None
            if not label:
                # The history tells places apart by their labels.
                kind = type(value).__name__
                number = self._unnamed[kind] = self._unnamed.get(kind, 0) + 1
                label = f"<{kind}>" if number == 1 else f"<{kind} {number}>"
            self.name(value, Path(self.guards.constant(value), label))
        return self._paths[id(value)][0]

    def argument(self, original: object, stand_in: Any, path: Path) -> object:
        """What the trace sees for an argument: `stand_in`, unless it has another for the same object already."""
        if Mode.ALIASES in self.history.modes:
            if id(original) in self._stand_ins:
                self._require_one(path, self.path_of(original))
                return self._stand_ins[id(original)]
            self.name(original, path)
            self._stand_ins[id(original)] = stand_in
        self._add_stand_in(original, stand_in, path)
        return stand_in

    def _add_stand_in(self, original: object, stand_in: object, path: Path) -> None:
        self.aliases.add(stand_in, path, original)
        if not isinstance(stand_in, Tensor):
            return
        self.name(stand_in, path)
        attributes = program_attributes(original) if isinstance(original, Tensor) else {}
        vars(stand_in).update(attributes)
        # The others are guarded when they are read. These must be inputs before unconverted code can see them.
        for name, value in attributes.items():
            if isinstance(value, EagerTensor):
                vars(stand_in)[name] = self.read(Attribute(stand_in, name), value)

    def holds_key(self, container: Any, key: object) -> bool:
        """Whether an outside container has the key that eager code would make where the trace uses stand-ins."""
        tensors = list(self.aliases.tensors_in(key))
        if not tensors or not all(map(self.aliases.behind, tensors)) or self.known_path(container) is None:
            return False
        outside_key, code = self.aliases.outside_key(key)
        path, found = self.path_of(container), outside_key in container
        self.guards.require(f"({code} in {path.code}) is {found}", f"the members of `{path.label}` changed")
        return found

    def _require_one(self, path: Path, earlier: Path) -> None:
        self.guards.require(f"{path.code} is {earlier.code}", f"`{path.label}` is no longer `{earlier.label}`")

    def read(self, place: Place, value: object, specialise: bool = False) -> object:
        """Guard on `value`, found in `place`, and return it or its placeholder. With `specialise`, always `value`."""
        name = None
        self.aliases.pin(place.name)
        if type(place) is Item and (tensors := list(self.aliases.tensors_in(place.name))):
            if not all(map(self.aliases.behind, tensors)):
                return value  # No earlier entry can have, in its key, a tensor that this call makes.
            outside_key, name = self.aliases.outside_key(place.name)
            place = Item(place.owner, outside_key)
            value = place.get()
        key = place.key
        self.consulted.add(key)
        if isinstance(value, SymbolicTensor):
            return value  # left by this trace's own unconverted code
        if key not in self._read:
            if isinstance(value, list | dict) and _is_private_to_thread(place):
                self.threads_own.add(id(value))
            owner, name = self.path_of(place.owner), name or self.guards.constant(place.name)
            code = self.guards.compute(place.code(owner.code, name), value is not UNBOUND)
            path = Path(code, place.label(owner.label))
            seen = self.guard_value(path, value, specialise or context.graph is None, isinstance(place.owner, Tensor))
            self._read[key] = path, value, seen
        path, original, seen = self._read[key]
        if value is not original and not (type(value) is type(original) is int and value == original):
            # Unconverted code has changed it. As a constant it will fail its guard, so that each call is retraced.
            self.history.specialised.add(path.label)
            return value
        if seen is value or not (specialise or context.graph is None):
            return seen
        if isinstance(seen, HostScalar):
            return seen.specialise()
        self.guards.require_same(path, value)
        return value

    @property
    def reads(self) -> int:
        return len(self._read)

    def was_among_first(self, reads: int, place: Place) -> bool:
        return place.key in self._read and place.key not in itertools.islice(reversed(self._read), self.reads - reads)

    def freeze(self, place: Place) -> None:
        """Have the guards so far see what `place` held when it was read. Its next read is guarded as a first one."""
        if place.key in self._read:
            path, original, _ = self._read.pop(place.key)
            self.guards.fix(path.code, original)

    def is_guarded_as(self, place: Place, value: object) -> bool:
        """Whether the guards pass only if `place` holds this plain value."""
        _, original, seen = self._read.get(place.key, (None, UNBOUND, UNBOUND))
        return type(value) in ATOMS and value is original and value is seen

    def accept_either_flag(self, place: Place) -> None:
        """Let a place that was read as `False` hold `True` as well."""
        if place.key in self._read:
            code = self._read[place.key][0].code
            self.guards.loosen(f"{code} is False", f"{code} is True or {code} is False")

    def guard_value(self, path: Path, value: object, specialise: bool, is_data: bool) -> object:
        guards = self.guards
        if value is None or value is UNBOUND or isinstance(value, bool):
            guards.require(f"{path.code} is {guards.constant(value)}", f"`{path.label}` changed")
        elif type(value) in NUMBERS and not specialise and self.history.keeps_changing(path.label, repr(value)):
            return self.host_scalar(path, value)
        elif isinstance(value, _BY_VALUE):
            guards.require_equal(path, value)
        elif (earlier := self.known_path(value)) and not isinstance(value, tuple):
            self._require_one(path, earlier)
            return value if specialise and isinstance(value, Tensor) else self._stand_ins.get(id(value), value)
        elif isinstance(value, EagerTensor) and not specialise and self._becomes_input(path.label, value, is_data):
            self.name(value, path)
            placeholder = self._stand_ins[id(value)] = self.add_input(path, value)
            self._add_stand_in(value, placeholder, path)
            return placeholder
        elif isinstance(value, EagerTensor) and value.dtype.is_numpy_compatible and _could_be_shape(value):
            # A program may make it anew, and equal, for each call.
            constant = guards.constant(value)
            guards.require(
                f"{path.code} is {constant} or same_constant({path.code}, {constant})", f"`{path.label}` changed"
            )
            self.name(value, path)
        elif isinstance(value, (*CONTAINERS, tuple, np.ndarray)):
            guards.require(f"type({path.code}) is {guards.constant(type(value))}", f"`{path.label}` changed")
            if isinstance(value, np.ndarray):
                described = guards.constant((value.shape, value.dtype))
                guards.require(f"({path.code}.shape, {path.code}.dtype) == {described}", f"`{path.label}` changed")
            elif earlier:
                # Equal tuples are often one object, which says nothing about the next call.
                guards.require(
                    f"{path.code} is {earlier.code} or {path.code} == {earlier.code}", f"`{path.label}` changed"
                )
            self.name(value, path)
        elif type(value) in MADE_IN_CALLS and not specialise:
            guards.require(f"type({path.code}) is {guards.constant(type(value))}", f"`{path.label}` changed")
            self.name(value, path)
            self.aliases.add_replaceable(value)
        else:
            guards.require_same(path, value)
            self.name(value, path)
        return value

    def _becomes_input(self, label: str, tensor: EagerTensor, is_data: bool) -> bool:
        if (
            not tensor.dtype.is_numpy_compatible
            or label in self.history.specialised
            or self.history.specialises_everything
        ):
            return False
        if is_data or vars(tensor) or not _could_be_shape(tensor):
            return True
        return self.history.keeps_changing(label, repr(tensor.array.tolist()), 2)

    def host_scalar(self, path: Path, value: object) -> HostScalar:
        self.guards.require(
            f"type({path.code}) is {self.guards.constant(type(value))}", f"`{path.label}` changed its type"
        )
        self.host_labels.add(path.label)
        return HostScalar(self, path, value)

    def add_input(self, path: Path, tensor: Tensor) -> Tensor:
        """A placeholder that is fed, on each call, with the tensor at `path`."""
        guards, shape = self.guards, tensor.dims
        sizes = [self.history.keeps_changing(f"{path.label}.shape[{i}]", size) for i, size in enumerate(shape)]
        shape = tuple(None if changing else size for changing, size in zip(sizes, shape, strict=True))
        found = f"{path.code}.buffer.shape"
        fits = (
            f"{found} == {shape}"
            if is_static(shape)
            else f"{guards.constant(TensorShape(shape))}.is_compatible_with({found})"
        )
        guards.require(
            f"type({path.code}) is EagerTensor and {path.code}.dtype is {guards.constant(tensor.dtype)} and {fits}",
            f"`{path.label}` is no longer a {tensor.dtype.name} tensor of shape {TensorShape(shape)}",
        )
        return self.feed(path, tensor.dtype, shape, weakref.ref(tensor), tensor)

    def feed(
        self, path: Path, dtype: DType, shape: Shape, first_value: Callable[[], Tensor | None], held: object = None
    ) -> Tensor:
        """The same, where guards see to its dtype and shape already. `held` is kept alive while tracing."""
        self.guards.inputs.append(path.code)
        assert self._graph is not None
        placeholder = self._graph.placeholder(dtype, shape)
        placeholder.first_value = first_value
        self.inputs.append((placeholder, path.label, held))
        return placeholder

    def require(self, value: object, template: str, expected: object, what: str) -> None:
        """Guard on `template`, in which `{0}` stands for `value` and `{1}` for `expected`."""
        path = self.path_of(value)
        self.consulted.add(Contents(value).key)
        key = (id(value), template)
        if key not in self._read:
            self._read[key] = path, None, None
            self.guards.require(
                template.format(path.code, self.guards.constant(expected)), f"{what} `{path.label}` changed"
            )


def _is_private_to_thread(place: Place) -> bool:
    return isinstance(place.owner, threading.local) and str(place.name).startswith("_")


def _could_be_shape(tensor: Tensor) -> bool:
    """Small integers often hold shapes, which are worth knowing for as long as they stay the same."""
    return not tensor.dtype.is_differentiable and is_small(Operand(tensor.dtype, tensor.dims))
