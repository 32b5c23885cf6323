"""Regular expressions, in RE2's syntax and with its linear running time."""

from __future__ import annotations

import functools
import re
from collections.abc import Callable, Sequence
from typing import Any

from tenfold._src.core import dtypes
from tenfold._src.core.errors import invalid
from tenfold._src.ops.rules import Array, Namespace, always
from tenfold._src.ops.strings.elements import EachString, apply_to_strings, as_strings, each, scalar

# One character class, perhaps repeated. Most patterns that clean text are of this kind.
_ONE_CLASS = re.compile(rb"(?:\[\^?\]?(?:\[:\^?[a-z]+:\]|\\.|[^\]\\])*\]|\\[dDsSwW])(\+?)", re.DOTALL)
_ESCAPE = re.compile(rb"\\(.?)", re.DOTALL)


@functools.lru_cache(maxsize=256)
def _compiled(pattern: bytes) -> Any:
    import re2

    options = re2.Options()
    options.log_errors = False
    try:
        return re2.compile(pattern, options)
    except re2.error as error:
        reason = error.args[0].decode(errors="replace") if isinstance(error.args[0], bytes) else error
        raise invalid(
            f"Invalid pattern {pattern.decode(errors='replace')!r}: {reason}.\n\n"
            "Patterns use RE2's syntax, which has no look-around and no back-references."
        ) from None


def _rewrite_parts(rewrite: bytes) -> list[bytes | int]:
    """Literal text and group numbers. As in RE2, an unknown escape ends the rewrite."""
    parts: list[bytes | int] = []
    for position, piece in enumerate(_ESCAPE.split(rewrite)):
        if position % 2 == 0 or piece == b"\\":
            parts.append(piece)
        elif piece.isdigit():
            parts.append(int(piece))
        else:
            break
    return parts


def _replace(regex: Any, parts: Sequence[bytes | int], everywhere: bool, text: bytes) -> bytes:
    pieces: list[bytes] = []
    copied, position = 0, 0
    while position <= len(text) and (match := regex.search(text, position)):
        start, end = match.span()
        # An empty match right after another match does not count.
        if not (pieces and end == copied):
            pieces.append(text[copied:start])
            pieces += [part if isinstance(part, bytes) else match.group(part) or b"" for part in parts]
            copied = end
            if not everywhere:
                break
        position = end
        if start == end:
            position += 1
            while position < len(text) and text[position] & 0xC0 == 0x80:
                position += 1
    return b"".join(pieces) + text[copied:]


@functools.lru_cache(maxsize=256)
def _replacer(pattern: bytes, rewrite: bytes, everywhere: bool) -> Callable[[bytes], bytes]:
    regex, parts = _compiled(pattern), _rewrite_parts(rewrite)
    if any(isinstance(part, int) and part > regex.groups for part in parts):
        return lambda text: text
    general = functools.partial(_replace, regex, parts, everywhere)
    one_class = _ONE_CLASS.fullmatch(pattern)
    if not (one_class and everywhere) or b"\\" in rewrite:
        return general
    # Each call of RE2 from Python costs microseconds, so ask it once which ASCII characters are in the class.
    members = bytes(code for code in range(128) if regex.fullmatch(bytes([code])))
    if not members:
        return general
    if rewrite:
        quick = functools.partial(re.compile(b"[%b]%b" % (re.escape(members), one_class[1])).sub, rewrite)
        return lambda text: quick(text) if text.isascii() else general(text)
    return lambda text: text.translate(None, members) if text.isascii() else general(text)


class RegexReplace(EachString, name="RegexReplace"):
    same_dtype = slice(None)

    @staticmethod
    def kernel(xp: Namespace, x: Array, pattern: Array, rewrite: Array, *, everywhere: bool) -> Array:
        return each(_replacer(scalar(pattern, "pattern"), scalar(rewrite, "rewrite"), everywhere), x)


class RegexFullMatch(EachString, name="RegexFullMatch"):
    same_dtype = slice(None)
    dtype = staticmethod(always(dtypes.bool))

    @staticmethod
    def kernel(xp: Namespace, x: Array, pattern: Array) -> Array:
        regex = _compiled(scalar(pattern, "pattern"))
        return each(lambda text: regex.fullmatch(text) is not None, x, bool)


def regex_replace(input: Any, pattern: Any, rewrite: Any, replace_global: bool = True, name: str | None = None) -> Any:
    r"""Replace every match of `pattern`, or only the first, by `rewrite`, in which `\1` stands for the first group."""
    texts = as_strings(pattern), as_strings(rewrite)
    return apply_to_strings(RegexReplace, input, *texts, everywhere=bool(replace_global))


def regex_full_match(input: Any, pattern: Any, name: str | None = None) -> Any:
    """Whether `pattern` matches the whole of each string."""
    return apply_to_strings(RegexFullMatch, input, as_strings(pattern))
