"""Tracebacks that show the user's own lines, without the frames of the library or those that conversion adds."""

from __future__ import annotations

import os
import types

from tenfold._src.core.source import SourceLine
from tenfold._src.staging.conversion.converting import is_block
from tenfold._src.staging.conversion.origins import is_own_file, line_to_report

_settings = {"filter": os.environ.get("TENFOLD_TRACEBACK") != "full"}


def enable_traceback_filtering() -> None:
    """Hide tenfold's own frames from the tracebacks of staged functions. This is the default."""
    _settings["filter"] = True


def disable_traceback_filtering() -> None:
    """Show every frame, as `TENFOLD_TRACEBACK=full` does."""
    _settings["filter"] = False


def is_traceback_filtering_enabled() -> bool:
    """Whether tenfold's own frames are hidden."""
    return _settings["filter"]


def _user_entries(traceback: types.TracebackType | None) -> list[types.TracebackType]:
    kept: list[types.TracebackType] = []
    while traceback is not None:
        code = traceback.tb_frame.f_code
        if not is_own_file(code.co_filename) and not code.co_filename.endswith("contextlib.py"):
            # A block continues the frame of the statement that it belongs to.
            if is_block(code) and kept and kept[-1].tb_frame.f_code.co_qualname == code.co_qualname:
                kept.pop()
            kept.append(traceback)
        traceback = traceback.tb_next
    return kept


def filtered(traceback: types.TracebackType | None) -> types.TracebackType | None:
    if not _settings["filter"]:
        return traceback
    rebuilt = None
    for entry in reversed(_user_entries(traceback)):
        rebuilt = types.TracebackType(rebuilt, entry.tb_frame, entry.tb_lasti, entry.tb_lineno)
    return rebuilt


def last_user_line(traceback: types.TracebackType | None) -> SourceLine | None:
    codes = [(entry.tb_frame.f_code, entry.tb_lineno) for entry in reversed(_user_entries(traceback))]
    lines = [SourceLine(code.co_filename, line, code.co_name) for code, line in codes]
    # The standard library generates methods, such as a named tuple's `__new__`, that have no file to show.
    return line_to_report([each for each in lines if each[:2] != ("<string>", 1)] or lines)
