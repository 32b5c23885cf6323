"""Files and folders behind an address such as `s3://bucket/name`, through fsspec.

Only its methods for one path are used. The others, such as `rm` and `copy`, take a name with a `[` for a pattern.
"""

from __future__ import annotations

import contextlib
import errno
import io
import os
import posixpath
import shutil
import sys
import tempfile
import threading
import weakref
from collections.abc import Iterator
from typing import IO, Any, Self

import fsspec

from tenfold._src.core import errors
from tenfold._src.wire import drafts
from tenfold._src.wire.location import COPY_BYTES, FileStatistics, Location, os_error
from tenfold._src.wire.remote_files import Download, Upload, store_errors

# TensorFlow's names for fsspec's file systems.
_ALIASES = {"ram": "memory"}
# These have no folders and no renaming, but show an object only once all of it has been uploaded.
_OBJECT_STORES = {"s3", "gs", "abfs", "oss", "oci"}
_BLOCK_BYTES = 1 << 23

# The folders that this process has made in object stores, which know of one only while it holds a file.
_made_folders: set[str] = set()
_locks: weakref.WeakValueDictionary[tuple[int, str], threading.Lock] = weakref.WeakValueDictionary()


def schemes() -> list[str]:
    return sorted({*fsspec.available_protocols(), *fsspec.registry, *_ALIASES})


def locate(scheme: str, address: str) -> RemoteLocation:
    protocol = _ALIASES.get(scheme.lower(), scheme.lower())
    try:
        kind = fsspec.get_filesystem_class(protocol)
    except ValueError:
        message = f"File system scheme '{scheme}' is not known: {address}\n\nCheck it, or register it with fsspec."
        raise errors.UnimplementedError(None, None, message) from None
    except ImportError as error:
        package = (getattr(error.__cause__, "name", None) or "").partition(".")[0]
        cause = f"needs the package {package}, which cannot be imported" if package else "cannot be loaded"
        raise errors.UnimplementedError(None, None, f"The scheme of {address} {cause}.\n\n{error}") from None
    # A remembered listing would hide what other processes have written since.
    options = {"use_listings_cache": False} if kind.async_impl else {}
    with store_errors(address):
        system = fsspec.url_to_fs(f"{protocol}://{address.split('/')[2]}", **options)[0]
        if not kind.async_impl:
            system.invalidate_cache()
    return RemoteLocation(system, protocol, address)


class RemoteLocation(Location):
    is_local = False

    def __init__(self, system: Any, protocol: str, path: str) -> None:
        path = path.replace(os.sep, "/")  # On Windows, `os.path.join` puts backslashes in.
        self._system, self._protocol, self.path = system, protocol, path
        self._address = f"{protocol}://{path.partition('://')[2]}"
        self._protocols = [system.protocol] if isinstance(system.protocol, str) else system.protocol
        self._holds_objects = not _OBJECT_STORES.isdisjoint(self._protocols)
        if self._holds_objects:  # There `a//b` and `a/./b` would be other objects than `a/b`.
            self._address = f"{protocol}://{_normalised(path.partition('://')[2])}"

    def at(self, path: str) -> Self:
        return type(self)(self._system, self._protocol, path)

    @property
    def parent(self) -> Self:
        return self.at(_folder_of(self.path))

    def _call(self, method: str, *arguments: Any, **options: Any) -> Any:
        with store_errors(self.path):
            return getattr(self._system, method)(self._address, *arguments, **options)

    def absolute(self) -> str:
        return self.path

    def canonical(self) -> str:
        host, inside = self._system.storage_options.get("host", ""), self._system._strip_protocol(self._address)
        return f"{self._protocols[0]}://{host}/{_normalised(inside)}"

    def _info(self) -> dict[str, Any]:
        try:
            return dict(self._call("info"))
        except FileNotFoundError:
            if self._address not in _made_folders:
                raise
            return {"type": "directory"}

    def _found(self) -> FileStatistics | None:
        try:
            info = self._info()
        except OSError:
            return None
        return FileStatistics(info.get("size") or 0, 0, info["type"] == "directory")

    def stat(self) -> FileStatistics:
        if (found := self._found()) is None:
            raise os_error(errno.ENOENT, self.path)
        if not found.is_directory:
            with contextlib.suppress(errors.UnimplementedError):  # Some stores keep no times.
                return found._replace(mtime_nsec=int(self._call("modified").timestamp() * 1e6) * 1000)
        return found

    def listing(self) -> dict[str, bool]:
        made = {posixpath.basename(each): True for each in list(_made_folders) if _folder_of(each) == self._address}
        try:
            entries = self._call("ls", detail=True)
        except FileNotFoundError:
            if self._address not in _made_folders:
                raise
            entries = []
        # A file lists itself, and so does a folder for which some tool has stored an empty object.
        own = self._system._strip_protocol(self._address).rstrip("/")
        inside = [entry for entry in entries if entry["name"].rstrip("/") != own]
        if entries and not inside and self.is_file():
            raise os_error(errno.ENOTDIR, self.path)
        return made | {posixpath.basename(each["name"].rstrip("/")): each["type"] == "directory" for each in inside}

    def open(self, mode: str = "rb", buffering: int = -1) -> IO[bytes]:
        if mode == "rb":
            file = self._call("open", "rb", block_size=_BLOCK_BYTES)
            if self._holds_objects and file.details["type"] == "directory":
                raise os_error(errno.EISDIR, self.path)
            raw: Any = Download(file, self.path)
            return raw if buffering == 0 else io.BufferedReader(raw, max(buffering, io.DEFAULT_BUFFER_SIZE))
        if mode[0] == "x" and self.exists():
            raise os_error(errno.EEXIST, self.path)
        is_kept = mode[0] == "r" or (mode[0] == "a" and self.exists())
        spool = (self._fetched if is_kept else self._spool)(appends=mode[0] == "a")
        spool.seek(0, io.SEEK_END if mode[0] == "a" else io.SEEK_SET)
        return Upload(spool, self._upload, is_changed=not is_kept)

    def _spool(self, appends: bool = False) -> Any:
        """A local file that has no name on the disk, so that nothing is left of it when the process is killed."""
        spool: Any = tempfile.TemporaryFile("a+b" if appends else "w+b", buffering=0)  # noqa: SIM115
        spool.name = self.path
        return spool

    def _fetched(self, appends: bool = False) -> Any:
        with self.open(buffering=0) as original, contextlib.ExitStack() as on_failure:
            spool = on_failure.enter_context(self._spool(appends))
            with open(spool.fileno(), "wb", closefd=False) as copy:
                shutil.copyfileobj(original, copy, COPY_BYTES)
            spool.seek(0)
            on_failure.pop_all()
        return spool

    def open_lasting(self) -> IO[bytes]:
        file: IO[bytes] = self._fetched()
        return file

    def read_bytes(self) -> bytes:
        try:
            return bytes(self._call("cat_file"))
        except FileNotFoundError:
            raise os_error(errno.EISDIR if self.is_folder() else errno.ENOENT, self.path) from None

    @contextlib.contextmanager
    def replacing(self, durable: bool = True) -> Iterator[IO[bytes]]:
        with io.BufferedRandom(self._spool()) as file:
            yield file
            file.flush()
            self._upload(file.fileno())

    def _upload(self, descriptor: int) -> None:
        """Make this a copy of the open local file, in one step."""
        with _by_name(descriptor) as source:
            if self._holds_objects:
                with store_errors(self.path):
                    self._system.put_file(source, self._address)
                return
            if self.is_folder():
                raise os_error(errno.EISDIR, self.path)
            with drafts.draft_in(self.parent) as draft:
                with store_errors(self.path), open(source, "rb") as original, draft._call("open", "wb") as copy:
                    shutil.copyfileobj(original, copy, COPY_BYTES)
                draft._rename(self)

    def _rename(self, target: RemoteLocation) -> None:
        if type(self._system).mv is fsspec.AbstractFileSystem.mv:
            self._call("cp_file", target._address)
            self._call("rm_file")
        else:
            self._call("mv", target._address)

    def copy_to(self, target: Location, durable: bool = True) -> None:
        if isinstance(target, RemoteLocation) and target._system is self._system and self._holds_objects:
            if target.canonical() != self.canonical() or not self.is_file():
                self._call("cp_file", target._address)
        else:
            super().copy_to(target, durable)

    def share_with(self, target: Self) -> None:
        self.copy_to(target)

    def make_folder(self) -> None:
        self.make_folders()

    def make_folders(self) -> None:
        if not self._holds_objects:
            if self.is_file():
                raise os_error(errno.EEXIST, self.path)
            self._call("makedirs", exist_ok=True)
            return
        # fsspec would make a bucket that is missing, where its name is more likely misspelt.
        folder = self._address
        while folder.count("/") > 2:
            _made_folders.add(folder)
            folder = _folder_of(folder)

    def remove(self) -> None:
        if self._info()["type"] == "directory":
            raise os_error(errno.EISDIR, self.path)
        self._call("rm_file")

    def remove_tree(self) -> None:
        if not self.is_folder():
            self.remove()
        elif self._holds_objects:
            # The names include the empty objects, ending in a slash, that stand for folders.
            for name in self._call("find"):
                with store_errors(self.path), contextlib.suppress(FileNotFoundError):
                    self._system.rm_file(name)
            inside = [each for each in list(_made_folders) if f"{each}/".startswith(f"{self._address}/")]
            _made_folders.difference_update(inside)
        else:
            for name, is_folder in self.listing().items():
                if is_folder and not (self / name)._info().get("islink"):
                    (self / name).remove_tree()
                else:
                    (self / name)._call("rm_file")
            with contextlib.suppress(FileNotFoundError):  # A folder may go with its last file.
                self._call("rmdir")

    def force(self) -> None:
        """A store has kept what it has acknowledged."""

    @contextlib.contextmanager
    def locked(self, exclusively: bool) -> Iterator[bool]:
        """Stores have no locks, so this only keeps apart the threads that write."""
        lock = _locks.setdefault((os.getpid(), self.canonical()), threading.Lock())
        with lock if exclusively else contextlib.nullcontext():
            yield False


def _normalised(path: str) -> str:
    return posixpath.normpath("/" + path.lstrip("/"))[1:]


def _folder_of(address: str) -> str:
    scheme, _, rest = address.partition("://")
    return f"{scheme}://{posixpath.dirname(rest)}"


@contextlib.contextmanager
def _by_name(descriptor: int) -> Iterator[str]:
    """A path that has the contents of an open file, which may have no name of its own."""
    # On some systems, opening the descriptor's name shares its position.
    position = os.lseek(descriptor, 0, os.SEEK_CUR)
    os.lseek(descriptor, 0, os.SEEK_SET)
    try:
        if sys.platform != "win32":
            yield f"/dev/fd/{descriptor}"
            return
        with tempfile.TemporaryDirectory() as folder:
            with io.FileIO(descriptor, closefd=False) as original, open(os.path.join(folder, "copy"), "wb") as copy:
                shutil.copyfileobj(original, copy, COPY_BYTES)
            yield copy.name
    finally:
        os.lseek(descriptor, position, os.SEEK_SET)
