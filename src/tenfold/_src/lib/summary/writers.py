"""Event files, which are record files of `Event` messages."""

from __future__ import annotations

import contextlib
import itertools
import os
import socket
import threading
import time
import weakref
from collections.abc import Iterator
from typing import Any

from tenfold._src.core import errors
from tenfold._src.core.context import context
from tenfold._src.core.conversion import static_attribute
from tenfold._src.core.tensor import EagerTensor, Tensor
from tenfold._src.lib.summary import settings
from tenfold._src.ops.io import filesystem
from tenfold._src.wire.paths import as_path, as_text, file_errors, locate
from tenfold._src.wire.records import frame

_numbers = itertools.count()
_DEFAULT_FLUSH_MILLIS = 30_000


class SummaryWriter:
    """Where summaries go. This one drops them; `create_file_writer` makes one that keeps them."""

    # Whether summaries are worth making.
    _records = False
    _closed = False

    @contextlib.contextmanager
    def as_default(self, step: Any = None) -> Iterator[SummaryWriter]:
        """A scope in which summaries go to this writer, and have the step `step` unless they give their own."""
        self._require_open()
        with settings.scope("writer", self), contextlib.ExitStack() as stack:
            if step is not None:
                stack.enter_context(settings.scope("step", step))
            try:
                yield self
            finally:
                if context.graph is None:
                    self.flush()

    def set_as_default(self, step: Any = None) -> None:
        """Sends this thread's summaries to this writer from now on."""
        self._require_open()
        settings.assign("writer", self)
        if step is not None:
            settings.assign("step", step)

    def init(self) -> None:
        """Checks that the writer is ready, as it is from when it is made until it is closed."""
        self._require_open()

    def flush(self) -> None:
        """Returns once all summaries so far are in the file. A local file gets each at once."""
        self._flush()

    def close(self) -> None:
        """Releases the file."""
        self._close()

    def _flush(self) -> None:
        pass

    def _close(self) -> None:
        pass

    def _add(self, **event: Any) -> None:
        pass

    def _require_open(self) -> None:
        if self._closed:
            raise RuntimeError("This summary writer is closed.")


class _FileWriter(SummaryWriter):
    _records = True

    def __init__(self, folder: str, suffix: str, flush_millis: int) -> None:
        filesystem.makedirs(folder)
        # A TensorFlow in this process counts its writers from 0 too.
        writer = f"{os.getpid()}.tenfold{next(_numbers)}"
        name = f"events.out.tfevents.{int(time.time())}.{socket.gethostname()}.{writer}{suffix}"
        self._lock = threading.Lock()
        target = locate(folder) / name
        with file_errors():
            self._file = target.open("xb")
        self._release = weakref.finalize(self, self._file.close)
        # Elsewhere, flushing uploads the whole file again, so summaries wait for each other.
        self._delay = 0 if target.is_local else flush_millis / 1000
        self._timer: threading.Timer | None = None
        self._add(file_version="brain.Event:2")
        self._flush()

    def _flush(self) -> None:
        if self._delay:
            with self._lock, file_errors():
                self._stop_timer()
                if not self._file.closed:
                    self._file.flush()

    def _stop_timer(self) -> None:
        if self._timer is not None:
            self._timer.cancel()
            self._timer = None

    def _close(self) -> None:
        if context.graph is not None:
            raise RuntimeError("Close a summary writer outside the staged function, once that has run.")
        with self._lock, file_errors():
            self._closed = True
            self._stop_timer()
            self._release()

    def _add(self, **event: Any) -> None:
        from tenfold._src.wire import protos

        record = frame(protos.Event(**{"wall_time": time.time(), **event}).SerializeToString())
        with self._lock, file_errors():
            if self._closed:
                raise errors.NotFoundError(None, None, f"The summary writer of {self._file.name} is closed.")
            self._file.write(record)
            if not self._delay:
                self._file.flush()
            elif self._timer is None:
                self._timer = threading.Timer(self._delay, self._flush)
                self._timer.daemon = True
                self._timer.start()


def create_file_writer(
    logdir: Any,
    max_queue: int | None = None,
    flush_millis: int | None = None,
    filename_suffix: Any = None,
    name: str | None = None,
    experimental_trackable: bool = False,
    experimental_mesh: Any = None,
) -> SummaryWriter:
    """A writer to a new event file in `logdir`. It writes a local one at once, and uploads within `flush_millis`."""
    if logdir is None:
        raise ValueError("`logdir` must be a path, but is None.")
    if experimental_trackable or experimental_mesh is not None:
        raise NotImplementedError("A summary writer cannot be saved with a model, or placed on a mesh.")
    if isinstance(logdir, Tensor) and not isinstance(logdir, EagerTensor):
        logdir = static_attribute(logdir, "logdir")
    suffix = ".v2" if filename_suffix is None else as_text(filename_suffix)
    return _FileWriter(as_path(logdir), suffix, _DEFAULT_FLUSH_MILLIS if flush_millis is None else int(flush_millis))


def create_noop_writer() -> SummaryWriter:
    """A writer that drops all summaries."""
    return SummaryWriter()


def flush(writer: SummaryWriter | None = None, name: str | None = None) -> None:
    """Returns once all that was given to `writer`, or to the default one, is in its file."""
    if writer is not None and not isinstance(writer, SummaryWriter):
        raise ValueError(f"`writer` must be a summary writer, but got {writer!r}.")
    if context.graph is None and (writer := writer or settings.settings.running["writer"]) is not None:
        writer.flush()
