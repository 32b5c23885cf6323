"""Loading one graph of a SavedModel."""

from __future__ import annotations

import functools
from typing import Any

from tenfold._src.export.native.adopting import Adoption
from tenfold._src.export.native.options import LoadOptions
from tenfold._src.export.tensorflow.files import Folder
from tenfold._src.export.tensorflow.objects import ObjectReader
from tenfold._src.export.tensorflow.v1_reading import SessionReader
from tenfold._src.wire.model_protos import AssetFileDef


def loaders_of(path: str) -> list[Loader]:
    folder = Folder(path)
    return [Loader(folder, each) for each in folder.meta_graphs()]


class Loader:
    def __init__(self, folder: Folder, meta_graph: Any) -> None:
        self._folder, self._meta_graph = folder, meta_graph
        self.tags = list(meta_graph.meta_info_def.tags)

    @functools.cached_property
    def _asset_files(self) -> list[Any]:
        """Older models have them in a collection."""
        collections = self._meta_graph.collection_def
        packed = collections["saved_model_assets"].any_list.value if "saved_model_assets" in collections else ()
        return list(self._meta_graph.asset_file_def) or [AssetFileDef.FromString(each.value) for each in packed]

    @property
    def assets(self) -> list[str]:
        return [self._folder.asset(each.filename) for each in self._asset_files]

    def root(self, options: LoadOptions, adoption: Adoption) -> Any:
        meta_graph = self._meta_graph
        with self._folder.reading():
            if meta_graph.HasField("object_graph_def"):
                reader = ObjectReader(self._folder, meta_graph, self.assets, options, adoption)
                root, made = reader.root(), reader.made
                if options.experimental_load_function_aliases:
                    vars(root)["function_aliases"] = reader.aliases()
            else:
                tensors = [each.tensor_info.name for each in self._asset_files]
                root = SessionReader(
                    self._folder, meta_graph, dict(zip(tensors, self.assets, strict=True)), options
                ).root()
                adoption.locate([{}])
                made = {0: root}
        adoption.finish(made.__getitem__)
        if hasattr(root, "__dict__"):
            info = meta_graph.meta_info_def
            vars(root).update(
                tensorflow_version=info.tensorflow_version, tensorflow_git_version=info.tensorflow_git_version
            )
        return root
