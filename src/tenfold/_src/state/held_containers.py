"""A list, tuple or dictionary of layers, seen as one layer. Keras 2 finds the weights in containers this way."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from tenfold._src.state.trackable import Trackable
from tenfold._src.state.variable import Variable

_CONTAINERS = (list, tuple, dict)


def _trackables_in(value: Any, within: tuple[int, ...] = ()) -> Iterator[Any]:
    if isinstance(value, Trackable):
        yield value
    elif isinstance(value, _CONTAINERS) and id(value) not in within:
        for item in _in_key_order(value) if isinstance(value, Mapping) else value:
            if isinstance(item, (Trackable, *_CONTAINERS)):
                yield from _trackables_in(item, (*within, id(value)))


def _in_key_order(mapping: Mapping[Any, Any]) -> Any:
    try:
        return [mapping[key] for key in sorted(mapping)]
    except TypeError:
        return mapping.values()


class HeldContainer(Sequence[Any]):
    """The trackable objects, at any depth, in whatever container an attribute holds at the time of asking.

    The container itself is left as it is, so it stays the one that the program shares with other code.
    """

    def __init__(self, owner: Any, name: str) -> None:
        self.owner, self.name = owner, name

    @property
    def _values(self) -> list[Any]:
        value = vars(self.owner).get(self.name)
        return list(_trackables_in(value)) if isinstance(value, _CONTAINERS) else []

    def __getitem__(self, position: Any) -> Any:
        return self._values[position]

    def __iter__(self) -> Iterator[Any]:
        return iter(self._values)

    def __len__(self) -> int:
        return len(self._values)

    def _gathered(self, attribute: str) -> list[Any]:
        return [each for value in self._values for each in getattr(value, attribute, ())]

    def _variables(self, trainable: bool) -> list[Any]:
        loose = [value for value in self._values if isinstance(value, Variable) and value.trainable is trainable]
        return self._gathered("trainable_variables" if trainable else "non_trainable_variables") + loose

    @property
    def trainable_variables(self) -> list[Any]:
        return self._variables(True)

    @property
    def non_trainable_variables(self) -> list[Any]:
        return self._variables(False)

    @property
    def variables(self) -> list[Any]:
        return self._variables(True) + self._variables(False)

    trainable_weights, non_trainable_weights, weights = trainable_variables, non_trainable_variables, variables
