"""Writes `_compat/keras_2_names.txt`: what `tf.keras` has in Keras 2 and lacks in Keras 3.

Run it with `tenfold run`, where both are installed.
"""

import inspect
from pathlib import Path

import tf_keras.api._v2.keras as older
from keras._tf_keras import keras as newer

TARGET = Path(__file__).parents[1] / "src/tenfold/_compat/keras_2_names.txt"


def lines(path, old, new):
    names = [name for name in dir(old) if not name.startswith("_")]
    if gone := [name for name in names if not hasattr(new, name)]:
        yield f"{path}: {' '.join(gone)}\n"
    for name in names:
        if inspect.ismodule(getattr(old, name)) and hasattr(new, name):
            yield from lines(f"{path}.{name}", getattr(old, name), getattr(new, name))


if __name__ == "__main__":
    TARGET.write_text("".join(["# Written by tools/list_keras_2_names.py.\n", *lines("tf.keras", older, newer)]))
