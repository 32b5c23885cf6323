"""Writing a session's graph and variables as a SavedModel."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from typing import Any

import tenfold as tf
from tenfold._src.v1.collecting import get_collection, tables_initializer
from tenfold._src.v1.functions import write_message
from tenfold._src.v1.keys import GraphKeys
from tenfold._src.v1.saving.saver import Saver
from tenfold._src.v1.saving.signatures import predict_signature_def
from tenfold._src.wire.model_protos import SavedModel
from tenfold._src.wire.paths import as_path, locate

MAIN_OP_KEY, LEGACY_INIT_OP_KEY = "saved_model_main_op", "legacy_init_op"


class Builder:
    """Writes a SavedModel, with one graph for each set of tags, to a folder that is new or empty."""

    def __init__(self, export_dir: Any) -> None:
        self._folder = as_path(export_dir)
        if locate(self._folder).exists() and locate(self._folder).names():
            raise AssertionError(
                f"Export directory {self._folder} already exists, and isn't empty. Please choose a different export "
                "directory, or delete all the contents of the specified directory."
            )
        self._model = SavedModel(saved_model_schema_version=1)
        # By an asset's path: its name in the model.
        self._assets: dict[str, str] = {}

    def add_meta_graph_and_variables(
        self,
        sess: Any,
        tags: Sequence[str],
        signature_def_map: Mapping[str, Any] | None = None,
        assets_collection: Sequence[Any] | None = None,
        legacy_init_op: Any = None,
        clear_devices: bool = False,
        main_op: Any = None,
        strip_default_attrs: bool = False,
        saver: Any = None,
    ) -> None:
        """Add the first graph, and write the values that its variables have in `sess`. Loading runs `main_op`."""
        if self._model.meta_graphs:
            raise AssertionError("The variables have been saved already. Please invoke `add_meta_graph()` instead.")
        with sess.graph.as_default():
            saver = saver or Saver(allow_empty=True)
            prefix = os.path.join(self._folder, "variables", "variables")
            saver.save(sess, prefix, write_meta_graph=False, write_state=False)
            self._add(tags, signature_def_map, assets_collection, legacy_init_op if main_op is None else main_op, saver)

    def add_meta_graph(
        self,
        tags: Sequence[str],
        signature_def_map: Mapping[str, Any] | None = None,
        assets_collection: Sequence[Any] | None = None,
        legacy_init_op: Any = None,
        clear_devices: bool = False,
        main_op: Any = None,
        strip_default_attrs: bool = False,
        saver: Any = None,
    ) -> None:
        """Add the default graph, which uses the variables that have been saved."""
        if not self._model.meta_graphs:
            raise AssertionError("No variables are saved yet. Please invoke `add_meta_graph_and_variables()` first.")
        saver = saver or Saver(allow_empty=True)
        self._add(tags, signature_def_map, assets_collection, legacy_init_op if main_op is None else main_op, saver)

    def _add(self, tags: Sequence[str], signatures: Any, assets: Any, main_op: Any, saver: Any) -> None:
        if main_op is None and get_collection(GraphKeys.TABLE_INITIALIZERS):
            main_op = tables_initializer()  # Tables need none here, so the program may not have thought of it.
        meta_graph = saver.export_meta_graph()
        meta_graph.meta_info_def.tags.extend(tags)
        if saver._var_list == []:
            meta_graph.ClearField("saver_def")
        if main_op is not None:
            meta_graph.collection_def[MAIN_OP_KEY].node_list.value[:] = [getattr(main_op, "op", main_op).name]
        for key, signature in (signatures or {}).items():
            meta_graph.signature_def[key].CopyFrom(signature)
        for tensor in assets or ():
            name = self._copied(os.fsdecode(tf.get_static_value(tensor)))
            meta_graph.asset_file_def.add(tensor_info={"name": tensor.name}, filename=name)
        self._model.meta_graphs.append(meta_graph)

    def _copied(self, path: str) -> str:
        if path not in self._assets:
            name = os.path.basename(path)
            self._assets[path] = f"{name}_{len(self._assets)}" if name in self._assets.values() else name
            tf.io.gfile.makedirs(home := os.path.join(self._folder, "assets"))
            tf.io.gfile.copy(path, os.path.join(home, self._assets[path]))
        return self._assets[path]

    def save(self, as_text: bool = False, experimental_image_format: bool = False) -> bytes:
        """Write the graphs, and give the path of their file."""
        if experimental_image_format:
            raise NotImplementedError("`experimental_image_format` is not supported.")
        path = os.path.join(self._folder, "saved_model.pbtxt" if as_text else "saved_model.pb")
        write_message(self._model, path, as_text)
        return os.fsencode(path)


def simple_save(
    session: Any, export_dir: Any, inputs: Mapping[str, Any], outputs: Mapping[str, Any], legacy_init_op: Any = None
) -> None:
    """Write a SavedModel for serving, whose default signature goes from `inputs` to `outputs`."""
    builder, signatures = Builder(export_dir), {"serving_default": predict_signature_def(inputs, outputs)}
    assets = session.graph.get_collection(GraphKeys.ASSET_FILEPATHS)
    builder.add_meta_graph_and_variables(session, ["serve"], signatures, assets, main_op=legacy_init_op)
    builder.save()
