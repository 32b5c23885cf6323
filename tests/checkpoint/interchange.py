"""Pass checkpoints both ways between tenfold and a real TensorFlow: `python -m checkpoint.interchange PYTHON`.

The folder `from_tensorflow` holds what `PYTHON -m checkpoint.interchange --write FOLDER` wrote.
"""

import collections
import json
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

NUMBERS = "float16 bfloat16 float32 float64 complex64 complex128 int8 int16 int32 int64 uint8 uint16 uint32 uint64 bool"
WORDS = [b"", b"\xff\0", b"long" * 50]
Pair = collections.namedtuple("Pair", "left right")
ROWS = (np.arange(8300).reshape(-1, 1) % 251).astype("uint8")
X = np.linspace(-1, 1, 24, dtype="float32").reshape(8, 3)


def make_module(tf, filled):
    """A module with every dtype and every kind of container and state. Unless `filled`, its values are blank."""
    module = tf.Module()
    grid = np.arange(6).reshape(2, 3) * filled
    module.numbers = {name: tf.Variable(tf.cast(grid, name)) for name in NUMBERS.split()}
    module.nested = [3, {"a/b.c": Pair(tf.Variable(2.5 * filled), (tf.Variable(tf.zeros([0, 2])),))}]
    module.words = tf.Variable(WORDS if filled else [b""] * 3)
    module.shared = module.numbers["int8"]
    module.generator = tf.random.Generator.from_seed(7 * filled)
    tables = tf.lookup.experimental
    module.table = tables.MutableHashTable(tf.string, tf.float32, [0.0, 0.0])
    module.by_number = tables.DenseHashTable(tf.int64, tf.int64, -1, -2, -3, initial_num_buckets=8)
    module.by_word = tables.DenseHashTable(tf.string, tf.int64, -1, "", "$", initial_num_buckets=8)
    if filled:
        module.table.insert(["a"], [[1.0, 2.0]])
        module.by_number.insert(np.int64([0, 64, 128, -5]), np.int64([1, 2, 3, 4]))
        module.by_word.insert(list("abcdef"), np.arange(6))
    return module


def check_module(tf, folder):
    module = make_module(tf, False)
    checkpoint = tf.train.Checkpoint(module=module)
    checkpoint.restore(tf.train.latest_checkpoint(f"{folder}/module")).assert_consumed()
    for name, variable in module.numbers.items():
        assert variable.numpy().tolist() == np.arange(6).reshape(2, 3).astype(name).tolist()
    assert module.nested[1]["a/b.c"].left.numpy() == 2.5
    assert module.words.numpy().tolist() == WORDS
    assert module.generator.state.numpy().tolist() == [7, 0, 0]
    assert module.table.lookup(tf.constant(["a", "b"])).numpy().tolist() == [[1, 2], [0, 0]]
    assert module.by_number.lookup(np.int64([0, 64, 128, -5, 1])).numpy().tolist() == [1, 2, 3, 4, -1]
    assert module.by_word.lookup(tf.constant(list("abcdefg"))).numpy().tolist() == [0, 1, 2, 3, 4, 5, -1]
    assert tf.train.CheckpointManager(checkpoint, f"{folder}/module", 2).checkpoints == [f"{folder}/module/ckpt-1"]


def write_module(tf, folder):
    tf.train.CheckpointManager(tf.train.Checkpoint(module=make_module(tf, True)), f"{folder}/module", 2).save()


def make_sharded(tf, counts, filled):
    """Numbers in shards of `counts` rows, enough of them that the keys of slices hold long numbers, and strings."""
    from tensorflow.python.distribute.sharded_variable import ShardedVariable

    words = WORDS if filled else [b""] * 3
    return tf.train.Checkpoint(
        numbers=ShardedVariable([tf.Variable(part) for part in tf.split(ROWS * filled, counts)]),
        words=ShardedVariable([tf.Variable(words[: 1 + filled]), tf.Variable(words[1 + filled :])]),
    )


def write_sharded(tf, folder):
    make_sharded(tf, [3, 100, 8197], True).write(f"{folder}/sharded/ckpt")


def check_sharded(tf, folder, reshard_strings=True):
    from tensorflow.python.distribute.sharded_variable import ShardedVariable

    plain = tf.train.Checkpoint(numbers=tf.Variable(ROWS * 0), words=tf.Variable([b""] * 3))
    for checkpoint in (make_sharded(tf, [50, 8250], False), plain):
        if not reshard_strings:
            checkpoint.words = ShardedVariable([tf.Variable([b""] * count) for count in (2, 1)])
        checkpoint.read(f"{folder}/sharded/ckpt").assert_consumed()
        np.testing.assert_array_equal(checkpoint.numbers.numpy(), ROWS)
        assert checkpoint.words.numpy().tolist() == WORDS


def make_model(tf):
    layers = tf.keras.layers

    class Blocks(layers.Layer):
        def __init__(self):
            super().__init__()
            self.blocks = [layers.Dense(3, "tanh"), layers.Dense(2)]

        def call(self, x):
            return self.blocks[1](self.blocks[0](x))

    model = tf.keras.Sequential([tf.keras.Input([3]), layers.BatchNormalization(), Blocks(), layers.Dense(1)])
    model.compile(tf.keras.optimizers.Adam(0.05), "mse")
    return model


def train(model):
    for _ in range(2):
        model.train_on_batch(X, X[:, :1] ** 2)
    return model.predict_on_batch(X).tolist()


def write_model(tf, folder):
    """Stop a run half way, and note where it would have gone."""
    model = make_model(tf)
    train(model)
    tf.train.Checkpoint(model=model).save(f"{folder}/model/ckpt")
    Path(folder, "model/next.json").write_text(json.dumps(train(model)))


def check_model(tf, folder, build_first=False):
    model = make_model(tf)
    if build_first:
        model.optimizer.build(model.trainable_variables)
    status = tf.train.Checkpoint(model=model).restore(tf.train.latest_checkpoint(f"{folder}/model"))
    np.testing.assert_allclose(train(model), json.loads(Path(folder, "model/next.json").read_text()), atol=1e-4)
    status.assert_consumed()


def as_tensorflow(theirs, ours=None):
    import tensorflow as tf

    write_module(tf, theirs)
    write_sharded(tf, theirs)
    if ours is not None:
        write_model(tf, theirs)
        check_module(tf, ours)
        # TensorFlow restores strings only into the shards that they were saved from, whoever saved them.
        check_sharded(tf, ours, reshard_strings=False)
        # Otherwise TensorFlow does not resume this model correctly, even from a checkpoint of its own.
        check_model(tf, ours, build_first=True)
        print("TensorFlow resumes from tenfold's checkpoints.")


def main(python):
    import tenfold as tf

    with tempfile.TemporaryDirectory() as ours, tempfile.TemporaryDirectory() as theirs:
        write_module(tf, ours)
        write_model(tf, ours)
        write_sharded(tf, ours)
        subprocess.run([python, __file__, "--write", theirs, ours], check=True)
        check_module(tf, theirs)
        check_model(tf, theirs)
        check_sharded(tf, theirs)
        print("tenfold resumes from TensorFlow's checkpoints.")


if __name__ == "__main__":
    as_tensorflow(*sys.argv[2:]) if sys.argv[1] == "--write" else main(sys.argv[1])
