"""Finding the line of the user's program that is responsible for an op."""

from __future__ import annotations

import linecache
import os
import sys
from pathlib import Path
from types import FrameType
from typing import NamedTuple

PACKAGE_FOLDER = str(Path(__file__).parents[2]) + os.sep


class SourceLine(NamedTuple):
    file: str
    line: int
    function: str

    def __str__(self) -> str:
        text = linecache.getline(self.file, self.line).strip()
        return f'  File "{self.file}", line {self.line}, in {self.function}' + (f"\n    {text}" if text else "")


def user_line() -> SourceLine | None:
    """The innermost line on the stack that is not tenfold's own."""
    frame: FrameType | None = sys._getframe(1)
    while frame is not None and frame.f_code.co_filename.startswith(PACKAGE_FOLDER):
        frame = frame.f_back
    return frame and SourceLine(frame.f_code.co_filename, frame.f_lineno, frame.f_code.co_name)
