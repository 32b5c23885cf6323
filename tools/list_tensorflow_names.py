"""Print the public names of the installed TensorFlow, one namespace to a line.

Run it with an interpreter that has TensorFlow:

    python tools/list_tensorflow_names.py > src/tenfold/_compat/tensorflow_names.txt
"""

from collections.abc import Iterator
from pathlib import Path
from types import ModuleType

import tensorflow as tf

# Keras answers for its own names, and the others are out of scope whatever they hold.
KERAS = {"tf.keras", "tf.initializers", "tf.losses", "tf.metrics", "tf.optimizers"}
UNLISTED = KERAS | {"tf.compat.v1", "tf.compat.v2", "tf.raw_ops", "tf.lite", "tf.tpu", "tf.experimental.dtensor"}
# Packages that are attributes of `tf` only because something imported them.
ACCIDENTS = {"tf.dtensor", "tf.security", "tf.tools"}


def namespaces(module: ModuleType, path: str = "tf") -> Iterator[tuple[str, set[str]]]:
    names = {name for name in dir(module) if not name.startswith("_") and f"{path}.{name}" not in ACCIDENTS}
    yield path, names
    for name in sorted(names):
        if f"{path}.{name}" not in UNLISTED:
            value = getattr(module, name)
            if isinstance(value, ModuleType) and "_api" in Path(vars(value).get("__file__", "")).parts:
                yield from namespaces(value, f"{path}.{name}")


def main() -> None:
    current = dict(namespaces(tf))
    former = dict(namespaces(tf.compat.v1))
    print(f"# The public names of TensorFlow {tf.__version__}, written by tools/list_tensorflow_names.py.")
    print("# After a bar come the names that the namespace had only in TensorFlow 1.")
    for path, names in current.items():
        removed = former.get(path, set()) - names
        print(f"{path}:", *sorted(names), *(["|", *sorted(removed)] if removed else []))


if __name__ == "__main__":
    main()
