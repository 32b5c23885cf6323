"""The files of a SavedModel. None is read that lies outside its folder."""

from __future__ import annotations

import contextlib
import functools
import os
from collections.abc import Iterator
from typing import Any

from google.protobuf import text_format
from google.protobuf.message import DecodeError

from tenfold._src.checkpoint.bundle_format import read_within
from tenfold._src.checkpoint.bundle_reader import CheckpointReader
from tenfold._src.core import errors
from tenfold._src.core.context import graph_scope
from tenfold._src.export.native.loading import MALFORMED
from tenfold._src.staging.journal.journal import journalling
from tenfold._src.wire.model_protos import SavedModel
from tenfold._src.wire.paths import file_errors, locate

# The first is the limit of the format. Text is parsed in Python, at about a megabyte a second.
MAX_BYTES, MAX_TEXT_BYTES = (1 << 31) - 1, 1 << 25
MAX_NESTING = 100


def damaged(path: str, reason: object, *kinds: type[Exception]) -> errors.OpError:
    """`kinds` has the class that TensorFlow raises."""
    message = f"{path} is damaged: {str(reason).rstrip('.')}.\n\nUse another copy."
    error: errors.OpError = errors.DataLossError(None, None, message)
    return functools.reduce(errors.also_as, kinds, error)


class Folder:
    def __init__(self, path: str) -> None:
        self.path = path
        binary = os.path.join(path, "saved_model.pb")
        self.description = binary if locate(binary).is_file() else f"{binary}txt"
        self._homes = [os.path.join(locate(path).canonical(), "")]
        # In a cache of Hugging Face's, each file of `snapshots/REVISION` is a link into `blobs`.
        repository, found, _ = self._homes[0].rpartition(f"{os.sep}snapshots{os.sep}")
        if found and os.path.basename(repository).startswith("models--"):
            self._homes.append(os.path.join(repository, "blobs", ""))

    def meta_graphs(self) -> Any:
        path, model = self._inside(self.description), SavedModel()
        try:
            if path.endswith(".pb"):
                model.ParseFromString(read_within(path, MAX_BYTES))
            else:
                text = read_within(path, MAX_TEXT_BYTES).decode()
                text_format.Parse(text, model, allow_unknown_field=True, max_recursion_depth=MAX_NESTING)
        except (DecodeError, text_format.Error, ValueError, RecursionError) as error:
            reason = f"it cannot be parsed, or is nested over {MAX_NESTING} deep ({error!s:.200})"
            raise damaged(path, reason, OSError) from None
        if not model.meta_graphs:
            raise damaged(path, "it holds no graph", ValueError)
        return model.meta_graphs

    def asset(self, name: str) -> str:
        """The absolute path of the asset that the model calls `name`."""
        if os.path.isabs(name) or ".." in name.split("/") or "\0" in name:
            raise self.refusal(f"it names the asset {name!r:.200}")
        return locate(self._inside(os.path.join(self.path, "assets", name))).absolute()

    def checkpoint(self) -> CheckpointReader:
        inner = self._inside(os.path.join(self.path, "variables"))
        if not locate(index := os.path.join(inner, "variables.index")).is_file():
            raise damaged(index, "it is missing", errors.NotFoundError, FileNotFoundError)
        with file_errors():
            for name in locate(inner).names():
                if name.startswith("variables."):
                    self._inside(os.path.join(inner, name))
        try:
            return CheckpointReader(os.path.join(inner, "variables"))
        except errors.NotFoundError as error:
            raise damaged(inner, error.message, errors.NotFoundError, FileNotFoundError) from None

    def _inside(self, path: str) -> str:
        place = locate(path)
        if not os.path.join(place.canonical(), "").startswith(tuple(self._homes)):
            raise self.refusal(f"{path} is a link to {place.canonical()}", " Copy it with its links followed.")
        if place.exists() and not (place.is_file() or place.is_folder()):
            raise damaged(path, "it is no regular file")
        return path

    def refusal(self, reason: str, advice: str = "") -> errors.OpError:
        message = f"{self.path} is not loaded, since {reason}.\n\nLoading reads only the model's own files.{advice}"
        return errors.also_as(errors.DataLossError(None, None, message), errors.PermissionDeniedError)

    @contextlib.contextmanager
    def reading(self) -> Iterator[None]:
        """A scope that runs eagerly, and in which whatever makes no sense is reported as damage."""
        try:
            with graph_scope(None), journalling(None):
                yield
        except (errors.DataLossError, errors.UnimplementedError):
            raise
        except errors.PermissionDeniedError as error:
            raise self.refusal(error.message.rstrip(".")) from None
        except errors.OpError as error:
            raise damaged(self.description, error.message, type(error)) from error
        except (*MALFORMED, DecodeError) as error:
            reason = f"it does not describe a model ({type(error).__name__}: {error!s:.300})"
            raise damaged(self.description, reason, ValueError) from error
