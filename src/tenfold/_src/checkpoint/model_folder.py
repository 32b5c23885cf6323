"""The files of a saved model, and how a new model takes an old one's place in one step.

`saved_model.pb` names every other file with its digest, so replacing it switches models. The others are first written
under names with a tag, which no model uses yet, and get their plain names once the switch has been made.
"""

from __future__ import annotations

import contextlib
import dataclasses
import itertools
import os
import re
import secrets
import warnings
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

from tenfold._src.checkpoint import bundle, model_file
from tenfold._src.checkpoint.bundle_format import between_saves, damaged
from tenfold._src.checkpoint.bundle_reader import CheckpointReader
from tenfold._src.core import errors
from tenfold._src.ops.rules import Array
from tenfold._src.wire import drafts, model_protos
from tenfold._src.wire.paths import file_errors, locate

_TENSORFLOW_FILES = ("saved_model.pb", "saved_model.pbtxt")
# Other files that describe a model which TensorFlow saved.
_TENSORFLOW_NOTES = ("fingerprint.pb", "keras_metadata.pb")
_CHECKPOINT_FILES = ("variables.data-00000-of-00001", "variables.index")
# Of the 255 that a file's name may have, the rest are for a tag and a draft's suffix.
_MAX_NAME_BYTES = 180
_TAG = re.compile(r"tmp-[0-9a-f]{16}\.")


@dataclasses.dataclass
class Files:
    """Where a model's files are. Each has `tag` before its name."""

    folder: str
    tag: str
    # The digests of the checkpoint's index, which holds the checksums of its tensors, and of each asset by name.
    index: str = ""
    assets: list[tuple[str, str]] = dataclasses.field(default_factory=list)
    # Whether the plain names of the checkpoint are those of somebody's files, so that the tag stays.
    is_guest: bool = False
    is_version_1: bool = False

    @property
    def prefix(self) -> str:
        return os.path.join(self.folder, "variables", f"{self.tag}variables")

    def asset(self, name: str) -> str:
        return os.path.join(self.folder, "assets", self.tag + name)

    def paths(self) -> list[str]:
        checkpoint = [os.path.join(self.folder, "variables", self.tag + name) for name in _CHECKPOINT_FILES]
        return [*checkpoint, *(self.asset(name) for name, _ in self.assets)]


class Contents(NamedTuple):
    """A model, once each of its files has matched its digest."""

    # The file that has the description.
    path: str
    model: dict[str, Any]
    tensors: CheckpointReader
    asset_paths: list[str]


def description_in(folder: str) -> str | None:
    """The file with tenfold's description of the model in `folder`, unless TensorFlow saved that or there is none."""
    if model_file.has_description(path := os.path.join(folder, model_file.NAME)):
        return path
    if not locate(path := os.path.join(folder, model_file.VERSION_1_NAME)).is_file():
        return None
    if not holds_tensorflow_model(folder):
        return path
    # Version 1 kept its tag beside a model of TensorFlow's. Without one, TensorFlow has saved over it since.
    with contextlib.suppress(errors.DataLossError):
        return path if _read_description(path)[1].tag else None
    return None


def holds_tensorflow_model(folder: str) -> bool:
    return any((locate(folder) / name).is_file() for name in _TENSORFLOW_FILES)


def write(
    folder: str, model: dict[str, Any], tensors: Iterable[tuple[str, Array]], assets: Sequence[str], meta_graph: Any
) -> None:
    """At every moment the folder holds either the model that it held, or this one.

    `meta_graph` is for TensorFlow, and has an `asset_file_def` for each of `assets`.
    """
    text = model_file.serialised(folder, model)
    with file_errors():
        locate(folder).make_folders()
    with (
        file_errors(),
        locate(folder).locked(exclusively=True) as is_locked,
        bundle.changing(os.path.join(folder, model_file.NAME)) as has_only_mark,
    ):

        def is_alone() -> bool:
            """Where there are no locks, other saves may be at work in the folder."""
            return is_locked or has_only_mark()

        old = _present_files(folder)
        staged = Files(folder, f"tmp-{secrets.token_hex(8)}.")
        if not _owns_plain_names(folder, old):
            staged.is_guest = any(map(_is_taken, Files(folder, "").paths()))
        try:
            bundle.write(staged.prefix, tensors)
            staged.index = _digest_of(f"{staged.prefix}.index")
            for source, name in zip(assets, _asset_names(assets, folder, old), strict=True):
                _copy_asset(source, name, staged)
            # Without graphs, so that TensorFlow cannot run the new ones on the old variables.
            _commit(staged, text, b"")
        except BaseException:
            _remove_unused(folder, None, None, is_alone)
            raise
        obstacle = _give_plain_names(staged, text, meta_graph, is_alone)
        present = dataclasses.replace(staged, tag="") if is_locked and not obstacle else None
        _remove_unused(folder, old, present, is_alone)
    if obstacle:
        message = f"The model is saved in {folder}, but TensorFlow cannot load it: {obstacle}."
        warnings.warn(f"{message}\n\nFor TensorFlow, save it again, or to another folder.", stacklevel=4)


def _owns_plain_names(folder: str, old: Files | None) -> bool:
    """Whether files with the plain names of a checkpoint would be those of the model that is being replaced."""
    if old is None:
        return holds_tensorflow_model(folder) or _has_version_1_file(folder)
    return (old.is_version_1 and holds_tensorflow_model(folder)) or not old.is_guest


def _give_plain_names(staged: Files, model: bytes, meta_graph: Any, is_alone: Callable[[], bool]) -> str | None:
    """Says why not, if the files must keep their tag."""
    if staged.is_guest:
        return f"other files are where it looks, such as {Files(staged.folder, '').prefix}.index"
    for asset, (name, _) in zip(meta_graph.asset_file_def, staged.assets, strict=True):
        asset.filename = name
    final = dataclasses.replace(staged, tag="")
    try:
        if not is_alone():
            return "another save to that folder was under way"
        for source, target in zip(staged.paths(), final.paths(), strict=True):
            locate(source).share_with(locate(target))
        if meta_graph.ByteSize() > model_file.MAX_BYTES - model_file.MAX_DESCRIPTION_BYTES:
            _commit(final, model, b"")
            return "its constants are too large for a protocol buffer. Keep them in variables"
        whole = model_protos.SavedModel(saved_model_schema_version=1, meta_graphs=[meta_graph])
        _commit(final, model, whole.SerializeToString(deterministic=True))
    except drafts.FAILURES as error:
        return str(error)
    return None


def _has_version_1_file(folder: str) -> bool:
    path = os.path.join(folder, model_file.VERSION_1_NAME)
    return locate(path).is_file() and model_file.looks_like_version_1(path)


def _is_taken(path: str) -> bool:
    return locate(path).exists() or locate(path).is_link()


def _present_files(folder: str) -> Files | None:
    """Those of the model of tenfold's that is there, if it can be read."""
    with contextlib.suppress(errors.DataLossError, errors.UnimplementedError):
        if path := description_in(folder):
            return _read_description(path)[1]
    return None


def _asset_names(sources: Sequence[str], folder: str, old: Files | None) -> list[str]:
    """An asset of the `old` model keeps its name, by which the objects that were loaded from it still read it."""
    plain = Files(folder, "")
    own = {locate(old.asset(name)).canonical(): name for name, _ in old.assets} if old else {}
    replaceable = set(own.values())
    names = [own.pop(locate(source).canonical(), "") for source in sources]
    for position, source in enumerate(sources):
        stem, suffix = os.path.splitext(
            os.fsencode(os.path.basename(source))[-_MAX_NAME_BYTES:].decode(errors="ignore")
        )
        options = (f"{stem}_{count}{suffix}" if count else stem + suffix for count in itertools.count())
        names[position] = names[position] or next(
            name for name in options if name not in names and (name in replaceable or not _is_taken(plain.asset(name)))
        )
    return names


def _copy_asset(source: str, name: str, staged: Files) -> None:
    digest = _digest_of(source)
    target = locate(staged.asset(name))
    target.parent.make_folders()
    locate(source).copy_to(target)
    staged.assets.append((name, digest))


def _remove_unused(folder: str, old: Files | None, present: Files | None, is_alone: Callable[[], bool]) -> None:
    """Delete what the `old` model and interrupted saves have left, unless the `present` model uses it.

    That is read from the folder, unless it is known.
    """
    with contextlib.suppress(*drafts.FAILURES):
        for path in _unused(folder, old, present, is_alone):
            with contextlib.suppress(OSError):
                if (
                    not locate(path).parent.is_link()
                    or os.path.dirname(path) == folder
                    or _TAG.match(os.path.basename(path))
                ):
                    locate(path).remove()


def _unused(folder: str, old: Files | None, present: Files | None, is_alone: Callable[[], bool]) -> set[str]:
    found: set[str] = set()
    for inner in (locate(folder) / "variables", locate(folder) / "assets"):
        drafts.sweep(inner)
        with contextlib.suppress(OSError):
            found |= {(inner / name).path for name in inner.names() if _TAG.match(name)}
    # In this order, each file that was listed is of a save that is still marked, or has ended before the last step.
    if not is_alone():
        found = set(old.paths()) if old and old.tag else set()
    elif old:
        found |= {old.asset(name) for name, digest in old.assets if _has_digest(old.asset(name), digest)}
    present = present or _present_files(folder)
    if present and not present.is_version_1:
        found |= {os.path.join(folder, name) for name in _TENSORFLOW_NOTES}
        if _has_version_1_file(folder):
            found.add(os.path.join(folder, model_file.VERSION_1_NAME))
    return found - set(present.paths() if present else ())


def _commit(files: Files, model: bytes, for_tensorflow: bytes) -> None:
    listed = {"tag": files.tag, "index": files.index, "assets": files.assets, "guest": files.is_guest}
    model_file.write(os.path.join(files.folder, model_file.NAME), listed, model, for_tensorflow)


def _digest_of(path: str) -> str:
    file = locate(path)
    if not file.is_file() and file.exists():
        raise errors.FailedPreconditionError(None, None, f"{path} is not a file.")
    return file.sha256().hex()


def _has_digest(path: str, digest: str) -> bool:
    return locate(path).is_file() and _digest_of(path) == digest


def _read_description(path: str) -> tuple[dict[str, Any], Files]:
    model = model_file.read(path)
    try:
        return model, _files(path, model["files"])
    except (ValueError, TypeError, LookupError) as error:
        raise model_file.malformed(path, error) from None


def _files(path: str, data: Any) -> Files:
    folder, own_name = os.path.split(path)
    files = Files(folder, data["tag"], data["index"], [(name, digest) for name, digest in data["assets"]])
    files.is_guest, files.is_version_1 = data.get("guest") is True, own_name == model_file.VERSION_1_NAME
    if files.tag != "" and not _TAG.fullmatch(files.tag):
        raise ValueError(f"{files.tag!r:.80} is not a tag")
    for name, _ in files.assets:
        if type(name) is not str or name in ("", ".", "..") or "/" in name or "\0" in name:
            raise ValueError(f"{name!r:.80} is not the name of a file in its folder")
    return files


def read(folder: str) -> Contents | None:
    """The model in `folder`, unless TensorFlow saved it or there is none."""
    with locate(folder).locked(exclusively=False) as is_locked:
        if is_locked:
            return _read(folder)
        return between_saves(os.path.join(folder, model_file.NAME), lambda: _read(folder))


def _read(folder: str) -> Contents | None:
    if (description := description_in(folder)) is None:
        return None
    model, files = _read_description(description)
    digests = {f"{files.prefix}.index": files.index} | {files.asset(name): digest for name, digest in files.assets}
    for path in files.paths():
        if not locate(path).is_file():
            raise errors.also_as(damaged(path, "it is missing"), errors.NotFoundError)
        with file_errors():
            if path in digests and _digest_of(path) != digests[path]:
                raise damaged(path, f"it does not match its digest in {os.path.basename(description)}")
    assets = [locate(files.asset(name)).absolute() for name, _ in files.assets]
    return Contents(description, model, CheckpointReader(files.prefix), assets)


def checkpoint_prefix(folder: str) -> str | None:
    """The prefix of the variables of the model in `folder`, which TensorFlow may have saved, if it holds one."""
    if path := description_in(folder):
        return _read_description(path)[1].prefix
    return Files(folder, "").prefix if holds_tensorflow_model(folder) else None
