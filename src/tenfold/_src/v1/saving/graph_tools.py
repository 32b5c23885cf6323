"""Making a `GraphDef` ready to serve: freezing its variables, and dropping what only training needs."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import tenfold as tf
from tenfold._src.core.context import graph_scope
from tenfold._src.tf_ops.importing.nodes import port_of
from tenfold._src.tf_ops.importing.resources import VARIABLE_OPS
from tenfold._src.v1 import references
from tenfold._src.v1.functions import extract_sub_graph
from tenfold._src.v1.importing import own_copy


def convert_variables_to_constants(
    sess: Any,
    input_graph_def: Any,
    output_node_names: Sequence[str],
    variable_names_whitelist: Sequence[str] | None = None,
    variable_names_blacklist: Sequence[str] | None = None,
) -> Any:
    """A `GraphDef` of what these nodes need, with the values that `sess` has as constants in place of variables."""
    graph_def = extract_sub_graph(input_graph_def, output_node_names)
    names = [node.name for node in graph_def.node if node.op in VARIABLE_OPS]
    names = [each for each in names if variable_names_whitelist is None or each in variable_names_whitelist]
    names = [each for each in names if each not in (variable_names_blacklist or ())]
    with graph_scope(None):
        values: dict[str, Any] = dict(zip(names, map(tf.constant, sess.run([f"{x}:0" for x in names])), strict=True))
    references.use_constants(graph_def, values)
    return graph_def


def remove_training_nodes(input_graph: Any, protected_nodes: Sequence[str] | None = None) -> Any:
    """A `GraphDef` without the nodes that only pass a tensor on or check it, apart from `protected_nodes`."""
    graph_def = own_copy(input_graph)
    inputs = {each for node in graph_def.node for each in node.input}
    # One with a control edge, or that another is placed beside, does more than pass its input on.
    kept = {*(protected_nodes or ()), *(each[1:] for each in inputs if each.startswith("^"))}
    kept |= {
        x.decode().removeprefix("loc:@")
        for node in graph_def.node
        if "_class" in node.attr
        for x in node.attr["_class"].list.s
    }
    sources = {
        node.name: node.input[0]
        for node in graph_def.node
        if node.op in ("Identity", "CheckNumerics") and len(node.input) == 1 and node.name not in kept
    }
    nodes = [node for node in graph_def.node if node.name not in sources]
    for node in nodes:
        for position in range(len(node.input)):
            seen = set()
            while (name := port_of(node.input[position])[0]) in sources and name not in seen:
                seen.add(name)
                node.input[position] = sources[name]
    return type(graph_def)(node=nodes, library=graph_def.library, versions=graph_def.versions)
