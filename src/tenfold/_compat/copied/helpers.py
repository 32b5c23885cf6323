"""Small private functions of TensorFlow that programs call, in terms of public ones."""

from __future__ import annotations

from typing import Any

import tenfold as tf
from tenfold._src.wire.paths import file_errors, locate


def read_file_to_string(filename: Any, binary_mode: bool = False) -> Any:
    """The contents of a file, as text or as bytes."""
    with tf.io.gfile.GFile(filename, "rb" if binary_mode else "r") as file:
        return file.read()


def write_string_to_file(filename: Any, file_content: Any, overwrite: bool = True) -> None:
    """Make `file_content`, which is text or bytes, the contents of a file."""
    if not overwrite and tf.io.gfile.exists(filename):
        raise tf.errors.AlreadyExistsError(None, None, f"{filename} exists already.")
    with file_errors(), locate(filename).replacing() as file:
        file.write(tf.compat.as_bytes(file_content))


def with_dependencies(dependencies: Any, output_tensor: Any, name: str | None = None) -> Any:
    """`output_tensor`, once `dependencies` have run."""
    with tf.control_dependencies(dependencies):
        return tf.identity(output_tensor, name=name)


def print_tensors_in_checkpoint_file(
    file_name: Any, tensor_name: str, all_tensors: bool, all_tensor_names: bool = False
) -> None:
    """Print the values of one or all of a checkpoint's tensors, or else their names, dtypes and shapes."""
    reader = tf.train.load_checkpoint(file_name)
    shapes, dtypes = reader.get_variable_to_shape_map(), reader.get_variable_to_dtype_map()
    is_one = bool(tensor_name) and not (all_tensors or all_tensor_names)
    for name in [tensor_name] if is_one else sorted(shapes):
        values = [reader.get_tensor(name)] if is_one or all_tensors else []
        print(f"tensor: {name} ({dtypes[name].name}) {shapes[name]}", *values, sep="\n")
    print(f"# Total number of params: {sum(tf.TensorShape(shape).num_elements() or 0 for shape in shapes.values())}")
