"""Rewriting the variables of a `GraphDef`: as TensorFlow 1's reference variables, or as constants."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from typing import Any

from tenfold._src.core import dtypes
from tenfold._src.core.tensor import EagerTensor
from tenfold._src.tf_ops import attributes
from tenfold._src.tf_ops.importing.nodes import port_of

_SCATTERS = [f"Scatter{name}" for name in "Add Div Max Min Mul Sub Update NdAdd NdSub NdUpdate".split()]  # noqa: SIM905
_ON_REFERENCES = {
    "ReadVariableOp": "Identity",
    "VarIsInitializedOp": "IsVariableInitialized",
    **{f"{name}VariableOp": name for name in ("Assign", "AssignAdd", "AssignSub")},
    **{f"Resource{name}": name for name in _SCATTERS},
}
_RESOURCE = dtypes.resource.as_datatype_enum


def _retyped(node: Any, op: str, **types: int) -> None:
    """Of its attributes it keeps only the type of its indices."""
    node.op = op
    for name in [each for each in node.attr if each != "Tindices"]:
        del node.attr[name]
    for name, value in types.items():
        node.attr[name].type = value


def use_references(graph_def: Any, names: Collection[str]) -> None:
    """Make references of these variables, except of one that a function takes: that needs a handle."""
    nodes = {node.name: node for node in graph_def.node if node.name in names}
    users: dict[str, list[Any]] = {name: [] for name in nodes}
    for node in graph_def.node:
        for name in users.keys() & node.input:
            users[name].append(node)
    writes = [node for each in users.values() for node in each if node.op != "ReadVariableOp"]
    awaited = {each[1:] for node in writes for each in node.input if each.startswith("^")}
    for name, variable in nodes.items():
        if variable.op == "VarHandleOp":
            if not all(each.op in _ON_REFERENCES for each in users[name]):
                continue
            variable.op = "VariableV2"
            variable.attr.pop("shared_name", None)
        shared = next((each for each in users[name] if each.name == f"{name}/read"), None)
        for node in (each for each in users[name] if each.op in _ON_REFERENCES):
            op = _ON_REFERENCES[node.op]
            # `Identity` shares the memory that an update overwrites. `Snapshot` copies it, but has no gradient.
            op = "Snapshot" if op == "Identity" and node.name in awaited else op
            _retyped(node, op, **{"dtype" if op == "IsVariableInitialized" else "T": variable.attr["dtype"].type})
            if op == "Assign":
                node.attr["validate_shape"].b = False
            elif op == "Identity" and shared is not None and node is not shared and len(node.input) == 1:
                node.input[0] = shared.name  # Programs feed that tensor to replace the variable's value.


def use_constants(graph_def: Any, values: Mapping[str, EagerTensor]) -> None:
    """Replace the variables with these names."""
    types = {name: value.dtype.as_datatype_enum for name, value in values.items()}
    for node in graph_def.node:
        if node.name in values:
            _retyped(node, "Const", dtype=types[node.name])
            node.attr["value"].MergeFrom(
                type(node.attr["value"])(**attributes.written("tensor", values[node.name], str))
            )
        elif node.op in ("Snapshot", "RefSwitch", "RefEnter"):
            node.op = "Identity" if node.op == "Snapshot" else node.op.removeprefix("Ref")
        node.attr.pop("_class", None)
    functions = {each.signature.name: each for each in graph_def.library.function}
    _take_values(graph_def.node, {(name, 0): each for name, each in types.items()}, functions)


def _port(reference: str) -> tuple[str, int]:
    """In a function, a tensor is written "node:output:0"."""
    return reference.partition(":")[0], port_of(reference)[1]


def _take_values(nodes: Any, types: dict[tuple[str, int], int], functions: Mapping[str, Any]) -> None:
    """`types` has the tensors that were handles. It gains those that pass them on."""
    for node in list(nodes):
        found = {at: types[_port(each)] for at, each in enumerate(node.input) if _port(each) in types}
        if not found:
            continue
        if node.op == "ReadVariableOp":
            _retyped(node, "Identity", T=found[0])
        elif node.op == "ResourceGatherNd":
            _retyped(node, "GatherNd", Tparams=found[0])
        elif node.op == "ResourceGather" and not ("batch_dims" in node.attr and node.attr["batch_dims"].i):
            _retyped(node, "Gather", Tparams=found[0])
        elif node.op == "VariableShape":
            _retyped(node, "Shape", T=found[0], out_type=node.attr["out_type"].type or dtypes.int32.as_datatype_enum)
        elif node.op in ("Identity", "Enter", "Switch") and node.attr["T"].type == _RESOURCE:
            node.attr["T"].type = types[node.name, 0] = types[node.name, 1] = found[0]
            node.attr.pop("_output_shapes", None)
        elif node.op.endswith(("If", "Case", "While", "PartitionedCall")):
            _pass_values(node, found, functions)
            types |= {(node.name, at): each for at, each in found.items() if node.op.endswith("While")}
        elif any(word in node.op for word in ("Assign", "Apply", "Scatter", "Resource", "Initialized")):
            raise ValueError(f"The node `{node.name}` ({node.op}) needs a variable, so the graph cannot be frozen.")


def _pass_values(node: Any, found: dict[int, int], functions: Mapping[str, Any]) -> None:
    is_loop = node.op.endswith("While")
    found = {at - node.op.endswith(("If", "Case")): each for at, each in found.items()}
    listed = node.attr["T" if is_loop else "Tin"].list.type
    found = {at: each for at, each in found.items() if at >= 0 and listed[at] == _RESOURCE}
    for hint in ("_output_shapes", "output_shapes", "_read_only_resource_inputs") if found else ():
        node.attr.pop(hint, None)
    called: Sequence[Any] = [
        each for value in node.attr.values() for each in (value.func, *value.list.func) if each.name
    ]
    for at, each in found.items():
        listed[at] = each
    for function in (functions[each.name] for each in called):
        signature = function.signature
        is_body = is_loop and signature.name == node.attr["body"].func.name
        for at, each in found.items():
            for argument in (signature.input_arg[at], *(signature.output_arg[at : at + 1] if is_body else ())):
                argument.type = each
                argument.ClearField("handle_data")
            function.arg_attr.pop(at, None)
        function.attr.pop("_input_shapes", None)
        before = {each.name: each.op for each in function.node_def}
        _take_values(function.node_def, {(signature.input_arg[at].name, 0): x for at, x in found.items()}, functions)
        # The output of a read is called "value", and that of what replaces it "output".
        renamed = {f"{x.name}:value:0": f"{x.name}:output:0" for x in function.node_def if x.op != before[x.name]}
        for inner in function.node_def:
            inner.input[:] = [renamed.get(each, each) for each in inner.input]
        function.ret.update({key: renamed.get(each, each) for key, each in function.ret.items()})
