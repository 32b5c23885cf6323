"""Ops in shared libraries, which are built against TensorFlow's own runtime and so cannot run on tenfold."""

from __future__ import annotations

from typing import Any, NoReturn

from tenfold._src.core import errors

ADVICE = (
    "Native ops are built against TensorFlow's own runtime. Write the op with other ops and `tf.custom_gradient`, "
    "or call your code through `tf.numpy_function`."
)
_ELSEWHERE = "Run that step on TensorFlow, and pass its results on in files."
# Packages of such ops, each with what to use instead.
PACKAGES = {
    "horovod.tensorflow": "Use `tf.distribute.MultiWorkerMirroredStrategy`.",
    "reverb": "Keep the replay buffer in NumPy or in variables.",
    "scann": "Score every candidate with a matrix product, and use `tf.math.top_k`.",
    "struct2tensor": "Use `tf.io.parse_example` or `tf.io.decode_proto`.",
    "tensorflow_addons": "Keras now has most of its layers and optimisers, such as `GroupNormalization` and `AdamW`, "
    "and `keras.ops.image` has its warps.",
    "tensorflow_compression": _ELSEWHERE,
    "tensorflow_decision_forests": "Use its successor, the `ydf` package, which needs no TensorFlow.",
    "tensorflow_io": "`tf.io.gfile` reaches cloud stores without it. Read other formats with a Python library, in "
    "`tf.numpy_function` or `tf.data.Dataset.from_generator`.",
    "tensorflow_quantum": _ELSEWHERE,
    "tensorflow_recommenders_addons": "Use `tf.lookup.experimental.MutableHashTable`.",
    "tensorflow_text": "Tokenise with `tokenizers` or `sentencepiece`, in `tf.numpy_function` or beforehand, or with "
    "`tf.strings` and Keras's `TextVectorization`.",
}


def package_of(module: str) -> str | None:
    return next((package for package in PACKAGES if f"{module}.".startswith(f"{package}.")), None)


def why_unusable(package: str) -> str:
    return f"`{package}` has native ops, which only TensorFlow's own runtime can load. {PACKAGES[package]}"


def load_op_library(library_filename: Any) -> NoReturn:
    """Raises `NotFoundError`, as TensorFlow does for a library that it cannot load, so a program's fallback is used."""
    folders = str(library_filename).replace("\\", "/").split("/")
    package = next((folder for folder in folders if folder in PACKAGES), None)
    advice = why_unusable(package) if package else ADVICE
    raise errors.NotFoundError(None, None, f"tenfold cannot load {library_filename}.\n\n{advice}")


def load_library(library_location: Any) -> NoReturn:
    """Raises `NotFoundError`, as `load_op_library` does."""
    load_op_library(library_location)
