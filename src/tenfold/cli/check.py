"""`tenfold check`: the TensorFlow names that programs use and tenfold lacks."""

from __future__ import annotations

import argparse
import dataclasses
import json
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from tenfold._compat import keras
from tenfold._compat.coverage import gap_in, gap_in_probability
from tenfold.cli import _dialects, _programs
from tenfold.cli._uses import Use, UseFinder

SUMMARY = "list the TensorFlow names that programs use and tenfold lacks"
# Python's parser raises the last two for code that is nested too deeply.
_UNREADABLE = (OSError, SyntaxError, ValueError, RecursionError, MemoryError)


@dataclasses.dataclass
class Report:
    files: int = 0
    missing: list[dict[str, Any]] = dataclasses.field(default_factory=list)
    unreadable: list[dict[str, Any]] = dataclasses.field(default_factory=list)
    # The first sign in each file that it is written for Keras 2, or for TensorFlow 1.
    older: list[dict[str, Any]] = dataclasses.field(default_factory=list)

    def read(self, path: Path) -> None:
        self.files += 1
        finder = UseFinder()
        try:
            for finder.cell, source in _programs.sources_in(path):
                try:
                    finder.visit(_programs.parse(source))
                except _UNREADABLE as error:
                    self.note_failure(error, path, finder.cell)
            uses = finder.uses()
        except _UNREADABLE as error:
            self.note_failure(error, path)
            return
        signs = [(dialect, use) for use in uses for dialect in _dialects.dialects_of(use.path)]
        signs += [(_dialects.KERAS_2, call) for call in finder.keras_2_calls]
        if finder.chooses_keras_2 or keras.chosen_version() == 2:
            in_keras_2 = {use for dialect, use in signs if dialect == _dialects.KERAS_2 and "keras" in use.path}
            uses = [use for use in uses if use not in in_keras_2]
            signs = [sign for sign in signs if sign[0] != _dialects.KERAS_2]
        self._note_dialects(path, signs)
        found = [(use, gap_in_probability()) for use in uses if use.path.partition(".")[0] == "tfp"][:1]
        found += [(use, gap_in(use.path)) for use in uses if use.path.partition(".")[0] not in ("keras", "tfp")]
        gaps = dict.fromkeys((use.cell, use.line, gap) for use, gap in found if gap)
        self.missing += [{"file": str(path), "cell": cell, "line": line, **gap._asdict()} for cell, line, gap in gaps]

    def _note_dialects(self, path: Path, signs: list[tuple[str, Use]]) -> None:
        for dialect, advice in _dialects.ADVICE.items():
            if uses := [use for each, use in signs if each == dialect]:
                cell, line, _, name = min(uses)
                place = {"file": str(path), "cell": cell, "line": line}
                self.older.append({**place, "name": name, "written_for": dialect, "advice": advice})

    def note_failure(self, error: Exception, path: Path | None = None, cell: int | None = None) -> None:
        reason = getattr(error, "strerror", None) or getattr(error, "msg", None) or str(error)
        if isinstance(error, RecursionError | MemoryError):
            reason = "it is nested too deeply"
        file = str(getattr(error, "filename", "") if path is None else path)
        self.unreadable.append({"file": file, "cell": cell, "line": getattr(error, "lineno", None), "reason": reason})

    def lines(self) -> list[str]:
        """The reason for each name is given at its first use."""
        lines, names = [], set()
        for use in self.missing:
            lines.append(f"{place_of(use)}: {use['name']}" + ("" if use["name"] in names else f": {use['reason']}"))
            names.add(use["name"])
        lines += [f"{place_of(failure)}: cannot be read: {failure['reason']}" for failure in self.unreadable]
        lines += [f"{place_of(sign)}: {sign['name']}: written for {sign['written_for']}" for sign in self.older]
        for dialect, advice in _dialects.ADVICE.items():
            if count := sum(sign["written_for"] == dialect for sign in self.older):
                lines.append(f"{_count(count, 'file')} written for {dialect}. {advice}")
        found = f"{_count(len(names), 'name')} missing, in {_count(len(self.missing), 'place')}"
        unread = f"; {len(self.unreadable)} could not be read" if self.unreadable else ""
        return [*lines, f"{_count(self.files, 'file')}: {found if names else 'nothing missing'}{unread}"]


def place_of(item: dict[str, Any]) -> str:
    return ":".join(str(part) for part in (item["file"], item["cell"] and f"cell {item['cell']}", item["line"]) if part)


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def main(arguments: Sequence[str]) -> int:
    """Prints what is missing. The status is 1 if anything is, and otherwise 2 if anything could not be read."""
    parser = argparse.ArgumentParser(
        prog="tenfold check",
        description="Lists each TensorFlow name that programs use and tenfold lacks, without running them.",
        epilog="The exit status is 1 if a name is missing or the code must be run in another way, 2 if neither is so "
        "but something could not be read, and else 0.",
    )
    parser.add_argument("paths", nargs="+", type=Path, metavar="PATH", help="a script, a notebook or a folder")
    parser.add_argument("--json", action="store_true", help="print one JSON object")
    parser.add_argument("--keras", type=int, choices=(2, 3), help="the Keras that `tf.keras` is; 2 is `tf_keras`")
    options = parser.parse_intermixed_args(arguments)
    if options.keras:
        os.environ[keras.SWITCH] = "1" if options.keras == 2 else "0"

    report = Report()
    for path in dict.fromkeys(file for top in options.paths for file in _programs.files_in(top, report.note_failure)):
        report.read(path)
    if options.json:
        print(json.dumps(dataclasses.asdict(report), indent=2))
    else:
        for line in report.lines():
            # A file's name may hold control characters, or bytes that are no text.
            print(line if line.isprintable() else line.encode("unicode_escape").decode())
    return 1 if report.missing or report.older else 2 if report.unreadable else 0
