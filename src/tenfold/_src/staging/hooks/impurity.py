"""Calls that a graph could not repeat: each would give another result, or have another effect, on every call."""

from __future__ import annotations

import builtins
import collections
import io
import types
from collections.abc import Callable, Sequence

from tenfold._src.core.context import context
from tenfold._src.staging.failure import cannot_stage
from tenfold._src.staging.hooks import containers, iteration
from tenfold._src.staging.journal.places import UNBOUND

_IMPURE_MODULES = frozenset(
    [
        "random",
        "_random",
        "secrets",
        "uuid",
        "time",
        "io",
        "_io",
        "posix",
        "nt",
        "os",
        "shutil",
        "tempfile",
        "socket",
        "subprocess",
        "queue",
        "_queue",
        "sqlite3",
        "numpy.random",
    ]
)
_PURE_NAMES = frozenset({"fspath", "getenv", "cpu_count", "getpid", "StringIO", "BytesIO", "strftime"})
_IMPURE_NAMES = {
    "builtins": {"open", "input"},
    "datetime": {"now", "today", "utcnow"},
    "pathlib": {"open", "read_text", "read_bytes", "write_text", "write_bytes", "touch", "mkdir", "unlink", "exists"},
    "numpy": {"load", "save", "savez", "savetxt", "loadtxt", "genfromtxt", "fromfile"},
    "json": {"load", "dump"},
    "pickle": {"load", "dump"},
    "_pickle": {"load", "dump"},
}
_SEEDED_CONSTRUCTORS = frozenset({"default_rng", "RandomState", "Random", "Generator", "PCG64", "SeedSequence"})
_ARRAY_CHANGES = frozenset({"fill", "sort", "put", "resize", "partition", "itemset"})


def _module_of(function: object, owner: object) -> str:
    if owner is not UNBOUND and owner is not None and not isinstance(owner, types.ModuleType):
        return (owner if isinstance(owner, type) else type(owner)).__module__
    return getattr(function, "__module__", None) or ""


def refuse_if_impure(function: object, owner: object, args: Sequence[object]) -> None:
    """`owner` is the object that a built-in method is bound to, if any. Under `init_scope` anything may be done."""
    if context.graph is None:
        return
    name, module = getattr(function, "__name__", ""), _module_of(function, owner)
    if function is builtins.next and args:
        return iteration.refuse_outside_iterator(args[0])
    if name in ("__next__", "send"):
        return iteration.refuse_outside_iterator(owner)
    if name in _ARRAY_CHANGES:
        containers.refuse_unrecorded_change(owner)
    root = "numpy.random" if module.startswith("numpy.random") else module.partition(".")[0]
    if name in _PURE_NAMES or (name in _SEEDED_CONSTRUCTORS and args):
        return None
    if root in _IMPURE_MODULES or name in _IMPURE_NAMES.get(root, ()):
        receiver = args[0] if owner is UNBOUND and args and "." in getattr(function, "__qualname__", "") else owner
        if root == "os" and type(receiver).__name__ == "_Environ":
            return None
        # A generator that the function seeds for itself gives the same numbers on every call.
        is_own = receiver is not UNBOUND and receiver is not None and not context.journal.must_log(receiver)
        if not is_own or isinstance(receiver, types.ModuleType | io.FileIO):
            cannot_stage(f"`{name}` from `{root}` may give another result, or have another effect, on every call.")


def changes_first_argument(function: Callable[..., object]) -> bool:
    module = getattr(function, "__module__", "")
    if function is collections.Counter.update or function is collections.Counter.subtract:
        return True
    return (module == "_heapq" and function.__name__.startswith("heap")) or (
        module == "_bisect" and "insort" in function.__name__
    )
