"""What `tenfold run` adds to the traceback of a program that Keras 3 has stopped."""

from __future__ import annotations

import sys
import traceback
from pathlib import Path

from tenfold.cli import _dialects
from tenfold.cli.check import Report, place_of

_NOT_THE_PROGRAM = ("importlib", "keras", "tenfold")


def point_to_keras_2(error: BaseException) -> None:
    """Says how to run the file in which `error` arose, if it is written for Keras 2. Keras's own errors seldom do."""
    if not isinstance(error, AttributeError | ImportError | TypeError | ValueError):
        return
    files = [
        frame.f_code.co_filename
        for frame, _ in traceback.walk_tb(error.__traceback__)
        if str(frame.f_globals.get("__name__")).partition(".")[0] not in _NOT_THE_PROGRAM
    ]
    report = Report()
    if files:
        report.read(Path(files[-1]))
    for sign in report.older:
        if sign["written_for"] != _dialects.TENSORFLOW_1:
            hint = f"{place_of(sign)}: `{sign['name']}` is written for {sign['written_for']}. {sign['advice']}"
            print(f"\ntenfold: {hint}", file=sys.stderr)
