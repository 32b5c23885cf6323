"""Programs read files, and look into checkpoints, through private modules."""

import contextlib
import io

import tensorflow as tf
from tensorflow.python.lib.io import file_io
from tensorflow.python.ops import control_flow_ops, nn_ops
from tensorflow.python.tools.inspect_checkpoint import print_tensors_in_checkpoint_file

file_io.write_string_to_file("note.txt", "é")
assert file_io.read_file_to_string("note.txt", binary_mode=True) == b"\xc3\xa9"
with file_io.FileIO("note.txt", "r") as file:
    assert file.read() == "é"
assert control_flow_ops.with_dependencies([tf.no_op()], nn_ops.relu(-1.0)) == 0

path = tf.train.Checkpoint(w=tf.Variable([1.0, 2.0])).write("model")
with contextlib.redirect_stdout(io.StringIO()) as printed:
    print_tensors_in_checkpoint_file(path, "w/.ATTRIBUTES/VARIABLE_VALUE", False)
assert (
    printed.getvalue() == "tensor: w/.ATTRIBUTES/VARIABLE_VALUE (float32) [2]\n[1. 2.]\n# Total number of params: 3\n"
)
