"""The nodes of a `GraphDef` or a `FunctionDef`, which may be damaged: their edges, and an order to run them in."""

from __future__ import annotations

import heapq
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from typing import Any, TypeVar

from tenfold._src.core import errors

T = TypeVar("T")
# A tensor, as the name of its node and its place among that node's outputs.
Port = tuple[str, int]
# The ops whose outputs are a loop's back edges in TensorFlow 1.
BACK_EDGES = frozenset({"NextIteration", "RefNextIteration"})
# How deeply calls, branches and loops may nest.
MAX_DEPTH = 40


def damaged(message: str) -> errors.OpError:
    return errors.also_as(errors.invalid(message), ValueError)


def port_of(name: str) -> Port:
    """The tensor that a graph calls "node:1", or just "node" if it is the first output."""
    node, colon, index = name.rpartition(":")
    return (node, int(index)) if colon and index.isdecimal() and len(index) < 10 else (name, 0)


def gradient_type_of(proto: Any) -> str | None:
    """The name of a gradient that replaces the op's own. On a call it only stands for the usual one."""
    if "_gradient_op_type" not in proto.attr or proto.op.endswith("PartitionedCall"):
        return None
    name: str = proto.attr["_gradient_op_type"].s.decode(errors="replace")
    return None if name == proto.op or name.startswith("PartitionedCall") else name


class Node:
    """A `NodeDef` with its edges. Reading a message's fields is slow, so those in constant use are kept here."""

    # How many loops of TensorFlow 1 it is in, once that is known.
    loop_depth = 0
    # How many of `inputs`, at the end, are not the op's own, but are needed by a custom gradient.
    kept_for_gradient = 0

    def __init__(self, proto: Any, position: int, owner: str | None) -> None:
        self.proto, self.position = proto, position
        self.name: str = proto.name
        self.op: str = proto.op
        # The name of its function, if it is in one.
        self.owner = owner
        self.inputs: list[Port] = []
        self.controls: list[str] = [each[1:] for each in proto.input if each.startswith("^")]
        self.gradient_type = gradient_type_of(proto)
        # Decoded at their first use, and then kept.
        self.attributes: dict[str, Any] | None = None

    @property
    def written_inputs(self) -> list[str]:
        return [each for each in self.proto.input if not each.startswith("^")]

    def functions(self) -> Iterator[str]:
        """The names of the functions in its attributes, apart from those that are only hints."""
        for name in self.proto.attr:
            if not name.startswith("_"):
                value = self.proto.attr[name]
                if (kind := value.WhichOneof("value")) == "func":
                    yield value.func.name
                elif kind == "list":
                    yield from (each.name for each in value.list.func)

    def __str__(self) -> str:
        return f"node `{self.name}` ({self.op})" + (f" of the function `{self.owner}`" if self.owner else "")


def nodes_by_name(protos: Iterable[Any], owner: str | None) -> dict[str, Node]:
    nodes: dict[str, Node] = {}
    for position, proto in enumerate(protos):
        node = Node(proto, position, owner)
        if nodes.setdefault(node.name, node) is not node:
            raise damaged(f"The {node} has the name of an earlier node.")
    return nodes


def sources_of(node: Node, given: Collection[Port] = ()) -> list[str]:
    """The names of the nodes that must run before it."""
    return [port[0] for port in node.inputs if port not in given] + node.controls


def needed(nodes: dict[str, Node], roots: Iterable[str], given: Collection[Port]) -> list[Node]:
    """The nodes that `roots` need, when the tensors `given` need none. Edges aside, the file decides their order."""
    # As in a session, a node whose output is fed does not run for the sake of a control edge.
    fed = {name for name, _ in given}
    found = {name: nodes[name] for name in roots}
    waiting = list(found.values())
    while waiting:
        node = waiting.pop()
        sources = [port[0] for port in node.inputs if port not in given]
        for name in sources + [each for each in node.controls if each not in fed]:
            if name not in found:
                if name not in nodes:
                    raise damaged(f"The {node} has the input `{name}`, but there is no such node.")
                found[name] = nodes[name]
                waiting.append(nodes[name])

    def before(node: Node) -> list[Node]:
        sources = [found[name] for name in sources_of(node, given) if name in found]
        return [each for each in sources if each.op not in BACK_EDGES] if node.op.endswith("Merge") else sources

    return in_order(sorted(found.values(), key=lambda node: node.position), before)


def in_order(items: Sequence[T], before: Callable[[T], Iterable[T]]) -> list[T]:
    """`items`, each after those that come `before` it, and otherwise in the order given."""
    places = {id(item): place for place, item in enumerate(items)}
    followers: list[list[int]] = [[] for _ in items]
    counts = [0] * len(items)
    for place, item in enumerate(items):
        for source in before(item):
            followers[places[id(source)]].append(place)
            counts[place] += 1
    ready, order = [place for place, count in enumerate(counts) if not count], []
    while ready:
        order.append(items[place := heapq.heappop(ready)])
        for follower in followers[place]:
            counts[follower] -= 1
            if not counts[follower]:
                heapq.heappush(ready, follower)
    if len(order) < len(items):
        stuck = next(item for item, count in zip(items, counts, strict=True) if count)
        raise damaged(f"The graph has a cycle, which the {stuck} is in or follows.")
    return order
