"""Compiled programs and converted Python, kept between processes, one file to a key. Any failure counts as a miss."""

from __future__ import annotations

import contextlib
import hashlib
import os
import re
import stat
import sys
import tempfile
import warnings
import zlib
from collections.abc import Mapping
from pathlib import Path

DEFAULT_MEGABYTES = 500
# Each write lists the folder, so the count is bounded too.
MAX_ENTRIES = 2000
# An entry, or the start of one that a killed process left. Nothing else in the folder is ever removed.
_OWN_NAME = re.compile(r"[0-9a-f]{64}\.(program|python|\w+\.partial)")


def folder() -> Path | None:
    """Where entries are kept, or `None` if the cache is off."""
    import platformdirs

    chosen = os.environ.get("TENFOLD_CACHE_DIR")
    try:
        home = Path(chosen).expanduser() if chosen else platformdirs.user_cache_path("tenfold")
    except RuntimeError:  # The user has no home folder.
        return None
    return home / "programs" if chosen != "" and _capacity() else None


def _capacity() -> float:
    text = os.environ.get("TENFOLD_CACHE_MB") or str(DEFAULT_MEGABYTES)
    if not re.fullmatch(r"\d+(\.\d+)?", text):
        warnings.warn(f"TENFOLD_CACHE_MB must be a number, not {text!r}. Using {DEFAULT_MEGABYTES}.", stacklevel=1)
        text = str(DEFAULT_MEGABYTES)
    return float(text) * 2**20


def _checksum(key: str, packed: bytes) -> bytes:
    return hashlib.sha256(key.encode() + packed).digest()


def _is_trusted(status: os.stat_result) -> bool:
    """An entry is code, so nobody but this user or the administrator may have had a hand in it."""
    return sys.platform == "win32" or (
        status.st_uid in (0, os.geteuid()) and not status.st_mode & (stat.S_IWGRP | stat.S_IWOTH)
    )


def read(key: str, kind: str = "program") -> bytes | None:
    """What was written under `key`, a SHA-256 digest in hex, if it is still there and whole."""
    if (home := folder()) is None:
        return None
    path = home / f"{key}.{kind}"
    try:
        with path.open("rb") as file:
            if not _is_trusted(os.fstat(file.fileno())):
                return None
            checksum, packed = file.read(32), file.read()
    except OSError:
        return None
    if checksum != _checksum(key, packed):
        return None
    with contextlib.suppress(OSError):
        os.utime(path)
    return zlib.decompress(packed)


def write(entries: Mapping[str, bytes], kind: str = "program") -> None:
    """Store each entry in one atomic step, and drop the least recently used entries that no longer fit."""
    if (home := folder()) is None:
        return
    with contextlib.suppress(OSError):
        for key, contents in entries.items():
            if len(packed := zlib.compress(contents, 1)) <= _capacity():
                home.mkdir(0o700, parents=True, exist_ok=True)
                _replace(home / f"{key}.{kind}", _checksum(key, packed) + packed)
        _evict(home)


def _replace(path: Path, contents: bytes) -> None:
    descriptor, partial = tempfile.mkstemp(".partial", f"{path.stem}.", path.parent)
    try:
        with open(descriptor, "wb") as file:
            file.write(contents)
        os.replace(partial, path)
    finally:
        Path(partial).unlink(missing_ok=True)


def _evict(home: Path) -> None:
    found = []
    for name in filter(_OWN_NAME.fullmatch, os.listdir(home)):
        with contextlib.suppress(OSError):  # another process may be evicting too
            status = (home / name).stat()
            found.append((status.st_mtime_ns, status.st_size, name))
    room = _capacity()
    for count, (_, size, name) in enumerate(sorted(found, reverse=True)):
        room -= size
        if room < 0 or count >= MAX_ENTRIES:
            with contextlib.suppress(OSError):
                (home / name).unlink()
