"""TensorFlow's tool `freeze_graph`: a graph and a checkpoint as one `GraphDef`."""

from __future__ import annotations

from typing import Any

import tenfold as tf
from tenfold._src.tf_ops.importing.resources import VARIABLE_OPS
from tenfold._src.v1.functions import write_message
from tenfold._src.v1.saving import graph_tools, meta_graphs
from tenfold._src.v1.saving.saver import Saver, checkpoint_exists, import_meta_graph
from tenfold._src.v1.variables import variable_of
from tenfold._src.wire.graph_protos import GraphDef
from tenfold._src.wire.model_protos import SaverDef
from tenfold._src.wire.paths import as_path


def _names(listed: str | None) -> list[str]:
    return [each for each in (listed or "").replace(" ", "").split(",") if each]


def freeze_graph(
    input_graph: Any,
    input_saver: Any,
    input_binary: bool,
    input_checkpoint: Any,
    output_node_names: str,
    restore_op_name: Any,
    filename_tensor_name: Any,
    output_graph: Any,
    clear_devices: bool,
    initializer_nodes: str,
    variable_names_whitelist: str = "",
    variable_names_denylist: str = "",
    input_meta_graph: Any = None,
    input_saved_model_dir: Any = None,
    saved_model_tags: str = "serve",
    checkpoint_version: int = 2,
) -> Any:
    """`freeze_graph_with_def_protos`, for messages that are in files."""
    return freeze_graph_with_def_protos(
        input_graph and meta_graphs.read(input_graph, GraphDef),
        input_saver and meta_graphs.read(input_saver, SaverDef),
        input_checkpoint,
        output_node_names,
        restore_op_name,
        filename_tensor_name,
        output_graph,
        clear_devices,
        initializer_nodes,
        variable_names_whitelist,
        variable_names_denylist,
        input_meta_graph and meta_graphs.read(input_meta_graph),
        input_saved_model_dir,
        _names(saved_model_tags),
    )


def freeze_graph_with_def_protos(
    input_graph_def: Any,
    input_saver_def: Any,
    input_checkpoint: Any,
    output_node_names: str,
    restore_op_name: Any,
    filename_tensor_name: Any,
    output_graph: Any,
    clear_devices: bool,
    initializer_nodes: str,
    variable_names_whitelist: str = "",
    variable_names_denylist: str = "",
    input_meta_graph_def: Any = None,
    input_saved_model_dir: Any = None,
    saved_model_tags: Any = None,
    checkpoint_version: int = 2,
) -> Any:
    """What the output nodes need, with constants for variables. It is written to `output_graph`, if that is given.

    Names are separated by commas. The values come from the checkpoint, or else from the saved model.
    """
    if not input_saved_model_dir and not checkpoint_exists(input_checkpoint):
        raise ValueError(f"Input checkpoint '{input_checkpoint}' doesn't exist!")
    if not _names(output_node_names):
        raise ValueError("`output_node_names` must have the name of at least one node.")
    with tf.Graph().as_default(), tf.compat.v1.Session() as session:
        if input_saved_model_dir:
            whole = tf.compat.v1.saved_model.load(session, saved_model_tags or [], input_saved_model_dir).graph_def
        elif input_meta_graph_def:
            whole = input_meta_graph_def.graph_def
            if (saver := import_meta_graph(input_meta_graph_def)) is not None:
                saver.restore(session, input_checkpoint)
        else:
            tf.import_graph_def(whole := input_graph_def, name="")
            if input_saver_def:
                Saver(saver_def=input_saver_def).restore(session, input_checkpoint)
            else:
                _restore_by_name(session, input_checkpoint)
        session.run(_names(initializer_nodes))
        chosen = _names(variable_names_whitelist) or None, _names(variable_names_denylist)
        frozen = graph_tools.convert_variables_to_constants(session, whole, _names(output_node_names), *chosen)
    for node in frozen.node if clear_devices else ():
        node.ClearField("device")
    if output_graph:
        write_message(frozen, as_path(output_graph), as_text=False)
    return frozen


def _restore_by_name(session: Any, prefix: Any) -> None:
    stored = tf.train.load_checkpoint(prefix).get_variable_to_shape_map()
    listed = [each for each in session.graph.get_operations() if each.type in VARIABLE_OPS and each.name in stored]
    Saver(list(map(variable_of, listed)), allow_empty=True).restore(session, prefix)
