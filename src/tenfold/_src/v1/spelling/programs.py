"""Starting a program with flags, finding its data, and what errors' codes mean."""

from __future__ import annotations

import os
import sys
from collections.abc import Callable, Sequence
from typing import Any, NoReturn

from tenfold._src.core import errors


def run(main: Callable[[list[str]], Any] | None = None, argv: Sequence[str] | None = None) -> NoReturn:
    """Parses the flags that are defined, calls `main` with the other arguments, and exits with its result."""
    from absl import app, flags

    main = main or sys.modules["__main__"].main
    app.run(main, None if argv is None else list(argv), flags_parser=lambda given: flags.FLAGS(given, known_only=True))


def exception_type_from_error_code(error_code: int) -> type[errors.OpError]:
    """The class of the errors that have this code."""
    return _error_classes()[error_code]


def error_code_from_exception_type(cls: type[errors.OpError]) -> int:
    """The code that the errors of this class have."""
    return {kind: code for code, kind in _error_classes().items()}[cls]


def _error_classes() -> dict[int, type[errors.OpError]]:
    return {kind(None, None, "").error_code: kind for kind in errors._CodedError.__subclasses__()}


def get_data_files_path() -> str:
    """The folder of the file that calls this."""
    return os.path.dirname(sys._getframe(1).f_code.co_filename)


def get_path_to_datafile(path: str) -> str:
    """`path`, from the folder of the file that calls this."""
    return os.path.join(os.path.dirname(sys._getframe(1).f_code.co_filename), path)
