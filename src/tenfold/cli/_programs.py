"""Reading scripts, notebooks and folders as Python, without running them."""

from __future__ import annotations

import ast
import json
import os
import re
import textwrap
import warnings
from collections.abc import Callable, Iterator
from pathlib import Path

MAX_BYTES = 256 << 20
_SUFFIXES = (".py", ".pyw", ".ipynb")
_NOT_THE_USERS = {"__pycache__", "node_modules", "site-packages"}

_CELL_MAGIC = re.compile(r"(?:[ \t\r]*(?:#.*)?\n)*[ \t]*%%(\w+)(.*)")
_MAGICS_OF_PYTHON = {"time", "timeit", "capture", "prun", "debug"}
_TIMED = re.compile(r"^([ \t]*(?:[\w, ]+=[ \t]*)?)%time(?:it)?(?: +-[nrp] *\d+| +-[a-z])* +", re.MULTILINE)
# IPython takes these as magics even without their `%`.
_BARE_MAGIC = r"(?:pip|conda|cd|ls|mkdir|cat|cp|mv|rm|run|load_ext|matplotlib) +[\w./~'\"-]"
_ESCAPE = r"(?:[\w, .\[\]'\"]+=[ \t]*)?(?:!(?!=)|%[A-Za-z])"
_IPYTHON_LINE = re.compile(
    rf"^([ \t]*)(?:(?:{_ESCAPE}|{_BARE_MAGIC})(?:.*\\\n)*.*|\?.*|[\w.*]+\?\??[ \t]*)$", re.MULTILINE
)


def files_in(path: Path, on_error: Callable[[OSError], None]) -> Iterator[Path]:
    """`path` itself or, for a folder, the programs in it. Hidden names and environments are left out."""
    if not os.path.isdir(path):
        yield path
        return
    for folder, folders, names in os.walk(path, onerror=on_error):
        folders[:] = sorted(name for name in folders if not _holds_other_code(Path(folder, name)))
        yield from (Path(folder, name) for name in sorted(names) if name.lower().endswith(_SUFFIXES) and name[0] != ".")


def _holds_other_code(folder: Path) -> bool:
    is_environment = any(os.path.exists(folder / mark) for mark in ("pyvenv.cfg", "conda-meta"))
    return is_environment or folder.name.startswith(".") or folder.name in _NOT_THE_USERS


def sources_in(path: Path) -> list[tuple[int | None, str | bytes]]:
    """The text of a script, or that of each code cell of a notebook with the cell's place among all, from 1."""
    if path.stat().st_size > MAX_BYTES:
        raise ValueError(f"it is larger than {MAX_BYTES >> 20} MiB")
    if not path.is_file():
        raise ValueError("it is not a regular file")
    contents = path.read_bytes()
    if path.suffix.lower() != ".ipynb":
        return [(None, contents)]
    try:
        cells = enumerate(json.loads(contents)["cells"], 1)
        return [(number, "".join(cell["source"])) for number, cell in cells if cell["cell_type"] == "code"]
    except (KeyError, TypeError):
        raise ValueError("it is not a notebook of format 4") from None


def parse(source: str | bytes) -> ast.Module:
    """The tree of a script, given as bytes, or of a cell, in which IPython's own syntax is allowed."""
    with warnings.catch_warnings(action="ignore"):
        try:
            return ast.parse(source)
        except SyntaxError:
            if isinstance(source, bytes):
                raise
            return ast.parse(_without_magics(source))


def _without_magics(cell: str) -> str:
    """Every line keeps its number."""
    while magic := _CELL_MAGIC.match(cell):
        if magic[1] not in _MAGICS_OF_PYTHON and not (magic[1] == "writefile" and magic[2].strip().endswith(".py")):
            return ""
        cell = "\n" * magic[0].count("\n") + cell[magic.end() :]
    cell = _TIMED.sub(r"\1", cell)
    cell = _IPYTHON_LINE.sub(lambda line: line[1] + "pass" + "\n" * line[0].count("\n"), cell)
    return textwrap.dedent(cell)
