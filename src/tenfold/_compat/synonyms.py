"""Private modules of TensorFlow from which programs import things that are public too.

`tools/list_private_names.py` finds them by comparing objects in TensorFlow, so they take the same arguments.
"""

from __future__ import annotations

import functools
import sys
from pathlib import Path
from typing import Any


@functools.cache
def modules() -> dict[str, dict[str, str]]:
    """For each module, the public path of each name, without its `tf.`."""
    table: dict[str, dict[str, str]] = {}
    for line in Path(__file__).with_name("private_names.txt").read_text(encoding="utf-8").splitlines():
        if not line.startswith("#"):
            path, _, members = line.partition(":")
            pairs = (each.partition("=")[::2] for each in members.split())
            table[path] = {name: source + name if source[-1:] in ("", ".") else source for name, source in pairs}
    return table


def find(path: str, name: str) -> Any:
    """The public form of `path.name`, or `None` if there is none in tenfold."""
    if (source := modules().get(path, {}).get(name)) is None:
        return None
    try:
        return functools.reduce(getattr, source.split("."), sys.modules["tensorflow"])
    except AttributeError:
        return None
