"""Noticing when it matters that the containers and objects which leave a branch or loop are copies.

A copy is as good as the object itself unless there is another way to reach that, and one of the two is then changed.
"""

from __future__ import annotations

import collections
import contextlib
from collections.abc import Callable, Hashable, Iterator, Sequence

from tenfold._src.core.tensor import Tensor
from tenfold._src.ir.graph import current_graph
from tenfold._src.staging.journal.journal import Journal
from tenfold._src.staging.journal.modes import Mode
from tenfold._src.staging.journal.places import Contents, Place
from tenfold._src.staging.values.joining import TreeDefBuilder
from tenfold._src.staging.values.proxies import Choice
from tenfold._src.staging.values.structures import is_immutable
from tenfold._src.staging.values.treedefs import ChoiceDef, StaticDef, StructureDef, TreeDef


class Overlaps:
    """Finds the values that hold one new object between them, and so would each get a copy of it."""

    def __init__(self, builders: Sequence[TreeDefBuilder]) -> None:
        self._builders = builders
        self._holders: dict[int, list[Hashable]] = collections.defaultdict(list)

    def note(self, key: Hashable) -> None:
        """Call this after the builders have described the value that is known by `key`."""
        for builder in self._builders:
            while builder.flattened:
                # Those that are also in a list are marked as merged, which refuses any change.
                if (identity := builder.flattened.pop()) not in builder.journal.copies.listed:
                    self._holders[identity].append(key)

    def found(self) -> set[Hashable]:
        return {key for keys in self._holders.values() if len(keys) > 1 for key in keys}


def original_among(journal: Journal, treedef: TreeDef, values: Sequence[object], first_created: int) -> object | None:
    """The mutable object from before a branch, if there is one, that `treedef` replaces with a copy."""
    for value in values if isinstance(treedef, StructureDef) and not treedef.is_merged else ():
        if journal.created_since(value, first_created):
            value = journal.copies.sources.get(id(value), (value,))[0]
        if not is_immutable(value) and not journal.created_since(value, first_created):
            return value
    return None


def outside_originals(journal: Journal, carry: Sequence[tuple[Place, TreeDef]]) -> dict[Hashable, object]:
    """By their places' keys, the outside objects that a loop carries as copies, and may leave where they are."""
    places = [place for place, treedef in carry if isinstance(treedef, StructureDef) and type(place) is not Contents]
    found = {place.key: outside_source(journal, journal.current(place)) for place in places}
    return {key: source for key, source in found.items() if source is not None}


def outside_source(journal: Journal, value: object) -> object | None:
    """The mutable object from outside the call that `value` is, or may be a copy of."""
    source = journal.copies.sources.get(id(value), (value,))[0]
    is_outside = journal.reader is not None and journal.reader.known_path(source) is not None
    return source if is_outside and not is_immutable(source) else None


def keep_outside_objects(journal: Journal, treedef: TreeDef, values: Sequence[object]) -> None:
    """A choice has no flag for a copy. So if one of its options copies an outside object, ask to trace again."""
    if isinstance(treedef, ChoiceDef) and not journal.is_for_saving:
        kept = {id(option.value) for option in treedef.options if isinstance(option, StaticDef)}
        options = [each for value in values for each in (value.options if isinstance(value, Choice) else [value])]
        mutable = [each for each in options if not isinstance(each, Tensor) and id(each) not in kept]
        if any(outside_source(journal, each) is not None for each in mutable):
            journal.modes.request(Mode.OUTSIDE_APART)


def is_source(journal: Journal, value: object, source: object) -> bool | Tensor:
    """Whether `value` would be `source` in eager code."""
    found, flag = journal.copies.sources.get(id(value), (None, False))
    return flag if found is source else value is source


@contextlib.contextmanager
def on_change(journal: Journal, react: Callable[[], object]) -> Iterator[None]:
    """Have `react` called before any object that is made in this scope is changed."""
    with journal.collecting_created() as made:
        yield
    journal.copies.on_change(made, react)


def copy_out_of_branch(
    journal: Journal, make: Callable[[], object], overlaps: bool, original: object | None, is_in_place: bool
) -> object:
    """`make()`, which is one result of a branch. It `is_in_place` if it goes where `original` was."""
    graph = current_graph()

    def need_no_copies() -> None:
        # The other sides of an enclosing branch do not see this copy.
        if (now := current_graph()) is not None and graph is not None and now.is_within(graph):
            journal.modes.request(Mode.NO_COPIES)

    def before_change() -> None:
        journal.copies.sources.pop(id(copy), None)
        if overlaps or (not is_in_place and journal.is_outside(original)):
            need_no_copies()
        else:
            journal.copies.on_read[id(original)] = need_no_copies

    with on_change(journal, before_change):
        copy = make()
    if original is not None:
        journal.copies.on_change([id(original)], need_no_copies)
    return copy
