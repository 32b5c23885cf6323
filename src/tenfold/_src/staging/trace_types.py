"""How an object says which others may share its traces."""

from __future__ import annotations

import abc
from collections.abc import Sequence
from typing import Protocol, runtime_checkable


class TraceType(abc.ABC):
    """What `__tf_tracing_type__` gives. Arguments of one class whose types are equal share their traces.

    A staged function still sees each call's own object, and is traced again if what it read there differs. So only
    `__eq__` and `__hash__` are consulted.
    """

    @abc.abstractmethod
    def is_subtype_of(self, other: TraceType) -> bool:
        """Whether a trace for `other` could serve this type."""

    @abc.abstractmethod
    def most_specific_common_supertype(self, others: Sequence[TraceType]) -> TraceType | None:
        """The narrowest type that covers this one and `others`, or `None`."""

    @abc.abstractmethod
    def __eq__(self, other: object) -> bool: ...

    @abc.abstractmethod
    def __hash__(self) -> int: ...


@runtime_checkable
class SupportsTracingProtocol(Protocol):
    """An object that gives its own `TraceType`."""

    def __tf_tracing_type__(self, context: object) -> TraceType: ...
