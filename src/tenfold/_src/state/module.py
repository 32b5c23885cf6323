"""`Module`: a named object that finds the variables and modules which it holds."""

from __future__ import annotations

import functools
import re
from collections.abc import Callable, Iterator, Mapping
from typing import Any, ClassVar, TypeVar

from tenfold._src.core import nest
from tenfold._src.core.specs import spec_of_composite
from tenfold._src.state import scopes
from tenfold._src.state.trackable import AutoTrackable
from tenfold._src.state.variable import Variable

F = TypeVar("F", bound=Callable[..., Any])
Path = tuple[Any, ...]

_WORD_START = re.compile(r"(?<=[a-z0-9])(?=[A-Z])|(?<=.)(?=[A-Z][a-z])")


class Module(AutoTrackable):
    """A base class for anything that holds variables, directly or in lists, dictionaries and other modules.

    `name` must be a Python identifier, and defaults to the name of the class in snake case.
    """

    # The attributes that are not searched for variables and modules.
    _TF_MODULE_IGNORED_PROPERTIES: ClassVar[frozenset[str]] = frozenset(
        {"_self_tracked", "_self_untracked", "_self_last_seen"}
    )

    def __init__(self, name: str | None = None) -> None:
        if name is None:
            name = _WORD_START.sub("_", type(self).__name__).lower()
        elif not isinstance(name, str):
            raise TypeError(f"The name of a module must be a string, but got {name!r}.")
        elif not (name.isascii() and name.isidentifier()):
            raise ValueError(f"{name!r} is not a valid module name. It must be a Python identifier, such as 'layer_1'.")
        self._name = name
        self._name_scope = scopes.name_scope(scopes.scoped_name(name) + "/")

    @property
    def name(self) -> str:
        """The module's own name, without those of the scopes around it."""
        return self._name

    @property
    def name_scope(self) -> scopes.name_scope:
        """The scope of this module's name, within the scopes that were open when it was made."""
        return self._name_scope

    @classmethod
    def with_name_scope(cls, method: F) -> F:
        """Decorate a method so that it runs in the module's name scope."""

        @functools.wraps(method)
        def scoped(self: Module, *args: Any, **kwargs: Any) -> Any:
            with self.name_scope:
                return method(self, *args, **kwargs)

        return scoped  # type: ignore[return-value]

    @property
    def variables(self) -> tuple[Variable, ...]:
        """Each variable once: the module's own by the sorted names of its attributes, then those of submodules."""
        return tuple(self._flatten(predicate=lambda leaf: isinstance(leaf, Variable), expand_composites=True))

    @property
    def trainable_variables(self) -> tuple[Variable, ...]:
        """Those of `variables` that are trainable."""
        return tuple(variable for variable in Module.variables.__get__(self) if variable.trainable)

    @property
    def non_trainable_variables(self) -> tuple[Variable, ...]:
        """Those of `variables` that are not trainable."""
        return tuple(variable for variable in Module.variables.__get__(self) if not variable.trainable)

    @property
    def submodules(self) -> tuple[Module, ...]:
        """Each module that this one holds, directly or through others."""
        return tuple(self._flatten(predicate=lambda leaf: isinstance(leaf, Module)))

    def _flatten(
        self,
        recursive: bool = True,
        predicate: Callable[[Any], bool] | None = None,
        attribute_traversal_key: Callable[[str], Any] | None = None,
        with_path: bool = False,
        expand_composites: bool = False,
    ) -> Iterator[Any]:
        """The leaves of the attributes that satisfy `predicate`: each once or, `with_path`, once for each path."""
        seen = {id(self): self}

        def visit(module: Module, prefix: Path, ancestors: frozenset[int]) -> Iterator[Any]:
            submodules = []
            attributes = vars(module)
            for name in sorted(attributes.keys() - module._TF_MODULE_IGNORED_PROPERTIES, key=attribute_traversal_key):
                for path, leaf in _leaves(attributes[name], (*prefix, name), expand_composites, ()):
                    if not with_path:
                        if id(leaf) in seen:
                            continue
                        seen[id(leaf)] = leaf
                    if predicate is None or predicate(leaf):
                        yield (path, leaf) if with_path else leaf
                    if recursive and isinstance(leaf, Module) and id(leaf) not in ancestors:
                        submodules.append((path, leaf))
            for path, submodule in submodules:
                yield from visit(submodule, path, ancestors | {id(submodule)})

        return visit(self, (), frozenset({id(self)}))


def _leaves(value: Any, path: Path, expand_composites: bool, within: tuple[int, ...]) -> Iterator[tuple[Path, Any]]:
    """As `nest.flatten`, with paths, and coping with what any attribute may hold: cycles and unsortable keys."""
    if expand_composites and (spec := spec_of_composite(value)) is not None:
        yield from _leaves(spec._to_components(value), path, True, within)
        if isinstance(value, Module):
            yield path, value  # it may hold other variables than its parts
    elif not nest.is_nested(value):
        yield path, value
    elif id(value) not in within:
        for key, item in _ordered_items(value):
            yield from _leaves(item, (*path, key), expand_composites, (*within, id(value)))


def _ordered_items(container: Any) -> Any:
    if isinstance(container, Mapping):
        try:
            return [(key, container[key]) for key in sorted(container)]
        except TypeError:
            return container.items()
    return nest.keyed_children(container)
