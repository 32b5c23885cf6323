"""The journal: the log of what one trace reads and writes in Python objects."""

from __future__ import annotations

import contextlib
import dataclasses
import itertools
import sys
import types
from collections.abc import Callable, Collection, Hashable, Iterable, Iterator, Sequence, Sized
from typing import TYPE_CHECKING, Any, NamedTuple, cast

from tenfold._src.core.backend import HostArray
from tenfold._src.core.context import context
from tenfold._src.core.dtypes import DType
from tenfold._src.core.tensor import Tensor
from tenfold._src.ir.graph import Graph
from tenfold._src.ir.symbolic import SymbolicTensor, program_attributes
from tenfold._src.staging.conversion.hook_table import hook_table
from tenfold._src.staging.conversion.origins import Origin, is_called_by_installed_code, origin_of
from tenfold._src.staging.failure import cannot_stage
from tenfold._src.staging.journal.copy_table import CopyTable
from tenfold._src.staging.journal.creations import SOLE_REFERENCE, Creations
from tenfold._src.staging.journal.dictionaries import Dictionaries
from tenfold._src.staging.journal.exposure import Exposure
from tenfold._src.staging.journal.first_call import FirstCall
from tenfold._src.staging.journal.init_scope import InitScope
from tenfold._src.staging.journal.known import Known
from tenfold._src.staging.journal.modes import Mode, Modes
from tenfold._src.staging.journal.package_caches import PackageCaches
from tenfold._src.staging.journal.package_state import PackageState
from tenfold._src.staging.journal.places import (
    ATOMS,
    CONTAINERS,
    UNBOUND,
    Attribute,
    Container,
    Contents,
    Item,
    ListEnd,
    Local,
    Order,
    Place,
    call_builtin,
    entries_of,
    values_in,
)
from tenfold._src.staging.journal.reading import Reader
from tenfold._src.staging.questions import Questions
from tenfold._src.state.creators import active_creators

if TYPE_CHECKING:
    from tenfold._src.staging.flow.loop_memory import EnclosingLoop
    from tenfold._src.staging.hooks.gradient_tests import GradientTests


class _Entry(NamedTuple):
    place: Place
    before: Any
    was_written: bool
    # For an entry of a dictionary that is deleted: the keys that came after it.
    later_keys: Sequence[Hashable] = ()


class Change(NamedTuple):
    place: Place
    # For the `ListEnd` of a list, the items that were appended.
    value: Any


@dataclasses.dataclass
class Scope:
    """The tracing of one side of a branch, or of a loop's body. Its writes are undone when it ends."""

    first_entry: int
    first_created: int
    # The containers, by identity, whose contents were looked at.
    inspected: set[int] = dataclasses.field(default_factory=set)
    # The lists, by identity, that were the left operand of `+`.
    concatenated: set[int] = dataclasses.field(default_factory=set)


class Journal(Creations):
    """An object is outside the trace unless the trace is known to have created it.

    The `reader` guards reads from outside. Writes happen at once, and are logged so that they can be undone: always
    for an outside object, and for the trace's own if it was created before the current scope began.
    """

    def __init__(self, reader: Reader | None, questions: Questions | None = None) -> None:
        """With no `reader`, nothing is outside, and the journal serves only branches and loops."""
        super().__init__()
        self.reader = reader
        self.questions = questions or Questions()
        self.modes = Modes([Mode.IDENTITIES] if reader is None else reader.history.modes)
        self.exposure = Exposure(self.questions.graph)
        self.first_call = FirstCall()
        self.packages = PackageState(reader)
        self.caches = PackageCaches()
        self.copies = CopyTable()
        self.dictionaries = Dictionaries()
        self.init_scope = InitScope()
        # `None` until some code has asked whether a gradient is `None`.
        self.gradient_tests: GradientTests | None = None
        # Those that are being traced, from the outermost.
        self.scopes: list[Scope] = []
        self.loops: list[EnclosingLoop] = []
        self.failure: Exception | None = None
        # Output that waits until the trace has succeeded.
        self.deferred_output: list[Callable[[], object]] = []
        # Whether a condition that is a constant tensor picks its branch while tracing.
        self.folds_conditions = True
        # How often a value that only a run has was described in text.
        self.previews_shown = 0
        # Whether the user's code has read an unknown size, and the graph in which `size is None` was last false.
        self.has_staged_sizes = False
        self.denied_none_in: Graph | None = None
        # Whether the graph is to be saved, so that printing and error messages must not call back into Python.
        self.is_for_saving = False
        # Gives the result of a staged function's call from a trace that is being saved, or `NotImplemented`.
        self.reuse: Callable[..., object] | None = None
        self.known = Known()
        self._creators = active_creators()
        self._is_under_tape = context.open_tapes > 0
        self._temporary: list[Change] = []
        self._log: list[_Entry] = []
        self._written: set[Hashable] = set()
        self._with_written_items: set[int] = set()
        # By identity. Each keeps its object alive, so that its `id` is not reused.
        self._unguarded: dict[int, tuple[object, Sequence[Hashable]]] = {}
        self._ignored: dict[int, object] = {}
        self._lengths: dict[int, int] = {}

    def close(self) -> None:
        """Drop every reference, so that a symbolic tensor that is still alive must have leaked."""
        while self._temporary:
            place, before = self._temporary.pop()
            place.set(before)
        for table in (self._log, self._written, self._created, self._unguarded, self._ignored, self.known):
            table.clear()
        for part in (self.deferred_output, self.exposure, self.packages, self.caches, self.copies):
            part.clear()
        self.dictionaries, self.denied_none_in, self.gradient_tests = Dictionaries(), None, None
        if self.reader is not None:
            self.reader.close()

    def set_temporarily(self, place: Place, value: object) -> None:
        """Put `value` in `place` for the length of the trace, without logging a write. `close` restores it."""
        self._temporary.append(Change(place, place.get()))
        place.set(value)

    def ignore(self, value: object) -> None:
        """`value` is an installed package's global state. Changes are not replayed, and `packages` guards reads."""
        if type(value) not in ATOMS and self.reader is not None and self.reader.known_path(value) is None:
            self._ignored[id(value)] = value

    def ignore_items(self, container: Container) -> None:
        """The containers in one that is ignored are the package's too."""
        for item in values_in(container) if id(container) in self._ignored else ():
            if type(item) in CONTAINERS and id(item) not in self._created:
                self.ignore(item)
                if self.is_ignored(item):
                    self.packages.read_contents(cast(Container, item))

    def is_ignored(self, value: object) -> bool:
        return id(value) in self._ignored

    def inherit_tracking(self, owner: object, value: object) -> object:
        """Treat `value`, an attribute that unconverted code manages, as ignored or created if its `owner` is."""
        if isinstance(value, CONTAINERS):
            if id(owner) in self._ignored:
                self.ignore(value)
            elif id(owner) in self._created and sys.getrefcount(value) <= SOLE_REFERENCE:
                self.mark_created(value)
        return value

    def skip_guards(self, value: object) -> None:
        """Record that the initial contents of `value` need no guards, since the signature covers them."""
        self._unguarded[id(value)] = value, list(value) if isinstance(value, dict) else ()

    def read_order(self, entries: dict[object, object]) -> None:
        """Guard on the order of an argument's keys. The signature covers only which keys it has."""
        keys = self._unguarded.get(id(entries), (None, ()))[1]
        if self.reader is not None and len(keys) > 1:
            self.reader.require(entries, "list({0}) == {1}", keys, "the order of")

    def is_outside(self, value: object) -> bool:
        key = id(value)
        if self.reader is None or key in self._created or key in self._ignored:
            return False
        if self.reader.known_path(value) is not None:
            return True
        if isinstance(value, SymbolicTensor):
            return False
        if _is_plain_with_symbolic_items(value):
            # Unconverted code has made it during this trace.
            self._created[key] = 0, value
            return False
        # A tuple cannot change, so only the place from which it was read can hold another.
        return not isinstance(value, tuple)

    def is_local(self, container: object) -> bool:
        """Whether the innermost scope has made it, and nothing need be told when it is read."""
        entry = self._created.get(id(container))
        if entry is None or self.copies.on_read or self.dictionaries.orders:
            return False
        return not self.scopes or entry[0] >= self.scopes[-1].first_created

    def read_own(self, container: object) -> bool:
        """Whether the trace has made `container`, so that it can be read as it is. If so, it counts as read."""
        if self.is_local(container):
            return True
        if id(container) not in self._created or self.copies.on_read or self.dictionaries.orders:
            return False
        self.note_inspected(container)
        return True

    def is_guarded(self, owner: object) -> bool:
        return (
            self.is_outside(owner)
            and id(owner) not in self._unguarded
            and (Contents, id(owner), None) not in self._written
        )

    def read(self, place: Place, specialise: bool = False) -> Any:
        if type(place) is Item and self._has_cache_key(place):
            return self.caches.load(place)
        value = place.get()
        self.copies.before_read(place.owner)
        if isinstance(place, Local) or not self.is_guarded(place.owner) or place.key in self._written:
            if id(place.owner) in self._ignored:
                if id(value) not in self._created:
                    self.packages.read(place, value)
                if isinstance(value, CONTAINERS):
                    self.ignore(value)
            return value
        assert self.reader is not None
        return self.reader.read(place, value, specialise)

    def read_attributes(self, tensor: Tensor) -> dict[str, object]:
        """The attributes that the program has set on a tensor."""
        attributes = program_attributes(tensor)
        if self.reader is None or self.reader.known_path(tensor) is None:
            return attributes
        if outside := self.reader.aliases.behind(tensor):
            names = set(vars(outside.original))
            template = "{0}.__dict__.keys() == {1}" if names else "not {0}.__dict__"
            self.reader.require(tensor, template, names, "the attributes of")
        return {name: self.read(Attribute(tensor, name)) for name in attributes}

    def note_identity(self, value: object) -> None:
        """Record that the trace depends on which object `value` is, as a tape does that watches it."""
        if self.reader is not None:
            self.reader.aliases.note_identity(value)

    def pin(self, value: object) -> None:
        """Guard on the identity of an outside object, before code that the journal cannot follow gets it."""
        if self.reader is not None:
            self.reader.aliases.pin(value)

    def guard_aliases(self) -> None:
        """Guard on the outside values being as distinct as the trace took them to be."""
        assert self.reader is not None
        # By identity: each outside owner, and whether the trace did more than empty it.
        owners: dict[int, tuple[object, bool]] = {}
        for place, before, *_ in self._log:
            if not isinstance(place, Local) and self.is_outside(place.owner):
                earlier = owners.get(id(place.owner))
                does_more = not isinstance(place, Contents) or place.get() or (earlier and (earlier[1] or before))
                owners[id(place.owner)] = place.owner, bool(does_more)
        changed, emptied = ([owner for owner, more in owners.values() if more is wanted] for wanted in (True, False))
        read = {key[1] for key in self.reader.consulted}  # type: ignore[index]
        if not self.reader.aliases.require_distinct(changed, emptied, read):
            self.modes.request(Mode.ALIASES)

    def original_length(self, sequence: Sized) -> int:
        return self._lengths.get(id(sequence), len(sequence)) if self.is_guarded(sequence) else len(sequence)

    def original_attribute_count(self, instance: object) -> int:
        """How many attributes an instance had before the trace added any."""
        first = {entry.place.key: entry for entry in reversed(self._log) if entry.place.owner is instance}
        return len(vars(instance)) - sum(e.before is UNBOUND and e.place.get() is not UNBOUND for e in first.values())

    def note_inspected(self, container: object) -> None:
        self.copies.before_read(container)
        for scope in self.scopes:
            scope.inspected.add(id(container))

    def read_layout(self, container: Container) -> None:
        """Guard on the length of a sequence, the keys of a dictionary, or the members of a set."""
        self.note_inspected(container)
        if id(container) in self._ignored:
            self.packages.read_contents(container)
            self.ignore_items(container)
        if self.reader is None or not self.is_guarded(container):
            return
        if isinstance(container, set):
            self.reader.require(container, "{0} == {1}", frozenset(container), "the members of")
        elif not isinstance(container, dict):
            self.reader.require(container, "len({0}) == {1}", self.original_length(container), "the length of")
        elif own := frozenset(key[2] for key in self._written if key[:2] == (Item, id(container))):  # type: ignore[index]
            others = [key for key in container if key not in own]
            template = f"[k for k in {{0}} if k not in {self.reader.guards.constant(own)}] == {{1}}"
            self.reader.require(container, template, others, "the keys of")
        else:
            self.reader.require(container, "list({0}) == {1}", list(container), "the keys of")

    def read_contents(self, container: Container, specialise: bool = False) -> Any:
        """Read and guard the whole contents of `container`, as a plain dictionary or list."""
        contents = Contents(container).get()
        guarded = self.is_guarded(container)
        if guarded and self._guard_whole(container, contents):
            self.note_inspected(container)
            return contents
        self.read_layout(container)
        if not guarded or isinstance(container, set):
            return contents
        if isinstance(container, dict):
            return {key: self.read(Item(container, key), specialise) for key in contents}
        length = self.original_length(container)
        return [*(self.read(Item(container, position), specialise) for position in range(length)), *contents[length:]]

    def _guard_whole(self, container: Container, contents: Collection[object]) -> bool:
        """One guard for a long list of plain values, in place of one for each."""
        untouched = not any(entry.place.owner is container for entry in self._log) if len(contents) > 32 else False
        if not untouched or not isinstance(container, list | tuple) or not ATOMS.issuperset(map(type, contents)):
            return False
        assert self.reader is not None
        expected = contents, list(map(type, contents))
        self.reader.require(container, "(list({0}), list(map(type, {0}))) == {1}", expected, "the contents of")
        return True

    def read_creators(self) -> None:
        """Guard on the active variable creators, on which a trace that creates a variable depends."""
        if self.reader is not None:
            guards = self.reader.guards
            condition = f"{guards.constant(active_creators)}() == {guards.constant(self._creators)}"
            guards.require(condition, "the variable creators changed")

    def has_open_tape(self) -> bool:
        """Whether a tape is open, in the trace or around its call. If none is, that is guarded."""
        is_open = self._is_under_tape or context.open_tapes > 0
        if not is_open:
            self._require_no_tape()
        return is_open

    def _require_no_tape(self) -> None:
        if self.reader is not None:
            guards = self.reader.guards
            guards.require(f"not {guards.constant(context)}.open_tapes", "it is now called under a tape")

    def may_put_off_gradients(self) -> bool:
        """Whether only this trace can differentiate its graph, and can be made again if it needs more for that."""
        if self._is_under_tape or Mode.HIGHER_GRADIENTS in self.modes or not self.questions.can_ask():
            return False
        self._require_no_tape()
        return True

    def request_higher_gradients(self) -> None:
        self.modes.request(Mode.HIGHER_GRADIENTS)

    def invoke(self, function: Callable[..., object], /, *args: object, **kwargs: object) -> object:
        """Call `function` converted, for the layers below `staging`."""
        return hook_table.invoke(function, *args, **kwargs)

    def is_users(self, function: object) -> bool:
        return type(function) is types.FunctionType and origin_of(function.__code__.co_filename) is Origin.USER

    def read_array(self, array: HostArray) -> None:
        if self.reader is not None and self.is_guarded(array):
            self.reader.arrays.guard_contents(array)

    def array_as_input(self, array: HostArray, dtype: DType | None) -> Tensor | None:
        """The tensor for an array from outside, unless that is to be a constant."""
        is_outside = self.reader is not None and self.reader.is_open and self.is_guarded(array)
        return self.reader.arrays.as_input(array, dtype) if self.reader and is_outside else None

    def call_own(self, function: Callable[[Any], object], prepare: Callable[[], Any]) -> object:
        """See `OutsideArrays.call_own`."""
        return function(prepare()) if self.reader is None else self.reader.arrays.call_own(function, prepare)

    def must_log(self, owner: object) -> bool:
        """Whether a change to `owner` has to be logged. Call this before every change."""
        if id(owner) in self.copies.merged:
            if Mode.IDENTITIES in self.modes:
                cannot_stage("This changes an object that a tensor loop or branch has also put in a list.")
            self.modes.request(Mode.IDENTITIES)
        self.copies.before_change(owner)
        # A write under `init_scope` is neither undone nor replayed.
        if context.graph is not None and self.predates_scope(owner):
            return True
        for watch in self._watches:
            watch.has_unlogged_change |= not self.is_ignored(owner) and not self.created_since(
                owner, watch.first_created
            )
        return False

    def predates_scope(self, owner: object) -> bool:
        if id(owner) in self._ignored:
            return False
        if isinstance(owner, SymbolicTensor):
            return owner.graph is not context.graph or self.is_outside(owner)
        return self.is_outside(owner) or bool(
            self.scopes and not self.created_since(owner, self.scopes[-1].first_created)
        )

    def log_write(self, place: Place) -> None:
        """Log what `place` holds, before it is changed."""
        if self.reader is not None and not isinstance(place, Local) and self.is_outside(place.owner):
            self.reader.path_of(place.owner)  # so that it still counts as outside once it holds tensors
            self.exposure.note_write(place)
        if type(place) is Item:
            self._with_written_items.add(id(place.owner))
        self._log.append(_Entry(place, place.get(), place.key in self._written))
        self._written.add(place.key)

    def write(self, place: Place, value: object) -> None:
        self.pin(place.name)
        if isinstance(place, Local):
            pass  # every scope that assigns one has logged it from its start
        elif self._is_private_cache(place):
            return self.caches.store(place, value)
        elif self.must_log(place.owner):
            if isinstance(place, Item) and (Contents, id(place.owner), None) in self._written:
                self.log_write(Contents(place.owner))
            else:
                self.log_write(place)
                if value is UNBOUND and place.name in (keys := _keys_around(place)):
                    self._log[-1] = self._log[-1]._replace(later_keys=keys[keys.index(place.name) + 1 :])
        elif context.graph is None:
            self.init_scope.note_write(place)
            self._with_written_items.add(id(place.owner))
            self._written.add(place.key)
        if id(place.owner) in self._ignored:
            self.packages.note_write(place)
        place.set(value)
        if type(place) is Contents and (order := Order(value).get()) is not Order(place.owner).get():
            self.write(Order(place.owner), order)

    def _is_private_cache(self, place: Place) -> bool:
        """Whether an installed package is keeping something under a key that later calls will not make."""
        if type(place) is not Item or context.graph is None:
            return False
        if self._has_cache_key(place):
            return True
        if self.reader is None or self.created_since(place.owner, 0):
            return False
        tensors = list(self.reader.aliases.tensors_in(place.name))
        if not tensors or id(place.owner) in self._ignored:
            return bool(tensors)
        return not all(map(self.reader.aliases.behind, tensors)) and is_called_by_installed_code()

    def _has_cache_key(self, place: Place) -> bool:
        return self.caches.is_key(place.name) and context.graph is not None and is_called_by_installed_code()

    def has_written(self, place: Place) -> bool:
        return place.key in self._written

    def only_restores(self, place: Place, value: object) -> bool:
        """Whether a store leaves `place` as every call finds it, as that of a flag which is set and cleared does."""
        return self.reader is not None and self.reader.is_guarded_as(place, value) and not self.was_deleted(place)

    def has_written_items(self, container: Container) -> bool:
        return id(container) in self._with_written_items

    def was_deleted(self, place: Place) -> bool:
        """Whether the trace deleted this key from before others, so that inserting it again changes their order."""
        if place.key not in self._written:
            return False
        own = [entry for entry in self._log if entry.place.owner is place.owner]
        since = list(itertools.dropwhile(lambda entry: entry.place.key != place.key, own))
        return any(entry.later_keys if entry.place.key == place.key else entry.before is UNBOUND for entry in since)

    def read_presence(self, place: Place) -> None:
        """Guard on whether an entry or attribute is there, and not on its value."""
        if self.reader is not None and self.is_guarded(place.owner) and place.key not in self._written:
            template = f"({place.code('{0}', self.reader.guards.constant(place.name))} is UNBOUND) == {{1}}"
            self.reader.require(place.owner, template, place.get() is UNBOUND, "the keys of")

    def load(self, owner: object, name: str) -> Any:
        return self.read(Attribute(owner, name))

    def store(self, owner: object, name: str, value: object) -> None:
        self.write(Attribute(owner, name), value)

    def load_item(self, owner: dict[Any, Any], key: Hashable) -> object:
        value = self.read(Item(owner, key))
        return None if value is UNBOUND else value

    def store_item(self, owner: dict[Any, Any], key: Hashable, value: object) -> None:
        self.write(Item(owner, key), value)

    def extend(self, sequence: list[object], items: Iterable[object]) -> None:
        if self.must_log(sequence):
            if (Contents, id(sequence), None) in self._written and not self.scopes:
                self.log_write(Contents(sequence))
            else:
                self._lengths.setdefault(id(sequence), len(sequence))
                self.log_write(ListEnd(sequence))
        else:
            self.init_scope.note_write(Contents(sequence))
        list.extend(sequence, items)

    def before_changing(self, container: Container) -> None:
        """Prepare for an arbitrary change to `container`, whose whole contents are then replayed."""
        self.note_inspected(container)
        if self.must_log(container):
            self.write(Contents(container), self.dictionaries.with_order_of(container, self.read_contents(container)))
        else:
            self.init_scope.note_write(Contents(container))

    @property
    def position(self) -> int:
        """The number of the next entry of the log."""
        return len(self._log)

    def changes(self, first_entry: int = 0) -> dict[Hashable, Change]:
        """What was written since an entry of the log, with the latest values."""
        first: dict[Hashable, _Entry] = {}
        for entry in self._log[first_entry:]:
            first.setdefault(entry.place.key, entry)
        found = {}
        # An order is stored once its keys are there.
        for key, (place, before, *_) in sorted(first.items(), key=lambda pair: type(pair[1].place) is Order):
            if isinstance(place, Item | ListEnd | Order) and (Contents, id(place.owner), None) in first:
                continue
            found[key] = Change(place, list(place.owner)[before:] if isinstance(place, ListEnd) else place.get())
            if type(place) is Contents:
                self.dictionaries.with_order_of(place.owner, found[key].value)
        return found

    def has_stored_since(self, first_entry: int) -> bool:
        """Whether any place holds something other than it did at an entry of the log."""
        first = {entry.place.key: entry for entry in reversed(self._log[first_entry:])}
        return any(entry.place.get() is not entry.before for entry in first.values())

    def value_before(self, place: Place, first_entry: int) -> object:
        """What `place` held at an entry of the log."""
        return next((entry.before for entry in self._log[first_entry:] if entry.place.key == place.key), place.get())

    def undo(self, first_entry: int = 0) -> None:
        while len(self._log) > first_entry:
            self.restore(*self._log.pop())

    def forget(self, first_entry: int, keys: Collection[Hashable] | None) -> None:
        """Let the writes since an entry of the log stand, or only those to the places with these keys."""
        entries, self._log[first_entry:] = self._log[first_entry:], []
        for entry in entries:
            if keys is not None and entry.place.key not in keys:
                self._log.append(entry)
            elif not entry.was_written:
                self._written.discard(entry.place.key)

    @contextlib.contextmanager
    def keeping_stores(self) -> Iterator[None]:
        """A scope whose stores no enclosing branch or loop undoes or carries."""
        first_entry = self.position
        try:
            yield
        finally:
            self.forget(first_entry, None)

    def restore(self, place: Place, before: object, was_written: bool, later_keys: Sequence[Hashable] = ()) -> None:
        place.set(before)
        for key in later_keys:
            Item(entries_of(place.owner), key).move_to_end()
        if not was_written:
            self._written.discard(place.key)

    @contextlib.contextmanager
    def scope(self) -> Iterator[Scope]:
        scope = Scope(len(self._log), len(self._created))
        cached = len(self.caches)
        self.scopes.append(scope)
        try:
            with self.packages.undone_if_cut_short():
                yield scope
        finally:
            self.scopes.pop()
            self.caches.drop_after(cached)
            self.undo(scope.first_entry)

    def sets_a_flag(self) -> bool:
        """Whether the trace fills an outside place that it found empty or false, as code that runs only once does."""
        first = {entry.place.key: entry for entry in reversed(self._log)}
        consulted = () if self.reader is None else self.reader.consulted

        def is_filled(place: Place, before: object) -> bool:
            if isinstance(place, ListEnd | Contents):
                return not before and bool(place.get()) and Contents(place.owner).key in consulted
            was_empty = before is None or before is False or before is UNBOUND
            return was_empty and place.get() is not before and place.key in consulted

        return any(is_filled(entry.place, entry.before) for entry in first.values())

    def has_outside_writes(self) -> bool:
        return any(self.is_outside(entry.place.owner) for entry in self._log if not isinstance(entry.place, Local))

    def current(self, place: Place) -> Any:
        """The value of `place` after a side of a branch that does not write to it."""
        if isinstance(place, ListEnd):
            return []
        if not isinstance(place, Contents):
            return place.get() if type(place) is Order else self.read(place)
        self.mark_created(contents := self.read_contents(place.owner))
        return self.dictionaries.with_order_of(place.owner, contents)


def _keys_around(place: Place) -> list[Hashable]:
    """The keys of the dictionary in which `place` is an entry or an attribute."""
    entries = entries_of(place.owner) if isinstance(place, Item | Attribute) else None
    return list(call_builtin(entries, "keys")) if isinstance(entries, dict) else []


def _is_plain_with_symbolic_items(value: object) -> bool:
    return (type(value) is list or type(value) is dict) and SymbolicTensor in map(type, values_in(value))


@contextlib.contextmanager
def journalling(journal: Journal | None) -> Iterator[None]:
    before, context.journal = context.journal, journal
    try:
        yield
    finally:
        context.journal = before


@contextlib.contextmanager
def any_journal() -> Iterator[Journal]:
    """The current journal, or a temporary one if the graph is being traced without any."""
    with journalling(context.journal or Journal(None)):
        yield context.journal
