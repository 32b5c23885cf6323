"""The part of a meta graph that lies in one name scope."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from tenfold._src.wire.model_protos import SaverDef

# An input from outside the scope gets this prefix, and is listed in the collection `UNBOUND_KEY`.
UNBOUND, UNBOUND_KEY = "$unbound_inputs_", "unbound_inputs"


def stripped(name: str, scope: str | None) -> str:
    return name.removeprefix(f"{scope.rstrip('/')}/") if scope else name


def is_within(name: str, scope: str | None) -> bool:
    return not scope or stripped(name, scope) != name


def saver_renamed(saver_def: Any, rename: Callable[[str], str]) -> Any:
    renamed = SaverDef.FromString(saver_def.SerializeToString())
    for field in ("filename_tensor_name", "save_tensor_name", "restore_op_name"):
        setattr(renamed, field, rename(getattr(renamed, field)))
    return renamed


def saver_within(saver_def: Any, scope: str) -> Any:
    if saver_def is None or not is_within(saver_def.restore_op_name, scope):
        return None
    return saver_renamed(saver_def, lambda name: stripped(name, scope))


def narrow(meta_graph: Any, scope: str) -> None:
    """Keep only the nodes in `scope`, without that prefix."""
    nodes, unbound = [each for each in meta_graph.graph_def.node if is_within(each.name, scope)], set[str]()
    for node in nodes:
        node.name = stripped(node.name, scope)
        node.attr.pop("_class", None)
        for position, given in enumerate(node.input):
            name, mark = given.removeprefix("^"), "^" * given.startswith("^")
            node.input[position] = mark + (stripped(name, scope) if is_within(name, scope) else UNBOUND + name)
        unbound.update(each for each in node.input if UNBOUND in each)
    narrowed = type(meta_graph.graph_def)(node=nodes)
    meta_graph.graph_def.ClearField("node")
    meta_graph.graph_def.MergeFrom(narrowed)
    if unbound:
        meta_graph.collection_def[UNBOUND_KEY].bytes_list.value.extend(sorted(map(str.encode, unbound)))


def bound(meta_graph: Any, input_map: Any) -> tuple[Any, Any]:
    """Its `GraphDef` with a placeholder for each input from outside its scope, and `input_map` for that graph."""
    if UNBOUND_KEY not in meta_graph.collection_def:
        return meta_graph.graph_def, input_map
    graph_def, input_map = type(meta_graph.graph_def)(), dict(input_map or {})
    graph_def.CopyFrom(meta_graph.graph_def)
    names: dict[str, str] = {}
    for name in map(bytes.decode, meta_graph.collection_def[UNBOUND_KEY].bytes_list.value):
        if (given := input_map.pop(name, input_map.pop(f"{name}:0", None))) is None:
            raise ValueError(f"Graph contains unbound inputs: {name}. Give a tensor for each in `input_map`.")
        names[name] = f"unbound_inputs/{len(names)}"
        graph_def.node.add(name=names[name], op="Placeholder", attr={"dtype": {"type": given.dtype.as_datatype_enum}})
        input_map[f"{names[name]}:0"] = given
    for node in graph_def.node:
        node.input[:] = [names.get(each, each) for each in node.input]
    return graph_def, input_map
