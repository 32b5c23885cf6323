"""The sessions in which a test evaluates the tensors of a `tf.Graph`."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from typing import Any

import tenfold as tf
from tenfold._src.ir.graph import current_named_graph

# The one session, if any, that the running test keeps between its evaluations.
_cached: list[Any] = []


def is_building_a_graph() -> bool:
    named = current_named_graph()
    return named is not None and not named.building_function


def cached_session(graph: Any = None, config: Any = None) -> Any:
    graph = graph or current_named_graph()
    if not _cached or _cached[0].graph is not graph or _cached[0]._closed:
        close_cached_session()
        _cached.append(tf.compat.v1.Session(graph=graph, config=config))
    return _cached[0]


def close_cached_session() -> None:
    while _cached:
        _cached.pop().close()


@contextlib.contextmanager
def as_default(session: Any) -> Iterator[Any]:
    with session.graph.as_default(), session.as_default():
        yield session


def run(fetches: Any) -> Any:
    """The values of `fetches` in the default session, or else in the cached one. `None` stays `None`."""
    session = tf.compat.v1.get_default_session() or cached_session()
    leaves = tf.nest.flatten(fetches)
    is_fetched = [tf.is_tensor(leaf) or hasattr(leaf, "graph") for leaf in leaves]
    found = iter(session.run([leaf for leaf, wanted in zip(leaves, is_fetched, strict=True) if wanted]))
    values = [next(found) if wanted else leaf for leaf, wanted in zip(leaves, is_fetched, strict=True)]
    return tf.nest.pack_sequence_as(fetches, values)
