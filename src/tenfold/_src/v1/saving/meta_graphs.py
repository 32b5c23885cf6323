"""Meta graphs: a graph with its collections and its saver, from which another program can go on training."""

from __future__ import annotations

import numbers
import warnings
from collections.abc import Sequence
from typing import Any

from google.protobuf import text_format
from google.protobuf.message import DecodeError

import tenfold as tf
from tenfold._src.checkpoint.bundle_format import read_within
from tenfold._src.core.context import context, graph_scope
from tenfold._src.core.tensor import Tensor
from tenfold._src.tf_ops.importing.nodes import port_of
from tenfold._src.tf_ops.importing.resources import VARIABLE_OPS
from tenfold._src.v1 import functions, references
from tenfold._src.v1.default import default_graph
from tenfold._src.v1.keys import GraphKeys
from tenfold._src.v1.operations import Operation
from tenfold._src.v1.variables import GraphVariable
from tenfold._src.wire.model_protos import MetaGraphDef, VariableDef
from tenfold._src.wire.paths import as_path, locate
from tenfold._version import TENSORFLOW_VERSION, __version__

# The first is the limit of the format. Text is parsed in Python, at about a megabyte a second.
MAX_BYTES, MAX_TEXT_BYTES, MAX_NESTING = (1 << 31) - 1, 1 << 25, 100
_OF_VARIABLES = (*GraphKeys._VARIABLE_COLLECTIONS, GraphKeys.GLOBAL_STEP)


def export_meta_graph(
    filename: Any = None,
    meta_info_def: Any = None,
    graph_def: Any = None,
    saver_def: Any = None,
    collection_list: Sequence[str] | None = None,
    as_text: bool = False,
    graph: Any = None,
    export_scope: str | None = None,
    clear_devices: bool = False,
    clear_extraneous_savers: bool = False,
    strip_default_attrs: bool = False,
    save_debug_info: bool = False,
    **kwargs: Any,
) -> Any:
    """The `MetaGraphDef` of `graph`, or else of the default one. It is also written to `filename`, if that is given."""
    if export_scope:
        raise NotImplementedError("`export_scope` is not supported. Export the whole graph.")
    if context.graph is None and graph is None:
        raise RuntimeError("Exporting/importing meta graphs is not supported when eager execution is enabled.")
    graph = graph or default_graph()
    versions = {"tensorflow_version": TENSORFLOW_VERSION, "tensorflow_git_version": f"tenfold-{__version__}"}
    meta_graph = MetaGraphDef(meta_info_def=meta_info_def or versions, saver_def=saver_def)
    meta_graph.graph_def.CopyFrom(graph.as_graph_def() if graph_def is None else graph_def)
    handles = {node.name for node in meta_graph.graph_def.node if node.op == "VarHandleOp"}
    for key in graph.get_all_collection_keys() if collection_list is None else collection_list:
        if values := graph.get_collection(key):
            _write_collection(meta_graph, key, values, handles)
    if filename is not None:
        functions.write_message(meta_graph, as_path(filename), as_text)
    return meta_graph


def _write_collection(meta_graph: Any, key: str, values: list[Any], handles: set[str]) -> None:
    def all_are(kinds: Any) -> bool:
        return all(isinstance(each, kinds) for each in values)

    items: list[Any] = values
    if key in _OF_VARIABLES and all_are(tf.Variable):
        kind, items = "bytes_list", [_variable_def(each, handles).SerializeToString() for each in values]
    elif key == GraphKeys.SAVERS:
        kind, items = "bytes_list", [each.to_proto().SerializeToString() for each in values if each.to_proto()]
    elif all_are(Tensor | Operation | tf.Variable):
        kind, items = "node_list", [each.name for each in values]
    elif all_are(str | bytes):
        kind, items = "bytes_list", list(map(tf.compat.as_bytes, values))
    elif all_are(numbers.Real):
        kind = "int64_list" if all_are(numbers.Integral) else "float_list"
    else:
        if key != GraphKeys.SAVEABLE_OBJECTS:
            warnings.warn(f"The collection {key!r} is not saved, since it holds {values[0]!r:.80}.", stacklevel=3)
        return
    getattr(meta_graph.collection_def[key], kind).value.extend(items)


def _variable_def(variable: Any, handles: set[str]) -> Any:
    return VariableDef(
        variable_name=f"{variable.op.name}:0",
        initializer_name=variable.initializer.name,
        snapshot_name=getattr(variable.snapshot, "name", None),
        initial_value_name=getattr(variable.initial_value, "name", None),
        is_resource=variable.op.name in handles,
        trainable=variable.trainable,
        synchronization=variable.synchronization.value,
        aggregation=variable.aggregation.value,
    )


def read(meta_graph_or_file: Any) -> Any:
    if isinstance(meta_graph_or_file, MetaGraphDef):
        return meta_graph_or_file
    if not locate(path := as_path(meta_graph_or_file)).is_file():
        raise OSError(f"File does not exist. Received: {path}.")
    data = read_within(path, MAX_BYTES)
    try:
        try:
            return MetaGraphDef.FromString(data)
        except DecodeError:
            if len(data) > MAX_TEXT_BYTES:
                raise
        options: dict[str, Any] = {"allow_unknown_field": True, "max_recursion_depth": MAX_NESTING}
        return text_format.Parse(data.decode(), MetaGraphDef(), **options)
    except (DecodeError, text_format.Error, ValueError, RecursionError) as error:
        raise OSError(f"Cannot parse file {path} as a meta graph: {error!s:.200}") from None


def bring_in(meta_graph: Any, scope: str | None, input_map: Any = None) -> tuple[str, dict[str, Any]]:
    """Gives the prefix that its names have got, and its global variables by their former names."""
    if context.graph is None:
        raise RuntimeError("Exporting/importing meta graphs is not supported when eager execution is enabled.")
    graph = default_graph()
    prefix = f"{graph.unique_name(scope)}/" if scope else ""
    functions.import_graph_def(meta_graph.graph_def, input_map, name=prefix)
    found: dict[str, Any] = {}
    for key, collection in sorted(meta_graph.collection_def.items()):
        kind = collection.WhichOneof("kind")
        values = list(getattr(collection, kind).value) if kind and key != GraphKeys.SAVERS else []
        if key in _OF_VARIABLES and kind == "bytes_list":
            values = [_variable(graph, VariableDef.FromString(each), prefix) for each in values]
        elif kind == "node_list":
            values = [graph.as_graph_element(prefix + each) for each in values]
        graph.get_collection_ref(key).extend(values)
        if key == GraphKeys.GLOBAL_VARIABLES:
            found = {each.op.name.removeprefix(prefix): each for each in values}
    for each in graph.get_collection(GraphKeys.TRAINABLE_VARIABLES):
        if isinstance(each, GraphVariable):
            each._storage.trainable = True
    return prefix, found


def _variable(graph: Any, described: Any, prefix: str) -> GraphVariable:
    op = graph.get_operation_by_name(prefix + port_of(described.variable_name)[0])
    if (known := graph.variables.get(op)) is not None:
        return known
    if op.type not in VARIABLE_OPS or op.inputs:
        raise ValueError(f"The meta graph lists {op!r} as a variable.")
    variable = GraphVariable(graph, op.part.imported.resource_of(op._node.name).handle, op, op.type == "VarHandleOp")
    variable._storage.name = f"{op.name}:0"
    names = described.initializer_name, described.snapshot_name, described.initial_value_name
    elements = [graph.as_graph_element(prefix + each) if each else None for each in names]
    variable.initializer, variable.snapshot, variable._initial_value = elements
    return variable


def convert_variables_to_constants(
    sess: Any,
    input_graph_def: Any,
    output_node_names: Sequence[str],
    variable_names_whitelist: Sequence[str] | None = None,
    variable_names_blacklist: Sequence[str] | None = None,
) -> Any:
    """A `GraphDef` of what these nodes need, with the values that `sess` has as constants in place of variables."""
    graph_def = functions.extract_sub_graph(input_graph_def, output_node_names)
    names = [node.name for node in graph_def.node if node.op in VARIABLE_OPS]
    names = [each for each in names if variable_names_whitelist is None or each in variable_names_whitelist]
    names = [each for each in names if each not in (variable_names_blacklist or ())]
    with graph_scope(None):
        values: dict[str, Any] = dict(zip(names, map(tf.constant, sess.run([f"{x}:0" for x in names])), strict=True))
    references.use_constants(graph_def, values)
    return graph_def
