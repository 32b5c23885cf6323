"""The files of a saved model, and how a new model takes an old one's place in one step.

`model.json` names every other file with its digest, so replacing it switches models. The others are first written
under names with a tag, which no model uses yet, and get their plain names once the switch has been made.
"""

from __future__ import annotations

import contextlib
import dataclasses
import fcntl
import hashlib
import itertools
import json
import os
import re
import secrets
import warnings
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np

from tenfold._src.checkpoint import bundle
from tenfold._src.checkpoint.bundle_format import damaged
from tenfold._src.checkpoint.bundle_reader import CheckpointReader
from tenfold._src.core import errors
from tenfold._src.ops.rules import Array
from tenfold._src.wire.paths import copy_whole, file_errors, force_folder, link_or_copy, replacing

FORMAT, VERSION = "tenfold saved model", 1
MODEL_FILE = "model.json"
MAX_MODEL_BYTES = 1 << 28
MAX_NESTING = 400

_TENSORFLOW_FILES = ("saved_model.pb", "saved_model.pbtxt")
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

    @property
    def prefix(self) -> str:
        return os.path.join(self.folder, "variables", f"{self.tag}variables")

    def asset(self, name: str) -> str:
        return os.path.join(self.folder, "assets", self.tag + name)

    def paths(self) -> list[str]:
        checkpoint = [os.path.join(self.folder, "variables", self.tag + name) for name in _CHECKPOINT_FILES]
        return [*checkpoint, *(self.asset(name) for name, _ in self.assets)]


def holds_model(folder: str) -> bool:
    return os.path.isfile(os.path.join(folder, MODEL_FILE))


def holds_tensorflow_model(folder: str) -> bool:
    return any(os.path.isfile(os.path.join(folder, name)) for name in _TENSORFLOW_FILES)


@contextlib.contextmanager
def locked(folder: str, exclusively: bool) -> Iterator[None]:
    """Keeps saves apart from loads and from each other, where the file system has locks."""
    with contextlib.ExitStack() as stack:
        with contextlib.suppress(OSError):
            descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
            stack.callback(os.close, descriptor)
            fcntl.flock(descriptor, fcntl.LOCK_EX if exclusively else fcntl.LOCK_SH)
        yield


def write(folder: str, model: dict[str, Any], tensors: Iterable[tuple[str, Array]], assets: Sequence[str]) -> None:
    """At every moment the folder holds either the model that it held, or this one."""
    _require_limits(folder, _text(model))
    with file_errors():
        os.makedirs(folder, exist_ok=True)
    with file_errors(), locked(folder, exclusively=True):
        old = _present_files(folder)
        staged = Files(folder, f"tmp-{secrets.token_hex(8)}.")
        if old.is_guest if old else not holds_model(folder):
            staged.is_guest = any(map(os.path.lexists, Files(folder, "").paths()))
        try:
            bundle.write(staged.prefix, tensors, durable=old is not None)
            staged.index = _digest_of(f"{staged.prefix}.index")
            for source, name in zip(assets, _asset_names(assets, folder, old), strict=True):
                _copy_asset(source, name, staged)
            _commit(staged, model)
        except BaseException:
            _remove_unused(folder, None)
            raise
        if holds_tensorflow_model(folder):
            message = (
                f"{folder} also holds a model that TensorFlow saved. It is left as it was, and is now out of date."
            )
            warnings.warn(message, stacklevel=3)
        elif not staged.is_guest:
            # The model is saved. If it cannot have its plain names, as on a disk that is now full, it keeps these.
            with contextlib.suppress(OSError):
                final = dataclasses.replace(staged, tag="")
                for source, target in zip(staged.paths(), final.paths(), strict=True):
                    _link(source, target)
                _commit(final, model)
        _remove_unused(folder, old)


def _present_files(folder: str) -> Files | None:
    """Those of the model that is there. A file of its name that is no model is somebody's, and is not replaced."""
    if not holds_model(folder):
        return None
    path = os.path.join(folder, MODEL_FILE)
    try:
        return _read_description(folder)[1]
    except errors.OpError:
        with open(path, "rb") as file:
            start = file.read(64)
    if FORMAT.encode() not in start and not _text({"format": FORMAT}).startswith(start):
        raise errors.AlreadyExistsError(
            None, None, f"{path} is not a saved model.\n\nMove it, or save to another folder."
        )
    return None


def _asset_names(sources: Sequence[str], folder: str, old: Files | None) -> list[str]:
    """An asset of the `old` model keeps its name, by which the objects that were loaded from it still read it."""
    plain = Files(folder, "")
    own = {os.path.realpath(old.asset(name)): name for name, _ in old.assets} if old else {}
    replaceable = set(own.values())
    names = [own.pop(os.path.realpath(source), "") for source in sources]
    for position, source in enumerate(sources):
        stem, suffix = os.path.splitext(
            os.fsencode(os.path.basename(source))[-_MAX_NAME_BYTES:].decode(errors="ignore")
        )
        options = (f"{stem}_{count}{suffix}" if count else stem + suffix for count in itertools.count())
        names[position] = names[position] or next(
            name
            for name in options
            if name not in names and (name in replaceable or not os.path.lexists(plain.asset(name)))
        )
    return names


def _copy_asset(source: str, name: str, staged: Files) -> None:
    digest = _digest_of(source)
    os.makedirs(os.path.dirname(staged.asset(name)), exist_ok=True)
    copy_whole(source, staged.asset(name))
    staged.assets.append((name, digest))


def _link(source: str, target: str) -> None:
    draft = os.path.join(os.path.dirname(target), f"tmp-{secrets.token_hex(8)}.")
    link_or_copy(source, draft)
    os.replace(draft, target)
    force_folder(os.path.dirname(target))


def _remove_unused(folder: str, old: Files | None) -> None:
    """Delete what the `old` model and interrupted saves have left, unless the present model uses it."""
    present = _present_files(folder)
    unused = {old.asset(name) for name, digest in old.assets if _has_digest(old.asset(name), digest)} if old else set()
    for inner in (os.path.join(folder, "variables"), os.path.join(folder, "assets")):
        with contextlib.suppress(OSError):
            unused |= {os.path.join(inner, name) for name in os.listdir(inner) if _TAG.match(name)}
    for path in unused - set(present.paths() if present else ()):
        with contextlib.suppress(OSError):
            if not os.path.islink(os.path.dirname(path)) or _TAG.match(os.path.basename(path)):
                os.remove(path)


def _text(data: Any) -> bytes:
    return json.dumps(data, separators=(",", ":"), allow_nan=False).encode()


def _commit(files: Files, model: dict[str, Any]) -> None:
    body = {"files": {"tag": files.tag, "index": files.index, "assets": files.assets, "guest": files.is_guest}, **model}
    digest = hashlib.sha256(_text(body)).hexdigest()
    with replacing(os.path.join(files.folder, MODEL_FILE)) as file:
        file.write(_text({"format": FORMAT, "version": VERSION, "sha256": digest, "model": body}) + b"\n")


def _digest_of(path: str) -> str:
    if os.path.exists(path) and not os.path.isfile(path):
        raise errors.FailedPreconditionError(None, None, f"{path} is not a file.")
    with open(path, "rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _has_digest(path: str, digest: str) -> bool:
    return os.path.isfile(path) and _digest_of(path) == digest


def _require_limits(folder: str, text: bytes) -> None:
    if problem := _beyond_limits(text):
        raise ValueError(f"The model cannot be saved to {folder}, since {problem}.")


def _beyond_limits(text: bytes) -> str | None:
    if len(text) > MAX_MODEL_BYTES:
        return f"its description is larger than the limit of {MAX_MODEL_BYTES} bytes"
    outside_strings = b"".join(text.replace(b"\\\\", b"").replace(b'\\"', b"").split(b'"')[::2])
    brackets = np.frombuffer(outside_strings.translate(None, bytes(set(range(256)) - set(b"[]{}"))), np.uint8)
    depths = np.cumsum(np.where(brackets & 2, np.int8(1), np.int8(-1)), dtype=np.int32)  # Openers have that bit.
    return f"its description is nested more than {MAX_NESTING} deep" if depths.max(initial=0) > MAX_NESTING else None


def _read_description(folder: str) -> tuple[dict[str, Any], Files]:
    path = os.path.join(folder, MODEL_FILE)
    with file_errors(), open(path, "rb") as file:
        size = os.fstat(file.fileno()).st_size
        if size > MAX_MODEL_BYTES:
            raise damaged(path, f"it is larger than the limit of {MAX_MODEL_BYTES} bytes")
        text = file.read()
    try:
        if problem := _beyond_limits(text):
            raise ValueError(problem)
        data = json.loads(text)
        if data["format"] != FORMAT or type(data["version"]) is not int or data["version"] < 1:
            raise ValueError("it does not start as a saved model does")
        if data["version"] > VERSION:
            raise needs_newer_release(
                path, f"is in version {data['version']} of the format, which is newer than {VERSION}"
            )
        model = data["model"]
        if hashlib.sha256(_text(model)).hexdigest() != data["sha256"]:
            raise ValueError("it does not match its checksum")
        return model, _files(folder, model["files"])
    except errors.OpError:
        raise
    except (ValueError, TypeError, LookupError, RecursionError) as error:
        raise damaged(path, f"it lacks {error}" if isinstance(error, KeyError) else error) from None


def _files(folder: str, data: Any) -> Files:
    files = Files(folder, data["tag"], data["index"], [(name, digest) for name, digest in data["assets"]])
    files.is_guest = data.get("guest") is True
    if files.tag != "" and not _TAG.fullmatch(files.tag):
        raise ValueError(f"{files.tag!r:.80} is not a tag")
    for name, _ in files.assets:
        if type(name) is not str or name in ("", ".", "..") or "/" in name or "\0" in name:
            raise ValueError(f"{name!r:.80} is not the name of a file in its folder")
    return files


def needs_newer_release(path: str, reason: str) -> errors.OpError:
    message = f"{path} {reason}.\n\nA newer release of tenfold saved it. Upgrade tenfold to load it."
    return errors.also_as(errors.UnimplementedError(None, None, message), ValueError)


def read(folder: str) -> tuple[dict[str, Any], CheckpointReader, list[str]]:
    """The description, the tensors and the paths of the assets, once each file has matched its digest."""
    with locked(folder, exclusively=False):
        model, files = _read_description(folder)
        digests = {f"{files.prefix}.index": files.index} | {files.asset(name): digest for name, digest in files.assets}
        for path in files.paths():
            if not os.path.isfile(path):
                raise errors.also_as(damaged(path, "it is missing"), errors.NotFoundError)
            with file_errors():
                if path in digests and _digest_of(path) != digests[path]:
                    raise damaged(path, f"it does not match its digest in {MODEL_FILE}")
        return model, CheckpointReader(files.prefix), [os.path.abspath(files.asset(name)) for name, _ in files.assets]


def checkpoint_prefix(folder: str) -> str | None:
    """The prefix of the variables of the model in `folder`, which TensorFlow may have saved, if it holds one."""
    if holds_model(folder):
        return _read_description(folder)[1].prefix
    return Files(folder, "").prefix if holds_tensorflow_model(folder) else None
