"""The graph that a session runs, as in TensorFlow Serving: signatures, a saver, and an op that fills the resources."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from tenfold._src.core import dtypes
from tenfold._src.core.specs import TensorSpec
from tenfold._src.core.tensor import Operand, Tensor
from tenfold._src.export.meta_graph.functions import Served
from tenfold._src.export.meta_graph.state import Held, HeldAsset, HeldResource, HeldTable, HeldVariable, new_variable
from tenfold._src.export.meta_graph.structures import Structure
from tenfold._src.export.native import outlines
from tenfold._src.ops.resource import variables
from tenfold._src.ops.sparse.sparse_tensor import SparseTensorSpec
from tenfold._src.tf_ops.attributes import shape_proto
from tenfold._src.tf_ops.exporting.table import raw
from tenfold._src.tf_ops.exporting.translating import TranslatedGraph, call, function_of
from tenfold._src.tf_ops.exporting.writing import GraphDefWriter, TopLevel
from tenfold._src.wire import model_protos

_INIT_OP = "__saved_model_init_op"
_TEXT = Operand(dtypes.string, ())
# A session is given the paths of assets only when it starts, so it keeps each in a variable.
_PATH = Operand(dtypes.handle_of(dtypes.string), ())


def write(meta_graph: Any, writer: GraphDefWriter, held: Sequence[Held], served: Mapping[str, Served]) -> None:
    """`held` has every asset. Their files' names are left to be filled in."""
    graph, names = TranslatedGraph("model"), []

    def placeholder(name: str, operand: Operand) -> Tensor:
        names.append(name)
        return graph.placeholder(operand.dtype, operand.shape)

    with graph.active():
        handles = {each: _created(each, position) for position, each in enumerate(held)}
        assets = sorted((each for each in held if isinstance(each, HeldAsset)), key=lambda each: each.position)
        paths = {each: placeholder("asset_path", _TEXT) for each in assets}
        prefix = placeholder("saver_filename", _TEXT)
        stored = {each: handle for each, handle in handles.items() if each.key}
        actions = [_call(action, [prefix], stored) for action in (_save, _restore)]
        actions.append(_call(_initialise, list(paths.values()), handles))
        calls = {}
        for key, (concrete, _) in served.items():
            pairs = zip(concrete.names, concrete.graph.inputs, strict=False)
            inputs = {name: placeholder(f"{key}_{name}", each.operand) for name, each in pairs}
            captured = [variables.read(handles[x]) if x in paths else handles[x] for x in concrete.captures]
            calls[key] = inputs, call(concrete.graph, [*inputs.values(), *captured])
        graph.set_outputs([*actions, *(output for _, outputs in calls.values() for output in outputs)])
    nodes = writer.nodes(graph, names, in_order=False)
    save, restore, initialise = (nodes.name_of(each).removesuffix(":0") for each in actions)
    filled = model_protos.MetaGraphDef(
        saver_def={
            "filename_tensor_name": nodes.name_of(prefix),
            "save_tensor_name": f"{save}:0",
            "restore_op_name": restore,
            "version": "V2",
        },
        asset_file_def=[{"tensor_info": {"name": nodes.name_of(each)}} for each in paths.values()],
        collection_def={"saved_model_main_op": {"node_list": {"value": [initialise]}}},
        signature_def={
            _INIT_OP: {"outputs": {_INIT_OP: {"name": initialise, "tensor_shape": shape_proto(None)}}},
            **{key: _signature(*calls[key], served[key].outputs, nodes) for key in served},
        },
    )
    meta_graph.MergeFrom(filled)


def _created(held: Held, position: int) -> Any:
    if isinstance(held, HeldResource):
        return held.create(f"resource_{position}")
    if isinstance(held, HeldVariable):
        return new_variable(held.operand, f"{held.entry['name']}_{position}")
    return new_variable(_PATH, f"asset_{position}")


def _call(action: Any, texts: Sequence[Tensor], handles: Mapping[Held, Tensor]) -> Tensor:
    """The one output of a call of `action(texts, handles)`."""

    def function(*tensors: Tensor) -> list[Tensor]:
        return [action(tensors[: len(texts)], dict(zip(handles, tensors[len(texts) :], strict=True)))]

    inputs, name = [*texts, *handles.values()], action.__name__.lstrip("_")
    return call(function_of(name, function, [each.operand for each in inputs]), inputs, name)[0]


def _keys(handles: Mapping[Any, Tensor]) -> dict[str, dtypes.DType]:
    """The dtype of each tensor in the checkpoint that the session needs."""
    keys: dict[str, dtypes.DType] = {}
    for held in handles:
        if isinstance(held, HeldTable):
            keys |= {f"{held.key}-keys": held.table.key_dtype, f"{held.key}-values": held.table.value_dtype}
        else:
            keys[held.key] = held.operand.dtype.element
    return keys


def _save(texts: Sequence[Tensor], handles: Mapping[Held, Tensor]) -> Tensor:
    tensors: list[Tensor] = []
    for held, handle in handles.items():
        tensors += held.table.export(handle) if isinstance(held, HeldTable) else [variables.read(handle)]
    if keys := list(_keys(handles)):
        raw.SaveV2(texts[0], keys, [""] * len(keys), tensors)
    return texts[0]


def _restore(texts: Sequence[Tensor], handles: Mapping[Held, Tensor]) -> Tensor:
    if keys := _keys(handles):
        tensors = iter(raw.RestoreV2(texts[0], list(keys), [""] * len(keys), dtypes=tuple(keys.values())))
        for held, handle in handles.items():
            if isinstance(held, HeldTable):
                held.table.restore(handle, next(tensors), next(tensors))
            else:
                variables.assign(handle, next(tensors))
    return texts[0]


def _initialise(paths: Sequence[Tensor], handles: Mapping[Held, Tensor]) -> Any:
    for held, handle in handles.items():
        if isinstance(held, HeldAsset):
            variables.assign(handle, paths[held.position])
        elif isinstance(held, HeldResource):
            held.fill(handle)
    return raw.Identity(0)


def _signature(
    inputs: Mapping[str, Tensor], outputs: Sequence[Tensor], specs: Mapping[str, Any], nodes: TopLevel
) -> Any:
    def info(tensor: Tensor) -> dict[str, Any]:
        dtype = tensor.dtype.as_datatype_enum
        return {"name": nodes.name_of(tensor), "dtype": dtype, "tensor_shape": shape_proto(tensor.dims)}

    remaining, described = iter(outputs), {}
    for name, spec in specs.items():
        parts = [info(next(remaining)) for _ in outlines.specs_of(spec)]
        if isinstance(spec, TensorSpec):
            described[name] = parts[0]
        elif isinstance(spec, SparseTensorSpec):
            roles = ("indices_tensor_name", "values_tensor_name", "dense_shape_tensor_name")
            described[name] = {
                "coo_sparse": {role: part["name"] for role, part in zip(roles, parts, strict=True)},
                "dtype": spec.dtype.as_datatype_enum,
                "tensor_shape": shape_proto(spec.shape._dims),
            }
        else:
            type_spec = Structure.of(spec).fields["type_spec_value"]
            described[name] = {"composite_tensor": {"type_spec": type_spec, "components": parts}}
    return {
        "inputs": {name: info(tensor) for name, tensor in inputs.items()},
        "outputs": described,
        "method_name": "tensorflow/serving/predict",
    }
