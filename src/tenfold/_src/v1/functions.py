"""The public functions on graphs. They import the rest when they are called, since that loads `protobuf`."""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from tenfold._src.ir.graph import GRAPH_DEF_WRITERS, Graph
from tenfold._src.v1.graph import NamedGraph
from tenfold._src.wire.paths import as_text as path_text, file_errors, locate


def import_graph_def(
    graph_def: Any,
    input_map: Mapping[str, Any] | None = None,
    return_elements: Sequence[str] | None = None,
    name: str | None = None,
    producer_op_list: Any = None,
) -> list[Any] | None:
    """Add a `GraphDef` to the function that is being made, and give the tensors and operations that are named.

    `input_map` replaces some of its tensors. In a `tf.Graph`, and under `wrap_function`, its nodes can be found later,
    with the prefix `name` or else "import". Anywhere else, just what `return_elements` need is run.
    """
    from tenfold._src.v1 import importing

    return importing.import_graph_def(graph_def, input_map, return_elements, name)


def wrap_function(fn: Callable[..., Any], signature: Sequence[Any], name: str | None = None) -> Any:
    """Call `fn` once, with a placeholder for each spec in `signature`, and give a function that runs the graph.

    Its Python is not converted. The result's `prune` makes a function of any part of the graph.
    """
    from tenfold._src.v1 import wrapping

    return wrapping.wrap_function(fn, signature, name)


def write_graph(graph_or_graph_def: Any, logdir: Any, name: str, as_text: bool = True) -> str:
    """Write a graph to the file `name` in `logdir`, as text or in binary, and give its path."""
    graph_def = graph_or_graph_def.as_graph_def() if isinstance(graph_or_graph_def, Graph) else graph_or_graph_def
    write_message(graph_def, path := os.path.join(path_text(logdir), path_text(name)), as_text)
    return path


def write_message(message: Any, path: str, as_text: bool) -> None:
    from google.protobuf import text_format

    data = text_format.MessageToBytes(message) if as_text else message.SerializeToString(deterministic=True)
    with file_errors():
        locate(path).parent.make_folders()
        with locate(path).replacing() as file:
            file.write(data)


def extract_sub_graph(graph_def: Any, dest_nodes: Sequence[str]) -> Any:
    """A `GraphDef` of the nodes that those named `dest_nodes` need."""
    from tenfold._src.tf_ops.importing.nodes import needed
    from tenfold._src.v1 import importing

    imported = importing.ImportedGraph(found := importing.own_copy(graph_def))
    if isinstance(dest_nodes, str):
        raise TypeError(f"`dest_nodes` must be a list of names, but got {dest_nodes!r}.")
    if unknown := [name for name in dest_nodes if name not in imported.nodes]:
        raise AssertionError(f"{unknown[0]} is not in the graph.")
    kept = sorted(needed(imported.nodes, dest_nodes, ()), key=lambda node: node.position)
    return type(found)(node=[node.proto for node in kept], library=found.library, versions=found.versions)


def _graph_def_of(graph: Graph) -> Any:
    from tenfold._src.v1 import freezing, graph_defs

    if isinstance(graph, NamedGraph):
        return graph_defs.graph_def_of(graph)
    return freezing.graph_def_of(graph)


GRAPH_DEF_WRITERS.append(_graph_def_of)
