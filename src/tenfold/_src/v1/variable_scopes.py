"""Variable scopes, through which `get_variable` makes and shares variables by name."""

from __future__ import annotations

import collections
import contextlib
import copy
import functools
import threading
from collections.abc import Callable, Iterator
from typing import Any

import tenfold as tf
from tenfold._src.core import dtypes
from tenfold._src.core.context import context
from tenfold._src.state.variable import VariableAggregation, VariableSynchronization
from tenfold._src.v1 import calls
from tenfold._src.v1.default import default_graph
from tenfold._src.v1.keys import GraphKeys
from tenfold._src.v1.variable_store import AUTO_REUSE, VariableStore

# What a scope gives to each variable whose request leaves it out.
_DEFAULTS = "initializer regularizer caching_device partitioner custom_getter dtype use_resource constraint".split()  # noqa: SIM905


class VariableScope:
    """A prefix for the names of variables, whether they are reused, and defaults for new ones."""

    def __init__(
        self,
        reuse: Any,
        name: str = "",
        initializer: Any = None,
        regularizer: Any = None,
        caching_device: Any = None,
        partitioner: Any = None,
        custom_getter: Any = None,
        name_scope: str = "",
        dtype: Any = dtypes.float32,
        use_resource: bool | None = None,
        constraint: Any = None,
    ) -> None:
        self.reuse, self.name, self.original_name_scope = reuse, name, name_scope
        self.initializer, self.regularizer, self.constraint = initializer, regularizer, constraint
        self.caching_device, self.partitioner, self.custom_getter = caching_device, partitioner, custom_getter
        self.dtype, self.use_resource = dtype, use_resource

    def reuse_variables(self) -> None:
        """From now on, `get_variable` in this scope gives variables that exist."""
        self.reuse = True

    def get_collection(self, name: Any) -> list[Any]:
        """What the collection has from this scope."""
        return default_graph().get_collection(name, f"{self.name}/")

    def trainable_variables(self) -> list[Any]:
        return self.get_collection(GraphKeys.TRAINABLE_VARIABLES)

    def global_variables(self) -> list[Any]:
        return self.get_collection(GraphKeys.GLOBAL_VARIABLES)

    def local_variables(self) -> list[Any]:
        return self.get_collection(GraphKeys.LOCAL_VARIABLES)

    def get_variable(self, var_store: Any, name: str, reuse: Any = None, **request: Any) -> Any:
        """What `var_store` has or makes under `name` in this scope."""
        given, dtype = request.get("initializer"), request.get("dtype")
        is_value = dtype is not None and given is not None and not callable(given)
        if is_value and (found := tf.convert_to_tensor(given).dtype) != dtype:
            raise ValueError(f"Initializer type '{found}' and explicit dtype '{dtype}' don't match.")
        request |= {key: getattr(self, key) for key in _DEFAULTS if request.get(key) is None}
        reuse = self.reuse if reuse is None else reuse
        with tf.name_scope(""):
            return var_store.get_variable(f"{self.name}/{name}" if self.name else name, reuse=reuse, **request)


def _setter(key: str) -> Callable[[VariableScope, Any], None]:
    return lambda scope, value: setattr(scope, key, value)


for _key in _DEFAULTS:
    setattr(VariableScope, f"set_{_key}", _setter(_key))


class _Scopes(threading.local):
    def __init__(self) -> None:
        self.current = VariableScope(False)
        # How often each has been entered, since the scope around it was.
        self.counts: collections.Counter[str] = collections.Counter()


def _kept(kind: type) -> Any:
    """The default graph's one object of this class."""
    kept = default_graph().kept
    return kept[kind] if kind in kept else kept.setdefault(kind, kind())


def default_store() -> Any:
    return _kept(VariableStore)


@contextlib.contextmanager
def with_variable_store(store: Any) -> Iterator[None]:
    """A scope in which `get_variable` asks `store`."""
    kept, before = default_graph().kept, default_store()
    kept[VariableStore] = store
    try:
        yield
    finally:
        kept[VariableStore] = before


def _before_retraces(graph: Any) -> Callable[[], None]:
    """A body that is traced again must get the same scopes, and the variables that it made the first time."""
    scopes, store = _kept(_Scopes), default_store()
    counts, known = scopes.counts.copy(), set(store._vars)

    def reset() -> None:
        scopes.counts, store.remade = counts.copy(), store._vars.keys() - known

    return reset


calls.RETRACE_OBSERVERS.append(_before_retraces)


def get_variable_scope() -> VariableScope:
    """The innermost open variable scope."""
    return _kept(_Scopes).current


def get_variable(
    name: str,
    shape: Any = None,
    dtype: Any = None,
    initializer: Any = None,
    regularizer: Any = None,
    trainable: bool | None = None,
    collections: Any = None,
    caching_device: Any = None,
    partitioner: Any = None,
    validate_shape: bool = True,
    use_resource: bool | None = None,
    custom_getter: Any = None,
    constraint: Any = None,
    synchronization: Any = VariableSynchronization.AUTO,
    aggregation: Any = VariableAggregation.NONE,
) -> Any:
    """A new variable called `name` in the present scope or, if that reuses, the one that has this name.

    `initializer` is a value, or a function of the shape and dtype. What `regularizer` gives for a new variable joins
    `GraphKeys.REGULARIZATION_LOSSES`. `custom_getter(getter, name, ...)` is called in place of the usual getter.
    """
    request = dict(locals())
    return get_variable_scope().get_variable(default_store(), **request)


def get_local_variable(
    name: str,
    shape: Any = None,
    dtype: Any = None,
    initializer: Any = None,
    regularizer: Any = None,
    trainable: bool = False,
    collections: Any = None,
    caching_device: Any = None,
    partitioner: Any = None,
    validate_shape: bool = True,
    use_resource: bool | None = None,
    custom_getter: Any = None,
    constraint: Any = None,
    synchronization: Any = VariableSynchronization.AUTO,
    aggregation: Any = VariableAggregation.NONE,
) -> Any:
    """As `get_variable`, for one that is not trainable and is in `GraphKeys.LOCAL_VARIABLES`."""
    trainable, collections = False, [*(collections or ()), GraphKeys.LOCAL_VARIABLES]
    return get_variable(**locals())


def create_partitioned_variables(
    shape: Any,
    slicing: Any,
    initializer: Any,
    dtype: Any = tf.float32,
    trainable: bool = True,
    collections: Any = None,
    name: str | None = None,
    reuse: Any = None,
) -> list[Any]:
    """The parts of a new variable, with as many along each axis as `slicing` says."""
    with variable_scope(name, "PartitionedVariable", reuse=reuse) as scope:
        request = {"trainable": trainable, "collections": collections, "partitioner": lambda **_: slicing}
        return list(
            default_store().get_variable(
                scope.name, shape=shape, dtype=dtype, initializer=initializer, reuse=scope.reuse, **request
            )
        )


def no_regularizer(_: Any) -> None:
    """A regulariser that stops a variable from getting its scope's."""


class variable_scope:
    """Opens a variable scope, and a name scope with it. Entering gives the `VariableScope`.

    A name is added to the present scope's, while a `VariableScope` is entered as it is. With neither, `default_name`
    is numbered to be new. `reuse` is inherited by the scopes inside.
    """

    def __init__(
        self,
        name_or_scope: Any,
        default_name: str | None = None,
        values: Any = None,
        initializer: Any = None,
        regularizer: Any = None,
        caching_device: Any = None,
        partitioner: Any = None,
        custom_getter: Any = None,
        reuse: Any = None,
        dtype: Any = None,
        use_resource: bool | None = None,
        constraint: Any = None,
        auxiliary_name_scope: bool = True,
    ) -> None:
        given = dict(locals())
        if name_or_scope is None and default_name is None:
            raise TypeError("If `default_name` is None, then `name_or_scope` is required.")
        if not isinstance(name_or_scope, str | VariableScope | None):
            raise TypeError(f"`name_or_scope` must be a string or a `VariableScope`, but got {name_or_scope!r}.")
        if not any(reuse is each for each in (None, False, True, AUTO_REUSE)):
            raise ValueError(f"`reuse` must be True, False, None or `AUTO_REUSE`, but got {reuse!r}.")
        self._given, self._default_name, self._reuse = name_or_scope, default_name, reuse
        self._settings = {key: given[key] for key in _DEFAULTS if given[key] is not None}
        self._has_name_scope = auxiliary_name_scope
        self._open: list[contextlib.AbstractContextManager[VariableScope]] = []

    def __enter__(self) -> VariableScope:
        self._open.append(self._entered())
        return self._open[-1].__enter__()

    def __exit__(self, *exception: Any) -> None:
        self._open.pop().__exit__(*exception)

    @contextlib.contextmanager
    def _entered(self) -> Iterator[VariableScope]:
        scopes = _kept(_Scopes)
        given: Any = self._given
        outer, is_jump = scopes.current, isinstance(given, VariableScope)
        if given is None and self._reuse:
            raise ValueError("reuse=True cannot be used without a name_or_scope")
        scope = copy.copy(given if is_jump else outer)
        scope.reuse = self._reuse or scope.reuse
        own: Any = given.name.rpartition("/")[2] if is_jump else self._default_name if given is None else given
        if not is_jump:
            scope.name = stem = f"{outer.name}/{own}" if outer.name else own
            number = 0
            while given is None and scopes.counts[scope.name]:
                scope.name = f"{stem}_{(number := number + 1)}"
        vars(scope).update(self._settings | _nested_getter(self._settings.get("custom_getter"), scope.custom_getter))
        if context.graph is None and default_store()._store_eager_variables is False:
            scope.reuse = scope.reuse and AUTO_REUSE
        counts = scopes.counts.copy() if is_jump else None
        scopes.counts[scope.name] += 1
        with tf.name_scope(own) if own and self._has_name_scope else contextlib.nullcontext():
            if not is_jump:
                scope.original_name_scope = (prefix := tf.get_current_name_scope()) and f"{prefix}/"
            scopes.current = scope
            try:
                yield scope
            finally:
                scopes.current = outer
                # The numbers of the scopes inside start again. Entering a `VariableScope` leaves no count at all.
                outside = {name: n for name, n in scopes.counts.items() if not name.startswith(f"{scope.name}/")}
                scopes.counts = collections.Counter(outside) if counts is None else counts


def _nested_getter(inner: Any, outer: Any) -> dict[str, Any]:
    if inner is None or outer is None:
        return {}
    return {"custom_getter": lambda getter, *args, **kwargs: inner(functools.partial(outer, getter), *args, **kwargs)}
