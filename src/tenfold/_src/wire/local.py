"""Files and folders on this machine, through `os`."""

from __future__ import annotations

import contextlib
import errno
import io
import os
import shutil
import stat
import sys
import tempfile
from collections.abc import Iterator
from typing import IO, Self

from tenfold._src.wire import drafts
from tenfold._src.wire.location import COPY_BYTES, FileStatistics, Location, os_error


class LocalLocation(Location):
    is_local = True

    def __init__(self, path: str) -> None:
        self.path = path

    def at(self, path: str) -> Self:
        return type(self)(path)

    def absolute(self) -> str:
        return os.path.abspath(self.path)

    def canonical(self) -> str:
        return os.path.realpath(self.path)

    def stat(self) -> FileStatistics:
        found = os.stat(self.path)
        return FileStatistics(found.st_size, found.st_mtime_ns, stat.S_ISDIR(found.st_mode))

    def version(self) -> object:
        try:
            found = os.stat(self.path)
        except OSError:
            return None
        return found.st_ino, found.st_mtime_ns, found.st_size

    def exists(self) -> bool:
        return os.path.exists(self.path)

    def is_file(self) -> bool:
        return os.path.isfile(self.path)

    def is_folder(self) -> bool:
        return os.path.isdir(self.path)

    def is_link(self) -> bool:
        return os.path.islink(self.path)

    def listing(self) -> dict[str, bool]:
        with os.scandir(self.path) as entries:
            return {entry.name: os.path.isdir(entry) if entry.is_symlink() else entry.is_dir() for entry in entries}

    def names(self) -> list[str]:
        return os.listdir(self.path)

    def open(self, mode: str = "rb", buffering: int = -1) -> IO[bytes]:
        return open(self.path, mode, buffering)

    def open_lasting(self) -> IO[bytes]:
        if sys.platform != "win32":
            return io.FileIO(self.path)
        # There, a file that is open can be neither replaced nor deleted.
        with io.FileIO(self.path) as original, contextlib.ExitStack() as on_failure:
            copy = on_failure.enter_context(tempfile.TemporaryFile(buffering=0))
            shutil.copyfileobj(original, copy, COPY_BYTES)
            copy.seek(0)
            on_failure.pop_all()
        return copy

    def read_bytes(self) -> bytes:
        with io.FileIO(self.path) as file:
            return file.readall()

    @contextlib.contextmanager
    def replacing(self, durable: bool = True) -> Iterator[IO[bytes]]:
        try:
            mode = os.stat(self.path).st_mode
        except FileNotFoundError:
            mode = None
        if mode is not None and not stat.S_ISREG(mode):
            # A pipe or a device is written to, never replaced. For a folder this raises.
            with self.open("wb") as file:
                yield file
            return
        if mode is not None and not os.access(self.path, os.W_OK):
            raise os_error(errno.EACCES, self.path)
        # The working directory may change before the block ends.
        whole = self.path if os.path.isabs(self.path) else os.path.join(os.getcwd(), self.path)
        target = self.at(self.canonical() if self.is_link() else whole)
        folder = target.parent
        try:
            with drafts.draft_in(folder) as draft:
                with draft.open("xb") as file:
                    if mode is not None:
                        os.chmod(draft.path, stat.S_IMODE(mode))
                    yield file
                    if durable:
                        file.flush()
                        _force(file.fileno())
                os.replace(draft.path, target.path)
            if durable:
                folder.force()
        except OSError as error:
            if error.errno and (error.filename is None or drafts.is_draft(error.filename)):
                raise OSError(error.errno, error.strerror, self.path) from None
            raise

    def share_with(self, target: Self) -> None:
        with drafts.draft_in(target.parent) as draft:
            try:
                os.link(self.path, draft.path)
            except OSError:  # Some file systems have no links.
                self.copy_to(target)
                return
            os.replace(draft.path, target.path)
            with contextlib.suppress(FileNotFoundError):
                os.unlink(draft.path)  # Renaming does nothing if the two were links to one file already.
        target.parent.force()

    def move_to(self, target: Location) -> None:
        if target.is_local:
            os.replace(self.path, target.path)
        else:
            super().move_to(target)

    def make_folder(self) -> None:
        os.mkdir(self.path)

    def make_folders(self) -> None:
        if not os.path.isdir(self.path or "."):
            os.makedirs(self.path, exist_ok=True)

    def remove(self) -> None:
        os.remove(self.path)

    def remove_tree(self) -> None:
        if self.is_folder() and not self.is_link():
            shutil.rmtree(self.path)
        else:
            self.remove()

    def force(self) -> None:
        with contextlib.suppress(PermissionError):  # A folder may let files be added, and not itself be opened.
            descriptor = os.open(self.path, os.O_RDONLY)
            try:
                _force(descriptor)
            finally:
                os.close(descriptor)

    @contextlib.contextmanager
    def locked(self, exclusively: bool) -> Iterator[bool]:
        with contextlib.ExitStack() as stack:
            is_held = False
            if sys.platform != "win32":  # It cannot lock a folder.
                with contextlib.suppress(OSError, ImportError):  # Some file systems have no locks.
                    import fcntl

                    descriptor = os.open(self.path, os.O_RDONLY | os.O_NONBLOCK)
                    stack.callback(os.close, descriptor)
                    fcntl.flock(descriptor, fcntl.LOCK_EX if exclusively else fcntl.LOCK_SH)
                    is_held = True
            yield is_held


def _force(descriptor: int) -> None:
    try:
        os.fsync(descriptor)
    except OSError as error:
        if error.errno not in (errno.EINVAL, errno.ENOTSUP):  # Some file systems cannot.
            raise


def start_writing_out(file: IO[bytes], start: int) -> None:
    """Have the disk begin on the bytes from `start` on, so that forcing the file has less to wait for."""
    if sys.platform == "linux":
        # Linux starts to write the pages, and drops none of them, since they are not clean yet.
        with contextlib.suppress(OSError):
            os.posix_fadvise(file.fileno(), start, 0, os.POSIX_FADV_DONTNEED)
