"""`tf.saved_model.load`, which chooses between tenfold's own description of a model and TensorFlow's."""

from __future__ import annotations

import os
from collections.abc import Mapping
from typing import Any, Protocol

from tenfold._src.checkpoint import chief, model_file, model_folder
from tenfold._src.core import nest
from tenfold._src.export.native import loading as native
from tenfold._src.export.native.adopting import Adoption, Misfit
from tenfold._src.export.native.options import LoadOptions
from tenfold._src.export.tensorflow import loading as tensorflow
from tenfold._src.wire.paths import as_path, locate


class Loader(Protocol):
    tags: list[str]

    @property
    def assets(self) -> list[str]:
        """The paths of the model's files."""

    def root(self, options: LoadOptions, adoption: Adoption) -> Any: ...


def contains_saved_model(export_dir: Any) -> bool:
    """Whether the folder holds a saved model, tenfold's or TensorFlow's. Nothing in it is checked."""
    path = as_path(export_dir)
    return model_folder.holds_tensorflow_model(path) or model_folder.description_in(path) is not None


def load(export_dir: Any, tags: Any = None, options: LoadOptions | None = None) -> Any:
    """The object that tenfold or TensorFlow saved in `export_dir`, with its variables, functions and `signatures`.

    It needs none of the original classes, and runs no Python from the folder. Each function holds all that it uses, and
    can be called, differentiated, staged and saved as any other can. `tags` chooses among a model's graphs.
    """
    return _loader(export_dir, tags).root(options or LoadOptions(), Adoption({}))


def load_into(export_dir: Any, filters: Any, tags: Any = None, options: LoadOptions | None = None) -> dict[str, Any]:
    """The objects at the paths in `filters`, which may be a dictionary that gives some of them. See `Adoption`."""
    adoption = Adoption(filters if isinstance(filters, Mapping) else dict.fromkeys(filters))
    try:
        _loader(export_dir, tags).root(options or LoadOptions(), adoption)
    except Misfit as error:
        raise ValueError(*error.args) from None
    return adoption.loaded


def _loader(export_dir: Any, tags: Any) -> Loader:
    path = as_path(export_dir)
    chief.wait_for(os.path.join(path, model_file.NAME))
    loaders = loaders_of(path)
    wanted = None if tags is None else set(tags if isinstance(tags, set | frozenset) else nest.flatten(tags))
    chosen = [each for each in loaders if wanted in (None, set(each.tags))]
    if not chosen or (wanted is None and len(chosen) > 1):
        found = " or ".join(str(each.tags) for each in loaders)
        advice = "Leave it out" if len(loaders) == 1 else "Pass one of those lists"
        raise _WrongTags(f"The model at {export_dir} has the tags {found}, but got `tags={tags!r}`. {advice}.")
    return chosen[0]


class _WrongTags(ValueError, RuntimeError):
    """TensorFlow raises the second for a model of its version 1."""


def loaders_of(path: str) -> list[Loader]:
    """One for each graph in the folder."""
    if contents := model_folder.read(path):
        return [native.Loader(contents)]
    require_model(path)
    return list(tensorflow.loaders_of(path))


def require_model(path: str) -> None:
    """Raise unless the folder has the file that TensorFlow reads."""
    chief.wait_for(os.path.join(path, model_file.NAME))
    if model_folder.holds_tensorflow_model(path):
        return
    raise OSError(
        f"SavedModel file does not exist at: {os.path.join(path, 'saved_model.pb')}. {advice_on(path)}".strip()
    )


def advice_on(path: str) -> str:
    """What to do with a path that is easily taken for a saved model's folder. For any other it is empty."""
    if path.endswith((".keras", ".h5")):
        return "For a Keras file, use `keras.models.load_model`."
    if path.endswith((".pb", ".pbtxt")):
        return "Give the model's folder. For a frozen graph, use `tf.graph_util.import_graph_def`."
    if versions := _versions_in(path):
        return f"That folder holds versions of a model. The latest is {os.path.join(path, versions[-1])}."
    return ""


def _versions_in(path: str) -> list[str]:
    """The numbered folders in `path` that hold models, as they do for TensorFlow Serving, in order."""
    try:
        names = [name for name in locate(path).names() if name.isdecimal()]
    except OSError:
        return []
    names = [name for name in names if model_folder.holds_tensorflow_model(os.path.join(path, name))]
    return sorted(names, key=int)
