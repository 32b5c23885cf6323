"""Objects that hold state, and how to find the state that they hold."""

from __future__ import annotations

import contextlib
import functools
import threading
import weakref
from collections import OrderedDict, UserDict
from collections.abc import Callable, Iterator, Mapping
from typing import Any, TypeVar

from tenfold._src.core.containers import LIST_OR_TUPLE, MAPPING, NAMED_TUPLE, classifier
from tenfold._src.core.context import context

F = TypeVar("F", bound=Callable[..., Any])

_container_of = classifier(MAPPING, NAMED_TUPLE, LIST_OR_TUPLE)
# Attributes with this prefix are bookkeeping, and never children.
PRIVATE_PREFIX = "_self_"
# Empty unless a restore is waiting for objects to be attached. See `report_change`.
CHANGE_OBSERVERS: list[Callable[[Trackable | None], None]] = []
# Each gives a function that takes the waiting restores back to where they are now. See `report_tentative_change`.
REWINDERS: list[Callable[[], Callable[[], None]]] = []


def report_tentative_change() -> list[Callable[[], None]]:
    """`report_change`, for a trace whose variables may yet be dropped. The results, if called, make them wait again."""
    rewinds = [rewinder() for rewinder in REWINDERS]
    report_change()
    return rewinds


def report_change(owner: Trackable | None = None) -> None:
    """Tell a waiting restore that `owner`, or by default any object, may have new children.

    An assignment is reported at once. A new variable also reports just before its first use, by when it has been
    attached in whatever way. A trace reports at its end, since it may undo its stores.
    """
    for observer in CHANGE_OBSERVERS:
        observer(owner)


class AttributeMap(UserDict[str, Any]):
    """Values by attribute name. It is no `dict`, since Keras searches those for layers and would save them twice."""


class Trackable:
    """An object with named children that are saved with it. Subclasses need not call any constructor."""

    # If set, a checkpoint records the object's tensors as one attribute of this name, and theirs are suffixes to it.
    _tensor_group = ""
    # Whether its state is a place in the training data, which must be saved between a step and the next element.
    _is_iterator = False
    # What a saved model calls its class.
    _object_identifier = "_generic_user_object"

    def _track_trackable(self, trackable: Any, name: str, overwrite: bool = False) -> Any:
        """Make `trackable` the child called `name`, and return it."""
        if not is_trackable(trackable):
            raise TypeError(f"Only variables, modules and other trackable objects can be tracked, not {trackable!r}.")
        if not vars(self).get("_manual_tracking", True):  # Keras 2 turns this off to choose another name.
            return trackable
        tracked = vars(self).setdefault("_self_tracked", AttributeMap())
        if not overwrite and tracked.get(name, trackable) is not trackable:
            raise ValueError(f"Another object is tracked as {name!r} already. Pass `overwrite=True` to replace it.")
        journal = context.journal
        if journal is None:
            tracked[name] = trackable
            if CHANGE_OBSERVERS:
                report_change(self)
        elif tracked.get(name) is not trackable:
            # A trace may be abandoned, and a waiting restore must not spend a value on a variable that it had made.
            if not journal.is_outside(self):
                journal.mark_created(tracked.data)
            journal.store_item(tracked.data, name, trackable)
        return trackable

    def _add_variable_with_custom_getter(
        self, name: str, getter: Callable[..., Any], overwrite: bool = False, **request: Any
    ) -> Any:
        """Have `getter` make a variable, which becomes the child called `name`."""
        journal = context.journal
        variable = getter(name=name, **request) if journal is None else journal.invoke(getter, name=name, **request)
        return self._track_trackable(variable, name, overwrite) if is_trackable(variable) else variable

    def _lookup_dependency(self, name: str, cached_dependencies: Any = None) -> Any:
        """The child called `name`, as a trackable object, or `None`."""
        return as_trackable(self._trackable_children().get(name))

    def _delete_tracking(self, name: str) -> None:
        """Undo `_track_trackable`, if it was called for `name`."""
        vars(self).get("_self_tracked", {}).pop(name, None)

    @property
    def _self_unconditional_dependency_names(self) -> list[str]:
        return list(vars(self).get("_self_tracked", ()))

    def _handle_deferred_dependencies(self, name: str, trackable: Any) -> None:
        """A class that overrides `_trackable_children` calls this when it has gained a child."""
        if CHANGE_OBSERVERS and context.journal is None:
            report_change(self)

    def _maybe_initialize_trackable(self) -> None:
        """Subclasses call this before their constructor has run. There is nothing to prepare."""

    def _trackable_children(self, save_type: str = "checkpoint", **kwargs: Any) -> dict[str, Any]:
        """A new dictionary of the children by name. Each is a `Trackable`, or a container that holds one."""
        return dict(vars(self).get("_self_tracked", ()))

    def _checkpointed_object(self) -> Trackable | None:
        """What a checkpoint holds in this object's place. A wrapper gives its contents, or `None` until it has any."""
        return self

    def _serialize_to_tensors(self) -> dict[str, Any]:
        """The object's own state by name. A class that has any defines this and `_restore_from_tensors`."""
        raise NotImplementedError

    def _restore_from_tensors(self, restored_tensors: Mapping[str, Any]) -> Any:
        """Take on the state that `_serialize_to_tensors` gave."""
        raise NotImplementedError


class Delegating(Trackable):
    """A wrapper that is saved as the object inside it would be, so that either can restore the other."""

    def __init__(self, trackable_obj: Trackable) -> None:
        self._trackable = trackable_obj

    def _track_trackable(self, trackable: Any, name: str, overwrite: bool = False) -> Any:
        return self._trackable._track_trackable(trackable, name, overwrite)

    def _trackable_children(self, save_type: str = "checkpoint", **kwargs: Any) -> dict[str, Any]:
        return self._trackable._trackable_children(save_type, **kwargs)

    def _checkpointed_object(self) -> Trackable | None:
        return self._trackable._checkpointed_object()


class ContainerView(Trackable):
    """A copy of a container, for code that takes only trackable objects. It is saved as the container would be."""

    def _trackable_children(self, save_type: str = "checkpoint", **kwargs: Any) -> dict[str, Any]:
        return _items_of(self, save_type)


class _ListView(ContainerView, list[Any]):
    # Held so that its `id` is not reused.
    _self_original: Any


# By the `id` of the list. One that two objects share is then one object to a loader too.
_list_views: weakref.WeakValueDictionary[int, _ListView] = weakref.WeakValueDictionary()


class _DictView(ContainerView, dict[Any, Any]):
    pass


def as_trackable(value: Any) -> Any:
    """A view of `value` if it is a container, and otherwise `value`."""
    if isinstance(value, Trackable) or (container := _container_of(value.__class__)) is None:
        return value
    if container is LIST_OR_TUPLE:
        view = _list_views.get(id(value))
        if view is None or list(map(id, view)) != list(map(id, value)):
            view = _list_views[id(value)] = _ListView(value)
            view._self_original = value
        return view
    by_position = dict(zip(map(str, range(len(value))), value, strict=True)) if container is NAMED_TUPLE else {}
    return _DictView(dict(container.items(value)) | by_position)


class SavedFunction:
    """A staged function. It is a child of its owner in a saved model, but not in a checkpoint."""


class SavedDataset:
    """A dataset, which is likewise a child only in a saved model."""


class _Skipped(threading.local):
    owner: Any = None


_skipped = _Skipped()


@contextlib.contextmanager
def tracking_skipped(owner: Any) -> Iterator[None]:
    """A scope in which `owner` says that it is not tracking, with no effect on which of its attributes are children."""
    before, _skipped.owner = _skipped.owner, owner
    try:
        yield
    finally:
        _skipped.owner = before


def _is_tracking(owner: Any) -> bool:
    return "_self_before_pause" not in vars(owner) and _skipped.owner is not owner


def _may_be_child(value: Any) -> bool:
    return isinstance(value, Trackable | SavedFunction | SavedDataset) or _container_of(value.__class__) is not None


def _set_tracking(owner: Any, tracking: bool) -> None:
    """What was assigned while tracking was off is found by comparing the attributes before and after."""
    state = vars(owner)
    if not tracking:
        state.setdefault("_self_before_pause", dict(state))
    elif (before := state.pop("_self_before_pause", None)) is not None:
        assigned = {
            name: value
            for name, value in state.items()
            if before.get(name) is not value and not name.startswith(PRIVATE_PREFIX) and _may_be_child(value)
        }
        if "_self_declared" in state:
            state["_self_declared"].difference_update(assigned)
        else:
            state.setdefault("_self_untracked", AttributeMap()).update(assigned)


class NoDependency:
    """Assigning this to an attribute stores `value` there, and keeps it from becoming a child."""

    def __init__(self, value: Any) -> None:
        self.value = value

    def assigned_to(self, owner: Any, name: str) -> Any:
        vars(owner).setdefault("_self_untracked", AttributeMap())[name] = self.value
        return self.value


def as_assigned(owner: Any, name: str, value: Any) -> Any:
    """What the attribute holds once `value` has been assigned to it."""
    return value.assigned_to(owner, name) if type(value) is NoDependency else value


class AutoTrackable(Trackable):
    """A trackable object whose children include whatever its attributes hold at the time of asking.

    Lists, tuples and dictionaries are looked into, and are left as they are: nothing wraps them.
    """

    # What is assigned while this is false does not become a child.
    _self_setattr_tracking = _setattr_tracking = property(_is_tracking, _set_tracking)

    def __setattr__(self, name: str, value: object) -> None:
        super().__setattr__(name, as_assigned(self, name, value))
        if CHANGE_OBSERVERS and context.journal is None and not name.startswith(PRIVATE_PREFIX):
            report_change(self)

    def _no_dependency(self, value: Any) -> Any:
        """What to assign so that an attribute holds `value` and is no child. Other attributes may still track it."""
        may_be_child = is_trackable(value, "savedmodel") or (isinstance(value, list | dict) and not value)
        return NoDependency(value) if may_be_child else value

    def _declare_child(self, name: str) -> None:
        """For a subclass with its own `__setattr__`. Once it has called this, only the attributes so named count."""
        if "_self_declared" not in vars(self):
            # The record is of no more use, and would keep alive, and copy, what the object has dropped.
            vars(self).get("_self_untracked", {}).clear()
        vars(self).setdefault("_self_declared", set()).add(name)

    def _trackable_children(self, save_type: str = "checkpoint", **kwargs: Any) -> dict[str, Any]:
        children = super()._trackable_children(save_type, **kwargs)
        untracked, declared = vars(self).get("_self_untracked", {}), vars(self).get("_self_declared")
        for name, value in vars(self).items():
            if name.startswith(PRIVATE_PREFIX) or (name in untracked and untracked[name] is value):
                continue
            if declared is not None and name not in declared:
                continue
            if is_trackable(value, save_type):
                children[name] = value
            else:
                children.pop(name, None)
        if save_type != "checkpoint":
            members = {name: value for base in type(self).__mro__[::-1] for name, value in vars(base).items()}
            for name, member in members.items():
                if name not in vars(self) and isinstance(getattr(member, "__func__", member), SavedFunction):
                    children[name] = getattr(self, name)
        return children


def no_automatic_dependency_tracking(method: F) -> F:
    """Decorate a method so that what it assigns to attributes does not become a child."""

    @functools.wraps(method)
    def untracked(self: Any, *args: Any, **kwargs: Any) -> Any:
        before = _is_tracking(self)
        _set_tracking(self, False)
        try:
            return method(self, *args, **kwargs)
        finally:
            _set_tracking(self, before)

    return untracked  # type: ignore[return-value]


def is_trackable(value: Any, save_type: str = "checkpoint") -> bool:
    """Whether `value` is a `Trackable`, or a container with one somewhere inside.

    A saved model also keeps staged functions, datasets, and empty lists and dictionaries.
    """
    kinds = Trackable if save_type == "checkpoint" else (Trackable, SavedFunction, SavedDataset)
    if save_type != "checkpoint" and type(value) in (list, dict) and not value:
        return True
    pending, seen = [value], set()
    while pending:
        value = pending.pop()
        if isinstance(value, kinds):
            return True
        if (container := _container_of(value.__class__)) and id(value) not in seen:
            seen.add(id(value))
            pending += container.children(value)
    return False


class UnnamedChild(ValueError):
    """A dictionary holds a trackable object under a key that cannot be stored."""


def children_of(value: Any, save_type: str = "checkpoint", **kwargs: Any) -> dict[str, Any]:
    """The children of a trackable object or of a container, by the names that a checkpoint gives them."""
    return (
        value._trackable_children(save_type, **kwargs) if isinstance(value, Trackable) else _items_of(value, save_type)
    )


def _items_of(value: Any, save_type: str) -> dict[str, Any]:
    if (container := _container_of(value.__class__)) is None:
        return {}
    children = {key: item for key, item in container.items(value) if is_trackable(item, save_type)}
    if container is MAPPING:
        for key in [key for key in children if not isinstance(key, str)]:
            if type(value) in (dict, OrderedDict) and is_trackable(children[key]):
                raise UnnamedChild(f"A dictionary that holds state must have strings as its keys, but has {key!r}.")
            # TensorFlow never looks into other kinds of mapping, so libraries keep their indexes in them.
            del children[key]
    return {str(key): item for key, item in children.items()}
