"""Record the installed TensorFlow's `tf.compat.v1`: its names, and the signatures of those that are its own.

Run it from the repository's root, with an interpreter that has TensorFlow:

    python tools/list_tensorflow_1_names.py
"""

import inspect
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from types import FunctionType, ModuleType

import tensorflow as tf

V1 = "tf.compat.v1"
# These answer for their own names, or are out of scope whatever they hold.
UNLISTED = {"compat", "dtensor", "flags", "keras", "layers", "lite", "raw_ops", "rnn_cell", "security", "tools", "tpu"}
KERAS = {"tf.initializers", "tf.losses", "tf.metrics", "tf.optimizers"}


def members(module: ModuleType, path: str) -> Iterator[tuple[str, object]]:
    """Every name at any depth. That of a namespace comes with `None`."""
    for name in sorted(each for each in dir(module) if not each.startswith("_")):
        full = f"{path}.{name}"
        if name in UNLISTED or full in KERAS:
            yield full, None
        elif isinstance(value := getattr(module, name), ModuleType) and "_api" in Path(value.__file__).parts:
            yield full, None
            yield from members(value, full)
        else:
            yield full, value


def identity(path: str, value: object) -> object:
    """What two names have in common if they mean the same."""
    if value is None or isinstance(value, str | int | float):
        return path.rpartition(".")[2], value
    while isinstance(value, FunctionType) and hasattr(value, "__wrapped__"):
        value = value.__wrapped__
    return id(value)


def parameters(value: object) -> str:
    def written(each: inspect.Parameter) -> str:
        plain = each.default is None or isinstance(each.default, str | int | float | list | tf.DType)
        default = "" if each.default is each.empty else f"={each.default!r}" if plain else "=..."
        return str(each.replace(default=each.empty, annotation=each.empty)) + default.replace(" ", "")

    return " ".join(map(written, inspect.signature(value).parameters.values()))


def main() -> None:
    former = dict(members(tf.compat.v1, V1))
    paths = defaultdict(list)
    for path, value in (*members(tf, "tf"), *former.items()):
        if value is not None or path.endswith("newaxis"):
            paths[identity(path, value)].append(path)
    lines, signatures = defaultdict(lambda: ([], [])), []
    for path, value in former.items():
        parent, _, name = path.rpartition(".")
        shared, own = lines[parent]
        same = paths.get(identity(path, value), [path])
        source = min(same, key=lambda each: (each.startswith(V1), each.count("."), len(each), each))
        if path.replace(V1, "tf") in same:
            shared.append(name)
        elif source != path:
            shared.append(f"{name}={source.removeprefix('tf.')}")
        else:
            own.append(name)
            if isinstance(value, FunctionType) or (
                isinstance(value, type) and isinstance(value.__init__, FunctionType)
            ):
                signatures.append(f"{path.removeprefix(V1 + '.')}: {parameters(value)}".strip())
    origin = f"TensorFlow {tf.__version__}, written by tools/list_tensorflow_1_names.py."
    names = [
        f"# The names of `tf.compat.v1` in {origin}",
        "# Before the bar are those that mean what TensorFlow 2's of that path does, or else the one after the `=`.",
        *(" ".join([f"{path}:", *shared, "|", *own]) for path, (shared, own) in lines.items()),
    ]
    Path("src/tenfold/_compat/tensorflow_1_names.txt").write_text("\n".join([*names, ""]))
    Path("tests/v1/spelled/signatures.txt").write_text("\n".join([f"# The signatures in {origin}", *signatures, ""]))


if __name__ == "__main__":
    main()
