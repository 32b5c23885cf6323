"""Finding the paths that match a pattern, by the rules of POSIX's `fnmatch`, which TensorFlow follows."""

from __future__ import annotations

import os
import re

from tenfold._src.wire.location import Location
from tenfold._src.wire.paths import locate, root_of

_SPECIAL = re.compile(r"[*?[\\]")
# One letter or class within brackets.
_MEMBER = r"\[:[a-z]+:\]|\\.|[^\\]"
_TOKEN = re.compile(r"\*+|\\.|\[(?P<negated>[!^]?+)(?P<members>\]?+(?:\[:[a-z]+:\]|\\.|[^\\\]])*+)\]|.", re.S)
_RANGE = re.compile(rf"({_MEMBER})(?:-(\\.|[^\\]))?", re.S)
_CLASSES = {
    "alnum": "0-9A-Za-z",
    "alpha": "A-Za-z",
    "blank": r" \t",
    "cntrl": r"\x00-\x1f\x7f",
    "digit": "0-9",
    "graph": "!-~",
    "lower": "a-z",
    "print": " -~",
    "punct": r"!-/:-@\[-`{-~",
    "space": r" \t-\r",
    "upper": "A-Z",
    "xdigit": "0-9A-Fa-f",
}
_NOTHING = "(?!)"


def matches(pattern: str) -> list[str]:
    """The matching paths, sorted. The part of `pattern` before its first wildcard stays as it was written."""
    # On Windows a backslash separates names, and escapes nothing.
    written, pattern = pattern, pattern.replace(os.sep, "/")
    root = root_of(pattern)
    special = _SPECIAL.search(pattern, len(root))
    if special is None:
        return [written] if locate(pattern).exists() else []
    start = pattern.rfind("/", 0, special.start()) + 1
    top = locate(pattern[:start] or "./")
    found = [""]
    parts = [part for part in pattern[start:].split("/") if part]
    for depth, part in enumerate(parts, 1):
        is_match, is_last = _expression(part).fullmatch, depth == len(parts)
        found = [
            f"{folder}{name}" if is_last else f"{folder}{name}/"
            for folder in found
            for name in filter(is_match, _names(top / folder, part, is_last))
        ]
    separator = os.sep if top.is_local else "/"
    return sorted([(written[:start] or f".{separator}") + path.replace("/", separator) for path in found])


def _names(folder: Location, part: str, is_last: bool) -> list[str]:
    """The names in `folder` that might match `part`."""
    if not _SPECIAL.search(part):
        return [part] if not is_last or (folder / part).exists() else []
    try:
        return folder.names() if is_last else [name for name, is_folder in folder.listing().items() if is_folder]
    except OSError:
        return []


def _expression(part: str) -> re.Pattern[str]:
    # The pieces between stars. Each but the last is matched at its first place for good, so time stays linear.
    pieces = [""]
    for token in _TOKEN.finditer(part):
        text = token[0]
        if text[0] == "*":
            pieces.append("")
        elif token["members"] is not None:
            pieces[-1] += _bracket(token["members"], bool(token["negated"]))
        else:
            pieces[-1] += {"?": ".", "\\": _NOTHING}.get(text) or re.escape(text[-1])
    first, *rest = pieces
    middle = "".join(f"(?>.*?{piece})" for piece in rest[:-1])
    return re.compile(f"{first}{middle}.*{rest[-1]}" if rest else first, re.S)


def _bracket(members: str, is_negated: bool) -> str:
    ranges = ""
    for low, high in _RANGE.findall(members):
        if low.startswith("[:"):
            ranges += _CLASSES.get(low[2:-2], "") + (high and re.escape(f"-{high[-1]}"))
        elif low[-1] <= (high or low)[-1]:
            ranges += f"{re.escape(low[-1])}-{re.escape((high or low)[-1])}"
    if not ranges:
        return "." if is_negated else _NOTHING
    return f"[{'^' if is_negated else ''}{ranges}]"
