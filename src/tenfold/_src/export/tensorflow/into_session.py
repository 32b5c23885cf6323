"""`tf.compat.v1.saved_model.load`: a SavedModel's graph and variables, in a session."""

from __future__ import annotations

import os
from collections.abc import Iterable
from typing import Any

from tenfold._src.export.tensorflow.files import Folder
from tenfold._src.v1.saving.saved_models import LEGACY_INIT_OP_KEY, MAIN_OP_KEY
from tenfold._src.v1.saving.saver import import_meta_graph
from tenfold._src.wire.model_protos import AssetFileDef
from tenfold._src.wire.paths import as_path, locate

_INIT_KEY = "__saved_model_init_op"


def load(sess: Any, tags: Iterable[str], export_dir: Any, import_scope: str | None = None, **saver_kwargs: Any) -> Any:
    """Add the graph with these tags to that of `sess`, restore its variables and fill its tables. Gives the meta graph.

    As with `import_meta_graph`, the graph's ops run as they are written, so load only a model that you trust.
    """
    folder = Folder(as_path(export_dir))
    if not locate(folder.description).is_file():
        raise OSError(f"SavedModel file does not exist at: {folder.path}/{{saved_model.pbtxt|saved_model.pb}}")
    offered = folder.meta_graphs()
    meta_graph = next((each for each in offered if set(each.meta_info_def.tags) == set(tags)), None)
    if meta_graph is None:
        found = [set(each.meta_info_def.tags) for each in offered]
        raise RuntimeError(
            f"MetaGraphDef associated with tags {tags} could not be found in SavedModel. It has {found}."
        )
    with sess.graph.as_default():
        prefix = f"{sess.graph.unique_name(import_scope, False)}/" if import_scope else ""
        saver = import_meta_graph(meta_graph, import_scope=import_scope, **saver_kwargs)
    if saver is not None:
        saver.restore(sess, os.fspath(folder.checkpoint().index_path).removesuffix(".index"))
    listed = [AssetFileDef.FromString(each.value) for each in _collection(meta_graph, "saved_model_assets", "any_list")]
    assets = {prefix + x.tensor_info.name: folder.asset(x.filename) for x in meta_graph.asset_file_def or listed}
    names = _collection(meta_graph, MAIN_OP_KEY) or _collection(meta_graph, LEGACY_INIT_OP_KEY)
    if _INIT_KEY in meta_graph.signature_def:
        names = [each.name for each in meta_graph.signature_def[_INIT_KEY].outputs.values()]
    sess.run([prefix + each for each in names], assets)
    return meta_graph


def _collection(meta_graph: Any, key: str, kind: str = "node_list") -> list[Any]:
    return list(getattr(meta_graph.collection_def[key], kind).value) if key in meta_graph.collection_def else []
