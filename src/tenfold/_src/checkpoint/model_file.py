"""The file that describes a saved model, with the digests of its other files.

It is TensorFlow's `saved_model.pb`, and begins with a field that TensorFlow skips: tenfold's own description, as JSON.
A tool that edits the message writes that field last or drops it, so tenfold then runs the edited graphs, and never a
description that is out of date. In version 1 of the format the description was a file by itself, `model.json`.
"""

from __future__ import annotations

import hashlib
import json
import os
from typing import Any

import numpy as np

from tenfold._src.checkpoint.bundle_format import damaged, read_within
from tenfold._src.core import errors
from tenfold._src.wire.paths import file_errors, locate
from tenfold._src.wire.varints import read_varints, varint

FORMAT, VERSION = "tenfold saved model", 2
NAME, VERSION_1_NAME = "saved_model.pb", "model.json"
MAX_DESCRIPTION_BYTES = 1 << 28
MAX_NESTING = 400
# No protocol buffer can be larger.
MAX_BYTES = (1 << 31) - 1

# How a field of bytes with this number begins.
_FIELD = varint(10_000 << 3 | 2)


def has_description(path: str) -> bool:
    """Whether `path` is a `saved_model.pb` that tenfold wrote."""
    if not locate(path).is_file():
        return False
    with file_errors(), locate(path).open() as file:
        return bool(file.read(len(_FIELD)) == _FIELD)


def looks_like_version_1(path: str) -> bool:
    """Whether a `model.json` is a model's, though it may be damaged, and not somebody's other file."""
    with locate(path).open() as file:
        start = file.read(64)
    return FORMAT.encode() in start


def _text(data: Any) -> bytes:
    return json.dumps(data, separators=(",", ":"), allow_nan=False).encode()


def _digest(data: bytes | memoryview) -> str:
    return hashlib.sha256(data).hexdigest()


def _members(**data: Any) -> bytes:
    """The text of a JSON object, without its braces."""
    return _text(data)[1:-1]


def serialised(folder: str, model: dict[str, Any]) -> bytes:
    """The description as `write` takes it. Raises `ValueError` if it could not be read again."""
    if problem := _beyond_limits(text := _text(model)):
        raise ValueError(f"The model cannot be saved to {folder}, since {problem}.")
    return text[1:-1]


def write(path: str, files: dict[str, Any], model: bytes, for_tensorflow: bytes) -> None:
    """Replace the file in one step. `for_tensorflow` is a serialised `SavedModel`."""
    body = b"{%b,%b,%b}" % (_members(files=files), model, _members(rest=_digest(for_tensorflow)))
    text = b'{%b,"model":%b}' % (_members(format=FORMAT, version=VERSION, sha256=_digest(body)), body)
    with locate(path).replacing() as file:
        file.write(_FIELD + varint(len(text)) + text)
        file.write(for_tensorflow)


def _beyond_limits(text: bytes) -> str | None:
    if len(text) > MAX_DESCRIPTION_BYTES:
        return f"its description is larger than the limit of {MAX_DESCRIPTION_BYTES} bytes"
    outside_strings = b"".join(text.replace(b"\\\\", b"").replace(b'\\"', b"").split(b'"')[::2])
    brackets = np.frombuffer(outside_strings.translate(None, bytes(set(range(256)) - set(b"[]{}"))), np.uint8)
    depths = np.cumsum(np.where(brackets & 2, np.int8(1), np.int8(-1)), dtype=np.int32)  # Openers have that bit.
    return f"its description is nested more than {MAX_NESTING} deep" if depths.max(initial=0) > MAX_NESTING else None


def _parts(path: str) -> tuple[bytes, memoryview | None]:
    """The description, and what follows it."""
    if os.path.basename(path) == VERSION_1_NAME:
        return read_within(path, MAX_DESCRIPTION_BYTES), None
    data = read_within(path, MAX_BYTES)
    (length,), start = read_varints(data, len(_FIELD), 1)
    return data[start : start + length], memoryview(data)[start + length :]


def read(path: str) -> dict[str, Any]:
    """The description, once it has matched its checksum."""
    try:
        text, rest = _parts(path)
        if problem := _beyond_limits(text):
            raise ValueError(problem)
        data = json.loads(text)
        if data["format"] != FORMAT or type(data["version"]) is not int or data["version"] < 1:
            raise ValueError("it does not start as a saved model does")
        if data["version"] > VERSION:
            reason = f"is in version {data['version']} of the format, which is newer than {VERSION}"
            raise needs_newer_release(path, reason)
        model: dict[str, Any] = data["model"]
        if _digest(_text(model)) != data["sha256"] or (rest is not None and _digest(rest) != model["rest"]):
            raise ValueError("it does not match its checksum")
        return model
    except errors.OpError:
        raise
    except (ValueError, TypeError, LookupError, RecursionError) as error:
        raise malformed(path, error) from None


def malformed(path: str, error: Exception) -> errors.OpError:
    return damaged(path, f"it lacks {error}" if isinstance(error, KeyError) else error)


def needs_newer_release(path: str, reason: str) -> errors.OpError:
    message = f"{path} {reason}.\n\nA newer release of tenfold saved it. Upgrade tenfold to load it."
    return errors.also_as(errors.UnimplementedError(None, None, message), ValueError)
