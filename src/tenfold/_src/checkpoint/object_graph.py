"""The objects that a checkpoint describes, and the names under which their tensors are stored."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from typing import Any

from google.protobuf.message import DecodeError

from tenfold._src.checkpoint.bundle_format import damaged
from tenfold._src.checkpoint.bundle_reader import CheckpointReader
from tenfold._src.checkpoint.messages import ObjectGraph
from tenfold._src.core import dtypes, errors
from tenfold._src.core.containers import field_names
from tenfold._src.state.trackable import Trackable, UnnamedChild, children_of

GRAPH_KEY = "_CHECKPOINTABLE_OBJECT_GRAPH"
# Where a loaded model has the variables that only functions of the original used.
CAPTURED = "_captured_variables"
# How the keys begin of the tensors that a saved model's functions use and that no object holds.
UNATTACHED = ".RESOURCES/"
MAX_GRAPH_BYTES = 1 << 28


def named_children(value: Any) -> dict[str, Any]:
    """The children of an object or container. Those of a named tuple go by position too."""
    children = children_of(value)
    return children | {str(at): children[field] for at, field in enumerate(field_names(value)) if field in children}


def resolved(value: Any) -> Any:
    """What a checkpoint holds in the place of `value`. It is `None` for a wrapper that is still empty."""
    return value._checkpointed_object() if isinstance(value, Trackable) else value


def has_state(value: Any) -> bool:
    """Whether `value` has tensors of its own, apart from those of its children."""
    return isinstance(value, Trackable) and type(value)._serialize_to_tensors is not Trackable._serialize_to_tensors


def breadth_first(
    roots: Sequence[Any], children: Callable[[Any], dict[str, Any]], path_to: Callable[[str | None, str], str]
) -> list[tuple[Any, str, dict[str, int]]]:
    """Each object once, with its path and the positions of its children. The roots count as one.

    `path_to` is given the parent's path, or `None` for a root, and the child's name.
    """
    found: list[tuple[Any, str, dict[str, int]]] = [(roots[0], "", {})]
    positions = dict.fromkeys(map(id, roots), 0)
    unnamed = []
    for position, (value, path, edges) in enumerate(found):
        for parent in (value,) if position else roots:
            try:
                named = children(parent)
            except UnnamedChild as error:
                named = {}
                unnamed.append((parent, error))
            for name, child in named.items():
                if id(child) not in positions:
                    positions[id(child)] = len(found)
                    found.append((child, path_to(path if position else None, name), {}))
                edges[name] = positions[id(child)]
    # Libraries keep their caches in such dictionaries. Leaving one out loses nothing if its state is also elsewhere.
    for mapping, refusal in unnamed:
        if any(id(each) not in positions for each in _stateful_within(mapping)):
            raise ValueError(*refusal.args)
    return found


def _stateful_within(value: Any) -> Iterator[Any]:
    pending, seen = [value], {}
    while pending:
        if id(value := resolved(pending.pop())) not in seen:
            seen[id(value)] = value
            if has_state(value):
                yield value
            pending += value.values() if isinstance(value, dict) else children_of(value).values()


def walk(*roots: Any) -> list[tuple[Any, str, dict[str, int]]]:
    """The objects of a checkpoint, with the paths that begin their keys."""
    return breadth_first(list(map(resolved, roots)), _resolved_children, _key_path)


def _resolved_children(parent: Any) -> dict[str, Any]:
    return {name: found for name, child in named_children(parent).items() if (found := resolved(child)) is not None}


def _key_path(parent: str | None, name: str) -> str:
    return escaped(name) if parent is None else f"{parent}/{escaped(name)}"


def escaped(name: str) -> str:
    return name.replace(".", "..").replace("/", ".S")


def leading_to(nodes: Any, targets: set[int]) -> set[int]:
    """`targets`, and the nodes from which one of them can be reached."""
    parents: dict[int, list[int]] = {}
    for position, node in enumerate(nodes):
        for child in node.children:
            parents.setdefault(child.node_id, []).append(position)
        for slot in node.slot_variables:
            parents.setdefault(slot.slot_variable_node_id, []).append(position)
    found, pending = set(targets), list(targets)
    while pending:
        new = set(parents.get(pending.pop(), ())) - found
        found |= new
        pending += new
    return found


def read_nodes(reader: CheckpointReader) -> Any:
    """The objects that a checkpoint describes. The first is the root."""
    path = reader.index_path
    if not reader.has_tensor(GRAPH_KEY):
        raise errors.UnimplementedError(
            None,
            None,
            f"{path} holds names but no objects, as TensorFlow 1 wrote them.\n\n"
            "Read its tensors with `tf.train.load_checkpoint`, and assign them.",
        )
    if reader.dtype_of(GRAPH_KEY) is not dtypes.string or reader.shape_of(GRAPH_KEY):
        raise damaged(path, "the description of its objects is not one string")
    if reader.size_of(GRAPH_KEY) > MAX_GRAPH_BYTES:
        raise damaged(path, f"the description of its objects is over the limit of {MAX_GRAPH_BYTES} bytes")
    try:
        nodes = ObjectGraph.FromString(reader.get_tensor(GRAPH_KEY)).nodes
    except DecodeError as error:
        raise damaged(path, error) from None
    if not nodes or not all(0 <= child.node_id < len(nodes) for node in nodes for child in node.children):
        raise damaged(path, "it refers to an object that it does not describe")
    return nodes


def edges_of(node: Any) -> dict[str, int]:
    """The positions of a stored object's children, by name."""
    return {edge.local_name: edge.node_id for edge in node.children}
