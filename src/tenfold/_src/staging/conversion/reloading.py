"""Finding a function in a file that was edited and reloaded, by the instructions to which it compiles."""

from __future__ import annotations

import ast
import dis
import functools
import os
import tokenize
import types
import warnings
from typing import Any


def text_on_disk(path: str) -> str:
    """Empty for what is no readable file."""
    if not os.path.isfile(path):
        return ""
    try:
        with tokenize.open(path) as file:
            return file.read()
    except (OSError, SyntaxError, ValueError):
        return ""


def line_of(code: types.CodeType, source: str) -> int:
    """Where `source` defines exactly `code`, or 0. IPython's `%autoreload` does not keep a function's line."""
    wanted = _instructions(code)
    named = [each for each in _functions(source) if each.co_name == code.co_name]
    lines = [each.co_firstlineno for each in named if _instructions(each) == wanted]
    return min(lines, key=lambda line: abs(line - code.co_firstlineno), default=0)


def _instructions(value: Any) -> Any:
    if not isinstance(value, types.CodeType):
        return repr(value)
    steps = [(step.opname, _instructions(step.argval)) for step in dis.get_instructions(value)]
    return value.co_varnames, value.co_freevars, value.co_exceptiontable, steps


@functools.lru_cache(16)
def _functions(source: str) -> list[types.CodeType]:
    """Each is there twice: a call through an imported name compiles differently, and `%autoreload` sees no imports."""
    try:
        with warnings.catch_warnings(action="ignore"):
            tree = ast.parse(source)
            rest = [node for node in tree.body if not isinstance(node, ast.Import | ast.ImportFrom)]
            codes = [compile(each, "<source>", "exec", dont_inherit=True) for each in (tree, ast.Module(rest, []))]
    except (SyntaxError, ValueError):
        return []
    for code in codes:
        codes += [constant for constant in code.co_consts if isinstance(constant, types.CodeType)]
    return codes
