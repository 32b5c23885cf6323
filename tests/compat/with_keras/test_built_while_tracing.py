"""A model that rearranges itself in its first staged step, where staging cannot see that."""

import numpy as np
import pytest

import tenfold as tf


@pytest.mark.filterwarnings("ignore:`build..` was called on layer")
def test_a_nested_sequential_model_is_built_by_its_first_training_step():
    keras = tf.keras

    class Block(keras.Model):
        def __init__(self):
            super().__init__()
            self.dense, self.norm = keras.layers.Dense(2), keras.layers.BatchNormalization()

        def call(self, x, training=None):
            return x + self.dense(self.norm(x, training=training))

    class Net(keras.Model):
        def __init__(self):
            super().__init__()
            self.blocks = keras.Sequential()
            for _ in range(2):
                self.blocks.add(Block())

        # It has no source, so neither it nor what it calls is converted.
        call = eval("lambda self, x, training=None: self.blocks(x, training=training)")

    def losses(run_eagerly):
        keras.utils.set_random_seed(0)
        model, x = Net(), np.arange(8, dtype="float32").reshape(4, 2)
        model.compile("adam", "mse", run_eagerly=run_eagerly)
        model.build((None, 2))  # This builds none of its layers, but stops Keras from doing so before the step.
        return [float(model.train_on_batch(x, -x)) for _ in range(3)]

    np.testing.assert_allclose(losses(False), losses(True), rtol=1e-5)


def in_nested_loops(step, count):
    for _ in tf.range(count):
        for _ in tf.range(2):
            step()


def over_a_dataset(step, count):
    for _ in tf.data.Dataset.range(tf.cast(2 * count, tf.int64)):
        step()


def under_a_condition(step, count):
    if count > 0:
        step()
        step()


@pytest.mark.parametrize("program", [in_nested_loops, over_a_dataset, under_a_condition])
@pytest.mark.parametrize("count", [0, 1])
def test_an_optimiser_without_slots_is_first_used_under_tensor_control_flow(program, count):
    weight, optimizer, notes = tf.keras.Variable(8.0), tf.keras.optimizers.SGD(0.5), tf.Module()
    notes.has_stepped = False

    def step():
        optimizer.apply_gradients([(tf.identity(weight), weight)])
        notes.has_stepped = True

    staged = tf.function(lambda count: program(step, count), strict=True)
    staged(tf.constant(count))
    assert (float(weight), notes.has_stepped) == ((2, True) if count else (8, False))
    staged(tf.constant(1))
    assert (float(weight), int(optimizer.iterations)) == ((0.5, 4) if count else (2, 2))
