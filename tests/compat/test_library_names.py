"""The private names that libraries import, used as they use them. `make clients` runs the libraries themselves."""

from processes import output_of, tenfold_run

PROGRAM = """
import tensorflow as tf
from tensorflow.compiler.tf2xla.python.xla import dynamic_slice
from tensorflow.python.trackable.data_structures import NoDependency
from tensorflow.python.util import deprecation, tf_inspect

module = tf.Module()
module.kept, module.left_out = [tf.Variable(1.0)], NoDependency({"a": tf.Variable(2.0)})
path = tf.train.Checkpoint(module=module).write("saved")
print(type(module.left_out).__name__, [name.split("/")[1] for name, _ in tf.train.list_variables(path) if "/" in name])

module.call = tf.function(lambda x, training=False: x)
module.call(tf.ones(1))
tf.saved_model.save(module, "model")
print(*{str(tf_inspect.getfullargspec(each.call).args) for each in (module, tf.saved_model.load("model"))})
print(tf.io.gfile.exists(f"model/{tf.saved_model.SAVED_MODEL_FILENAME_PB}"))

with deprecation.silence():
    print(dynamic_slice(tf.range(5), (tf.constant(4),), (2,)).numpy())

print(tf.tpu.experimental.HardwareFeature.EmbeddingFeature.V2.name)
try:
    tf.tpu.experimental.embedding.Adam()
except NotImplementedError as error:
    print("TPUs are out of scope" in str(error))
"""


def test_private_names_behave_as_libraries_expect(tmp_path):
    printed = output_of(tenfold_run("-c", PROGRAM, cwd=tmp_path)).splitlines()

    assert printed == ["dict ['kept']", "['x', 'training']", "True", "[3 4]", "V2", "True"]


FRAMEWORK = """
import pickle
import tensorflow as tf
from tensorflow.python.eager.record import should_record_backprop
from tensorflow.python.ops.linalg.sparse import sparse

values = [tf.ones(1), tf.Variable([2.0])]
traced = tf.function(lambda x: x).get_concrete_function(values[0]).inputs
print(*{type(each).__module__.partition(".")[0] for each in [*values, *traced]})
print(b"tensorflow" in pickle.dumps(values), [each.numpy().item() for each in pickle.loads(pickle.dumps(values))])
with tf.GradientTape():
    print([should_record_backprop([tf.convert_to_tensor(each)]) for each in values])

swap, x = sparse.CSRSparseMatrix([[[0, 2], [1, 0]]]), tf.constant([[[1, 2], [3, 4]]])
print(sparse.matmul(swap, x).numpy().tolist(), sparse.matmul(x, swap).numpy().tolist())
"""


def test_libraries_recognise_tensors_and_their_pickles_need_no_alias(tmp_path):
    printed = output_of(tenfold_run("-c", FRAMEWORK, cwd=tmp_path)).splitlines()

    assert printed == ["tensorflow", "False [1.0, 2.0]", "[False, True]", "[[[6, 8], [1, 2]]] [[[2, 2], [4, 6]]]"]
