"""What is known of each function that is not converted. One that is not listed here is taken to have an effect."""

from __future__ import annotations

import enum
import functools
import inspect
import io
import os
import random
import re
import types
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from tenfold._introspection import signature_of
from tenfold._src.core.context import context
from tenfold._src.core.interception import original_of
from tenfold._src.core.source import PACKAGE_FOLDER
from tenfold._src.staging.conversion.origins import is_library_class
from tenfold._src.staging.journal.class_caches import cached_by_class
from tenfold._src.staging.journal.places import UNBOUND, class_attribute, defining_class


class Kind(enum.Enum):
    # Its result depends on its arguments alone, so it is called while tracing, with those guarded.
    PURE = enum.auto()
    # It looks at state and changes none, so the guards call it again.
    QUERY = enum.auto()
    # A query of what other threads or processes change, even while the function runs.
    POLL = enum.auto()
    # It gives another result each time, as a draw or the clock does, but an extra call of it does no harm.
    FRESH = enum.auto()
    # It gives a new identifier each time.
    UNIQUE = enum.auto()
    # It reads a model, as a function may do on its first call.
    LOAD = enum.auto()
    EFFECT = enum.auto()


PURE, QUERY, POLL, FRESH, UNIQUE, LOAD, EFFECT = Kind


class Callee(NamedTuple):
    """A function as the tables know it."""

    module: str
    name: str
    # The object whose method or property it is, or `UNBOUND`.
    receiver: Any = UNBOUND
    is_property: bool = False

    @property
    def label(self) -> str:
        owner = self.module.lstrip("_") if self.receiver is UNBOUND else type(self.receiver).__name__
        return f"{owner}.{self.name}".removeprefix("builtins.")


def _rules(default: Kind, **names: str) -> list[tuple[str, Kind]]:
    """The kind of a module's functions, and the patterns of the names that are of other kinds."""
    return [*(("|".join(patterns.split()), Kind[kind.upper()]) for kind, patterns in names.items()), (".*", default)]


def _modules(names: str, rules: list[tuple[str, Kind]]) -> dict[str, list[tuple[str, Kind]]]:
    return dict.fromkeys(names.split(), rules)


_FILE_TESTS = "l?exists is_?(file|dir|link|symlink|mount) getsize getmtime samefile"
# The objects of these modules have state that staging cannot see. Methods are pure only on those that the trace made.
_STATEFUL = {
    **_modules("hashlib hmac graphlib csv queue argparse configparser", _rules(PURE, effect="parse_.* read")),
    **_modules("blake2 md5 sha1 sha2 sha3", _rules(PURE)),
    **_modules("random numpy.random secrets", _rules(FRESH, effect="seed set_?state shuffle")),
    "io": _rules(EFFECT, pure="StringIO BytesIO"),
    **_modules(
        "threading thread",
        _rules(EFFECT, pure="_?local R?[Ll]ock allocate_lock Event", query="get_ident (current|main)_thread"),
    ),
    "absl.flags": _rules(EFFECT),
}
# A module stands for its submodules, and for the native module that has its name after an underscore.
_LIBRARIES = {
    **_STATEFUL,
    **_modules(
        "abc ast base64 binascii bisect calendar cmath codecs collections colorsys contextlib contextvars copy "
        "dataclasses decimal difflib dis enum fnmatch fractions functools gc heapq importlib inspect itertools json "
        "keyword linecache logging math numbers operator pickle platform pprint re reprlib shlex sre statistics string "
        "struct textwrap traceback types typing unicodedata urllib.parse warnings weakref weakrefset zlib "
        "unittest.case absl.logging absl.testing pytest array google.protobuf google._upb jax jaxlib ml_dtypes "
        "optree packaging tree typing_extensions wrapt tenfold tensorflow",
        _rules(PURE, effect="cache_clear", query="cache_info"),
    ),
    "builtins": _rules(PURE, effect="open input breakpoint"),
    "sys": _rules(PURE, effect="set.*"),
    "time": _rules(FRESH, pure="mktime strptime struct_time", effect="sleep"),
    "datetime": _rules(PURE, fresh="now today utcnow"),
    "uuid": _rules(PURE, unique="uuid[14678] getnode"),
    **_modules(
        "os posix nt",
        _rules(
            EFFECT,
            pure="fspath fsencode fsdecode getenv cpu_count _path_(normpath|splitroot.*)",
            query="getcwd getpid",
            poll="listdir access _path_(l?exists|is.*)",
            fresh="urandom",
        ),
    ),
    **_modules(
        "posixpath ntpath genericpath",
        _rules(PURE, poll=f"{_FILE_TESTS} get[ac]time realpath", query="abspath relpath expanduser expandvars"),
    ),
    "glob": _rules(EFFECT, pure="escape", poll="glob"),
    "pathlib": _rules(
        EFFECT,
        pure=r"\w*Path __\w+__ as_posix as_uri is_absolute is_relative_to joinpath (full_)?match relative_to with_.*",
        query="absolute cwd expanduser home",
        poll=f"{_FILE_TESTS} resolve",
    ),
    "numpy": _rules(
        PURE, effect="load(txt)? save.* (gen)?from(txt|file|regex) tofile dump (open_)?memmap seterr set_printoptions"
    ),
    "scipy": _rules(PURE, effect="(load|save)_npz"),
    **_modules("scipy.io scipy.datasets", _rules(EFFECT)),
    "pandas": _rules(
        PURE,
        fresh="now today utcnow",
        effect=r"read_.* to_(csv|excel|feather|hdf|json|orc|parquet|pickle|sql|stata|xml) \w*plot hist (re)?set_option "
        r"Excel\w+ HDFStore",
    ),
    "pandas.plotting": _rules(EFFECT),
    "PIL": _rules(PURE, effect="open save show truetype grab"),
}
_STANDS_FOR = {
    "_collections_abc": "collections",
    "_frozen_importlib": "importlib",
    "_py_warnings": "warnings",
    "_pydatetime": "datetime",
    "annotationlib": "typing",
}
# By the start of a file's path. The functions of the folders that are pure add their work to the graph.
_OWN = {
    **_modules(
        "core/ ir/ ops/ state/ autodiff/ staging/ data/ distribute/ export/ lib/ tf_ops/ v1/ backends/dlpack",
        _rules(PURE, effect="enable_debug_mode experimental_set_strategy"),
    ),
    "ops/io/filesystem": _rules(EFFECT, pure="join get_registered_schemes", poll="exists isdir glob listdir"),
    "ops/io/gfile": _rules(EFFECT),
    "ops/io/record_writer": _rules(EFFECT, pure="TFRecordOptions"),
    "v1/spelling/files": _rules(EFFECT, poll="Exists IsDirectory Glob ListDirectory"),
    "v1/spelling/flags": _rules(EFFECT),
    "backends/profiling": _rules(PURE, effect="start stop"),
    "lib/config/": _rules(QUERY, pure="device __e(nter|xit)__", effect="(re)?set_.* enable_.* sync_devices"),
    "lib/config/device_spec": _rules(PURE),
    # Saving and restoring fall back by themselves.
    "checkpoint/": _rules(
        EFFECT,
        pure="Checkpoint(Options)? checkpoint(_interval)? directory save_counter _.* "
        "TrackableView children descendants save write read restore",
        poll="latest_checkpoint checkpoints list_variables",
        load="load_variable",
    ),
    "export/loading": _rules(PURE, poll="contains_saved_model", load="load"),
    "v1/": _rules(PURE, effect="write_graph"),
}
# The methods that only look at an object of any library.
_LOOKS = re.compile(
    "__(getattr|getitem|contains|len|bool|iter|str|repr|eq|ne|hash)__|get(int|float|boolean|value|_flag_value)"
    "|has_(option|section)|sections|options|is_parsed|flag_values_dict|isatty"
)
_POLLS = re.compile("is_set|is_alive|locked|qsize|empty|full|done|running|cancelled")
_CHANGES = re.compile(
    "__(set|del)(item|attr)__|__i(add|sub|mul|truediv|floordiv|mod|pow|and|or|xor)__|append|extend|insert|pop|update"
    "|remove|clear|reverse|fill|sort|put|partition|setflags|setdiag|paste|putpixel|Clear.*|(Copy|Merge|Parse)From.*"
)
_SEEDABLE = re.compile(r"default_rng|Random(State)?|Generator|SeedSequence|PCG64\w*|MT19937|Philox|SFC64")
_SEED_PARAMETERS = ("rng", "seed", "random_state")
# How many arguments give these a time, so that they do not read the clock.
_GIVEN_A_TIME = {"strftime": 2, "asctime": 1, "ctime": 1, "gmtime": 1, "localtime": 1}
_PARSES_TIMES = re.compile("datetime64|Timestamp|Period|to_datetime|b?date_range")
_UNBOUND_NATIVES = (types.WrapperDescriptorType, types.MethodDescriptorType)
_SOURCE_FOLDER = os.path.join(PACKAGE_FOLDER, "_src", "")


def identify(function: Any, args: Sequence[object]) -> Callee:
    if isinstance(function, type):
        made_by = next(base for base in function.__mro__ if "__init__" in vars(base) or "__new__" in vars(base))
        is_generated = isinstance(vars(made_by).get("__init__", made_by.__new__), types.FunctionType)
        home = function if is_library_class(function) else made_by
        return Callee("builtins" if is_generated and not is_library_class(home) else home.__module__, home.__name__)
    if isinstance(function, _UNBOUND_NATIVES):
        return Callee(function.__objclass__.__module__, function.__name__, args[0] if args else UNBOUND)
    if isinstance(function, types.MethodWrapperType):
        return Callee(function.__objclass__.__module__, function.__name__, function.__self__)
    name, module = getattr(function, "__name__", None), getattr(function, "__module__", None)
    if isinstance(function, types.BuiltinMethodType):
        owner = function.__self__
        kind = owner if isinstance(owner, type) else type(owner)
        if not isinstance(owner, types.ModuleType | None) and (base := defining_class(kind, function.__name__)):
            return Callee(base.__module__, function.__name__, UNBOUND if owner is kind else owner)
    if not isinstance(name, str) or not isinstance(module, str):
        return Callee((defining_class(type(function), "__call__") or type).__module__, "__call__", function)
    member = class_attribute(type(args[0]), name) if args else None
    if isinstance(member, property) and member.fget is function:
        return Callee(module, name, args[0], is_property=True)
    return Callee(module, name, args[0] if member is function else UNBOUND)


@functools.lru_cache(4096)
def _library_of(module: str) -> str:
    """The key in `_LIBRARIES` for a module, or an empty string."""
    module = _STANDS_FOR.get(module, module.lstrip("_"))
    while module and module not in _LIBRARIES:
        module = module.rpartition(".")[0]
    return module


def _by_name(rules: list[tuple[str, Kind]], name: str) -> Kind:
    return next(kind for pattern, kind in rules if re.fullmatch(pattern, name))


@functools.lru_cache(4096)
def _listed_kind(library: str, name: str) -> Kind:
    return _by_name(_LIBRARIES[library], name) if library else EFFECT


@functools.lru_cache(4096)
def _own_kind(filename: str, name: str) -> Kind:
    if not filename.startswith(_SOURCE_FOLDER):
        return PURE
    path = filename.removeprefix(_SOURCE_FOLDER).replace(os.sep, "/")
    start = max(filter(path.startswith, _OWN), key=len, default=None)
    return EFFECT if start is None else _by_name(_OWN[start], name)


def kind_of_own(function: Any) -> Kind:
    """The kind of one of tenfold's functions, classes or callable objects."""
    if not isinstance(function, types.FunctionType):
        is_class = isinstance(function, type)
        method = class_attribute(function, "__init__") if is_class else class_attribute(type(function), "__call__")
        filename = method.__code__.co_filename if isinstance(method, types.FunctionType) else ""
        return _own_kind(filename, function.__name__ if is_class else "__call__")
    return _own_kind(original_of(function).__code__.co_filename, function.__name__)


@cached_by_class
def _has_hidden_state(kind: type) -> bool:
    """Whether the methods of a library's class may depend on, or change, what its objects hold."""
    library = _library_of(kind.__module__)
    return (not library or library in _STATEFUL) and is_library_class(kind)


def is_shared_state(value: object) -> bool:
    """Whether `value` is such an object, as an event or a queue is, and was reached from outside the trace."""
    journal = context.journal
    if not _has_hidden_state(type(value)) or journal is None or journal.reader is None or context.graph is None:
        return False
    return journal.reader.known_path(value) is not None or journal.is_ignored(value)


def is_own_object(value: object) -> bool:
    """Whether the trace made `value`, and within the branch or loop that it is now in."""
    journal = context.journal
    return journal.reader is None or (journal.created_since(value, 0) and not journal.must_log(value))


def kind_of(function: Any, callee: Callee, args: Sequence[object], kwargs: Mapping[str, object]) -> Kind:
    """The kind of a call of a function that is not tenfold's."""
    library, name, receiver = _library_of(callee.module), callee.name, callee.receiver
    given = [*args, *kwargs.values()]
    if receiver is not UNBOUND and (not library or library in _STATEFUL):
        return _kind_of_method(library, callee)
    if library in ("random", "numpy.random") and _SEEDABLE.fullmatch(name) and any(x is not None for x in given):
        return PURE
    if library == "time" and len(args) >= _GIVEN_A_TIME.get(name, len(args) + 1) and args[-1] is not None:
        return PURE
    if library in ("numpy", "pandas") and _PARSES_TIMES.fullmatch(name) and any(map(_names_the_present, given)):
        return FRESH
    if library in ("json", "pickle", "csv", "numpy", "scipy", "pandas", "PIL", "pprint"):
        if any(isinstance(each, io.IOBase) and not is_own_object(each) for each in given):
            return EFFECT
        if library in ("scipy", "pandas") and _draws(function, name, args, kwargs):
            return FRESH
    return PURE if callee.is_property else _listed_kind(library, name)


def _names_the_present(value: object) -> bool:
    return type(value) is str and value.lower() in ("now", "today")


def _kind_of_method(library: str, callee: Callee) -> Kind:
    name, receiver = callee.name, callee.receiver
    if library and is_own_object(receiver):
        return EFFECT if library in ("argparse", "configparser") and _listed_kind(library, name) is EFFECT else PURE
    if _POLLS.fullmatch(name):
        return POLL
    if callee.is_property or _LOOKS.fullmatch(name) or (name == "get" and isinstance(receiver, Mapping)):
        return QUERY
    is_global_generator = receiver is random.random.__self__ or receiver is np.random.random.__self__  # type: ignore[attr-defined]
    return _listed_kind(library, name) if is_global_generator else EFFECT


def _draws(function: Callable[..., object], name: str, args: Sequence[object], kwargs: Mapping[str, object]) -> bool:
    """SciPy and pandas give every function that draws a parameter for its seed."""
    try:
        signature = signature_of(function)
        given = {**signature.bind_partial(*args, **kwargs).arguments, **kwargs}
    except (TypeError, ValueError):
        return name == "rvs"
    if name != "rvs" and not any(each in signature.parameters for each in _SEED_PARAMETERS):
        return False
    seeds = [given[each] for each in _SEED_PARAMETERS if given.get(each) is not None]
    return not any(hasattr(seed, "__index__") or is_own_object(seed) for seed in seeds)


def changes_receiver(callee: Callee, kwargs: Mapping[str, object]) -> bool:
    """Whether a method of an array, a data frame or the like changes it."""
    if callee.name == "resize":
        return callee.module.startswith(("numpy", "scipy"))
    return kwargs.get("inplace") is True or bool(_CHANGES.fullmatch(callee.name))


def is_listed_as_impure(function: object) -> bool:
    """Whether a library's function may be impure, whatever it is given."""
    if not inspect.isroutine(function):
        return False
    owner, name = getattr(function, "__self__", None), function.__name__
    module = function.__module__ if isinstance(owner, types.ModuleType | None) else type(owner).__module__
    library = _library_of(module or "")
    return bool(library) and _listed_kind(library, name) is not PURE and not _SEEDABLE.fullmatch(name)
