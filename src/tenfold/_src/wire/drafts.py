"""Temporary files, and the removal of those that a killed process has left.

A *draft* is a file that will take another's place. A *mark* is an empty file that says which set of files, its
*subject*, is being changed. The name of each says which process on which machine made it. It is abandoned once that
process has ended or, if that cannot be asked, as of another machine, once nothing has changed it for a day.
"""

from __future__ import annotations

import contextlib
import functools
import os
import platform
import re
import sys
import time
import zlib
from collections.abc import Callable, Iterator
from typing import TypeVar

from tenfold._src.core import errors
from tenfold._src.wire.location import Location

ABANDONED_AFTER_SECONDS = 24 * 3600
# What may go wrong in cleaning up, which is no reason for a save to fail.
FAILURES = (OSError, errors.OpError)

_NAME = re.compile(r"\.tmp(?P<machine>[0-9a-f]{8})(?P<process>[0-9a-f]{8})(?:[0-9a-f]{8})?(?:\.(?P<subject>.*))?", re.S)
# A program that writes many files into one folder spends at most this part of its time on listing it.
_SWEEPING_SHARE = 0.01
_REMEMBERED_FOLDERS = 4096
_next_sweeps: dict[str, float] = {}

L = TypeVar("L", bound=Location)


@functools.cache
def _machine() -> str:
    """It is the same for processes that can see each other's ids. Containers may share a host name and not those."""
    identity = platform.node()
    with contextlib.suppress(OSError), open("/proc/sys/kernel/random/boot_id") as boot:
        identity += boot.read() + os.readlink("/proc/self/ns/pid")
    return f"{zlib.crc32(os.fsencode(identity)):08x}"


def _new_name() -> str:
    return f".tmp{_machine()}{os.getpid():08x}{os.urandom(4).hex()}"


def is_draft(path: object) -> bool:
    return isinstance(path, str) and _NAME.fullmatch(os.path.basename(path)) is not None


def _temporary_files(folder: Location) -> list[re.Match[str]]:
    return [found for name in folder.names() if name.startswith(".tmp") and (found := _NAME.fullmatch(name))]


def _is_abandoned(folder: Location, name: re.Match[str]) -> bool:
    if name["machine"] == _machine() and sys.platform != "win32":  # There, signal 0 is Ctrl-C.
        try:
            os.kill(int(name["process"], 16), 0)  # Signal 0 only asks whether the process exists.
        except (OSError, OverflowError) as error:
            return isinstance(error, ProcessLookupError)
        return False
    try:
        changed = (folder / name[0]).stat().mtime_nsec / 1e9
    except FileNotFoundError:
        return False
    return 0 < changed < time.time() - ABANDONED_AFTER_SECONDS


def sweep(folder: Location) -> list[re.Match[str]]:
    """Delete the abandoned drafts in `folder`, and return the names of its abandoned marks."""
    start, marks = time.monotonic(), []
    with contextlib.suppress(*FAILURES):
        for name in _temporary_files(folder):
            with contextlib.suppress(*FAILURES):
                if not _is_abandoned(folder, name):
                    continue
                if name["subject"] is None:
                    (folder / name[0]).remove()
                else:
                    marks.append(name)
    if len(_next_sweeps) > _REMEMBERED_FOLDERS:
        _next_sweeps.clear()
    _next_sweeps[folder.path] = start + (time.monotonic() - start) / _SWEEPING_SHARE
    return marks


@contextlib.contextmanager
def draft_in(folder: L) -> Iterator[L]:
    """A place for a draft, which the block fills and renames. If the block fails, the draft is deleted."""
    if time.monotonic() >= _next_sweeps.get(folder.path, 0):
        sweep(folder)
    draft, owner = folder / _new_name(), os.getpid()
    try:
        yield draft
    except BaseException:
        if os.getpid() == owner:  # A forked child leaves its parent's draft alone.
            with contextlib.suppress(*FAILURES):
                draft.remove()
        raise


@contextlib.contextmanager
def marked(folder: Location, subject: str, tidy: Callable[[str], None]) -> Iterator[Callable[[], bool]]:
    """Marks `subject` during the block. It gives a function that tells whether nobody else is changing that.

    `tidy(subject)` deletes what an unfinished change has left. It is called if the block fails, and beforehand for
    each abandoned mark in the folder, but never while somebody else is changing the subject.
    """
    own = f"{_new_name()}.{subject}"

    def is_alone(subject: str = subject) -> bool:
        others = [name for name in _temporary_files(folder) if name["subject"] == subject and name[0] != own]
        return all(_is_abandoned(folder, name) for name in others)

    try:
        try:
            (folder / own).open("wb").close()
        except OSError as error:
            raise OSError(error.errno, error.strerror, (folder / subject).path) from None
        for mark in sweep(folder):
            # A save of the same subject that starts meanwhile finds this mark too, and so waits for the tidying.
            with contextlib.suppress(*FAILURES), (folder / mark[0]).locked(exclusively=True):
                if (folder / mark[0]).exists() and is_alone(mark["subject"]):
                    tidy(mark["subject"])
                    (folder / mark[0]).remove()
        yield is_alone
    except BaseException:
        with contextlib.suppress(*FAILURES):
            if is_alone():
                tidy(subject)
        raise
    finally:
        with contextlib.suppress(*FAILURES):
            (folder / own).remove()
