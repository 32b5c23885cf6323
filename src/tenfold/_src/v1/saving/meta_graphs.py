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
from tenfold._src.core.context import context
from tenfold._src.core.tensor import Tensor
from tenfold._src.tf_ops.importing.nodes import port_of
from tenfold._src.v1 import functions
from tenfold._src.v1.default import default_graph
from tenfold._src.v1.keys import GraphKeys
from tenfold._src.v1.operations import Operation
from tenfold._src.v1.partitions import SaveSliceInfo, key_of, slice_of
from tenfold._src.v1.saving import scoped
from tenfold._src.v1.variables import GraphVariable, variable_of
from tenfold._src.wire.model_protos import MetaGraphDef, VariableDef
from tenfold._src.wire.paths import as_path, locate
from tenfold._version import TENSORFLOW_VERSION, __version__

# The first is the limit of the format. Text is parsed in Python, at about a megabyte a second.
MAX_BYTES, MAX_TEXT_BYTES, MAX_NESTING = (1 << 31) - 1, 1 << 25, 100
_NEEDS_A_GRAPH = "Exporting/importing meta graphs is not supported when eager execution is enabled."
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
    """The `MetaGraphDef` of `graph`, or else of the default one. It is also written to `filename`, if that is given.

    With `export_scope` it has only that name scope. What that takes from outside, an import must give in `input_map`.
    """
    if context.graph is None and graph is None:
        raise RuntimeError(_NEEDS_A_GRAPH)
    graph = graph or default_graph()
    versions = {"tensorflow_version": TENSORFLOW_VERSION, "tensorflow_git_version": f"tenfold-{__version__}"}
    saver_def = scoped.saver_within(saver_def, export_scope) if export_scope else saver_def
    meta_graph = MetaGraphDef(meta_info_def=meta_info_def or versions, saver_def=saver_def)
    meta_graph.graph_def.CopyFrom(graph.as_graph_def() if graph_def is None else graph_def)
    handles = {node.name for node in meta_graph.graph_def.node if node.op == "VarHandleOp"}
    for key in graph.get_all_collection_keys() if collection_list is None else collection_list:
        values = [
            x for x in graph.get_collection(key) if not hasattr(x, "name") or scoped.is_within(x.name, export_scope)
        ]
        if values:
            _write_collection(meta_graph, key, values, handles, export_scope)
    if export_scope:
        scoped.narrow(meta_graph, export_scope)
    if filename is not None:
        functions.write_message(meta_graph, as_path(filename), as_text)
    return meta_graph


def _write_collection(meta_graph: Any, key: str, values: list[Any], handles: set[str], scope: str | None) -> None:
    def all_are(kinds: Any) -> bool:
        return all(isinstance(each, kinds) for each in values)

    items: list[Any] = values
    if key in _OF_VARIABLES and all_are(tf.Variable):
        kind, items = "bytes_list", [_variable_def(each, handles, scope).SerializeToString() for each in values]
    elif key == GraphKeys.SAVERS:
        kind, items = "bytes_list", [x.to_proto(scope).SerializeToString() for x in values if x.to_proto(scope)]
    elif all_are(Tensor | Operation | tf.Variable):
        kind, items = "node_list", [scoped.stripped(each.name, scope) for each in values]
    elif all_are(str | bytes):
        kind, items = "bytes_list", list(map(tf.compat.as_bytes, values))
    elif all_are(numbers.Real):
        kind = "int64_list" if all_are(numbers.Integral) else "float_list"
    else:
        if key != GraphKeys.SAVEABLE_OBJECTS:
            warnings.warn(f"The collection {key!r} is not saved, since it holds {values[0]!r:.80}.", stacklevel=3)
        return
    getattr(meta_graph.collection_def[key], kind).value.extend(items)


def _variable_def(variable: Any, handles: set[str], scope: str | None) -> Any:
    def name_of(element: Any) -> str | None:
        return (
            None
            if element is None or not scoped.is_within(element.name, scope)
            else scoped.stripped(element.name, scope)
        )

    place = slice_of(variable)
    return VariableDef(
        variable_name=f"{name_of(variable.op)}:0",
        initializer_name=name_of(variable.initializer),
        snapshot_name=name_of(variable.snapshot),
        initial_value_name=name_of(variable.initial_value),
        save_slice_info_def=place and vars(place) | {"full_name": scoped.stripped(place.full_name, scope)},
        is_resource=variable.op.name in handles,
        trainable=variable.trainable,
        synchronization=variable.synchronization.value,
        aggregation=variable.aggregation.value,
    )


def read(message_or_file: Any, kind: Any = MetaGraphDef) -> Any:
    """A file may be in binary or in text."""
    if isinstance(message_or_file, kind):
        return message_or_file
    if not locate(path := as_path(message_or_file)).is_file():
        raise OSError(f"File does not exist. Received: {path}.")
    data = read_within(path, MAX_BYTES)
    try:
        try:
            return kind.FromString(data)
        except DecodeError:
            if len(data) > MAX_TEXT_BYTES:
                raise
        options: dict[str, Any] = {"allow_unknown_field": True, "max_recursion_depth": MAX_NESTING}
        return text_format.Parse(data.decode(), kind(), **options)
    except (DecodeError, text_format.Error, ValueError, RecursionError) as error:
        raise OSError(f"Cannot parse file {path} as a {kind.__name__}: {error!s:.200}") from None


def bring_in(meta_graph: Any, scope: str | None, input_map: Any = None) -> tuple[str, dict[str, Any]]:
    """Gives the prefix that its names have got, and its global variables by their former names."""
    if context.graph is None:
        raise RuntimeError(_NEEDS_A_GRAPH)
    graph = default_graph()
    prefix = f"{graph.unique_name(scope)}/" if scope else ""
    functions.import_graph_def(*scoped.bound(meta_graph, input_map), name=prefix)
    found: dict[str, Any] = {}
    for key, collection in sorted(meta_graph.collection_def.items()):
        kind = collection.WhichOneof("kind")
        values = (
            list(getattr(collection, kind).value) if kind and key not in (GraphKeys.SAVERS, scoped.UNBOUND_KEY) else []
        )
        if key in _OF_VARIABLES and kind == "bytes_list":
            values = [_variable(graph, VariableDef.FromString(each), prefix) for each in values]
        elif kind == "node_list":
            values = [graph.as_graph_element(prefix + each) for each in values]
        graph.get_collection_ref(key).extend(values)
        if key == GraphKeys.GLOBAL_VARIABLES:
            for each in values:
                found.setdefault(key_of(each).removeprefix(prefix), []).append(each)
    for each in graph.get_collection(GraphKeys.TRAINABLE_VARIABLES):
        if isinstance(each, GraphVariable):
            each._storage.trainable = True
    return prefix, found


def _variable(graph: Any, described: Any, prefix: str) -> GraphVariable:
    op = graph.get_operation_by_name(prefix + port_of(described.variable_name)[0])
    if not isinstance(variable := variable_of(op), GraphVariable):
        raise ValueError(f"The meta graph lists {op!r} as a variable.")
    if described.HasField("save_slice_info_def"):
        place = described.save_slice_info_def
        sizes = map(list, (place.full_shape, place.var_offset, place.var_shape))
        variable._save_slice_info = SaveSliceInfo(prefix + place.full_name, *sizes)
    names = described.initializer_name, described.snapshot_name, described.initial_value_name
    elements = [graph.as_graph_element(prefix + each) if each else None for each in names]
    variable.initializer, variable.snapshot, variable._initial_value = elements
    return variable
