"""Each kind of layer trains to the same weights staged as eagerly."""

import numpy as np
import pytest

import tenfold as tf

keras = tf.keras
layers = keras.layers
rng = np.random.default_rng(0)
ROWS, STEPS, IMAGES = (rng.normal(size=shape).astype("float32") for shape in [(4, 3), (4, 3, 2), (4, 6, 6, 2)])
TOKENS = np.array([[1, 2, 0], [3, 4, 5], [1, 0, 0], [2, 3, 4]], "int32")


class Attend(layers.Layer):
    def __init__(self):
        super().__init__()
        self.attention, self.supports_masking = layers.MultiHeadAttention(2, 2, dropout=0.25), True

    def build(self, shape):
        self.attention.build(shape, shape)

    def call(self, x):
        return x + self.attention(x, x, use_causal_mask=True)


MODELS = {
    "dense": (ROWS, lambda: [layers.Dense(4, "gelu", kernel_regularizer="l2"), layers.Dropout(0.5)]),
    "convolution": (
        IMAGES,
        lambda: [layers.Conv2D(2, 3), layers.BatchNormalization(), layers.MaxPooling2D(), layers.Conv2DTranspose(1, 2)],
    ),
    "masked recurrence": (TOKENS, lambda: [layers.Embedding(6, 2, mask_zero=True), layers.LSTM(2, dropout=0.25)]),
    "attention": (TOKENS, lambda: [layers.Embedding(6, 4, mask_zero=True), Attend(), layers.LayerNormalization()]),
    "augmentation": (IMAGES, lambda: [layers.RandomFlip(), layers.RandomRotation(0.2), layers.Dense(1)]),
    "mixed precision": (STEPS, lambda: [layers.Conv1D(2, 2, dtype="mixed_float16"), layers.Dense(1)]),
}


@pytest.mark.filterwarnings("ignore:Layer .* was passed an input with a mask")
@pytest.mark.parametrize("kind", MODELS)
def test_a_hand_written_step_trains_alike_staged_and_eagerly(kind):
    x, make_layers = MODELS[kind]

    def trained(stage):
        keras.utils.set_random_seed(0)
        model, optimizer = keras.Sequential(make_layers()), keras.optimizers.SGD(0.1, momentum=0.5)
        model(x)
        optimizer.build(model.trainable_variables)

        @stage
        def step(x):
            with tf.GradientTape() as tape:
                loss = tf.reduce_mean((model(x, training=True) - 1) ** 2) + sum(model.losses)
            optimizer.apply(tape.gradient(loss, model.trainable_variables), model.trainable_variables)

        for _ in range(3):
            step(tf.constant(x))
        return step, model.get_weights()

    step, staged = trained(tf.function(strict=True))
    assert step.experimental_get_tracing_count() == 1
    for found, expected in zip(staged, trained(lambda step: step)[1], strict=True):
        np.testing.assert_allclose(found, expected, rtol=1e-3, atol=1e-4)


def test_a_layer_without_a_shape_rule_gets_its_shape_from_a_trace():
    class Halves(layers.Layer):
        def call(self, x):
            return tf.cast(tf.reshape(x, [tf.shape(x)[0], 2, 3]), tf.int32)

    output = Halves()(keras.Input((6,)))
    assert (output.shape, output.dtype) == ((None, 2, 3), "int32")


def test_text_is_split_and_looked_up():
    layer = layers.TextVectorization(vocabulary=["a", "b"])
    assert layer(["a b c", "B, d"]).numpy().tolist() == [[2, 3, 1], [3, 1, 0]]


def test_an_error_in_a_layer_keeps_its_class_and_names_the_layer():
    with pytest.raises(tf.errors.InvalidArgumentError, match="Embedding"):
        layers.Embedding(3, 2)(tf.constant([7]))
