"""Each thread's place in a strategy."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from typing import Any, NamedTuple

from tenfold._src.core.context import context


class Place(NamedTuple):
    """What decides which copy of a variable some code uses. Staged functions are traced once for each."""

    strategy: Any
    # A `ReplicaContext`, or `None` across replicas.
    replica: Any = None
    # Which of this worker's copies are used: set on a replica, and in an update of one copy.
    position: int | None = None


@contextlib.contextmanager
def entered(place: Place | None) -> Iterator[Any]:
    """A scope in which the thread is at `place`. `None` is the one replica of the default strategy."""
    before, context.place = context.place, place
    try:
        yield place and place.strategy
    finally:
        context.place = before
