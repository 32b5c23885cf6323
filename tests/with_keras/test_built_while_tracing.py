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
