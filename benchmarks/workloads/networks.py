"""The Keras models, which run on any of its backends, and on Keras 2."""

import importlib
import os

from common import fix_weights, normal, rng

keras = importlib.import_module("tf_keras" if os.environ.get("TF_USE_LEGACY_KERAS") == "1" else "keras")
layers = keras.layers
COMPILE_OPTIONS = {}


def _fit(model, x, y, loss, batch_size):
    fix_weights(model)
    model.compile(keras.optimizers.Adam(1e-4), loss, **COMPILE_OPTIONS)
    return lambda: model.fit(x, y, batch_size=batch_size, shuffle=False, verbose=0).history["loss"][0]


def _classify(model, x, batch_size):
    loss = keras.losses.SparseCategoricalCrossentropy(from_logits=True)
    return _fit(model, x, rng.integers(0, 10, len(x)), loss, batch_size)


def perceptron_fit(size):
    model = keras.Sequential([keras.Input((784,)), layers.Dense(int(128 * size), "relu"), layers.Dense(10)])
    return _classify(model, normal(12800, 784), 64)


def convolution_fit(size):
    model = keras.Sequential([
        keras.Input((28, 28, 1)),
        layers.Conv2D(int(32 * size), 3, activation="relu"), layers.MaxPooling2D(),
        layers.Conv2D(int(64 * size), 3, activation="relu"), layers.MaxPooling2D(),
        layers.Flatten(), layers.Dense(10),
    ])
    return _classify(model, normal(1920, 28, 28, 1), 64)


def transformer_fit(size):
    tokens = keras.Input((int(64 * size),), dtype="int32")
    x = layers.Embedding(2000, 64)(tokens)
    for _ in range(2):
        x = layers.LayerNormalization()(x + layers.MultiHeadAttention(4, 16)(x, x))
        x = layers.LayerNormalization()(x + layers.Dense(64)(layers.Dense(256, "gelu")(x)))
    model = keras.Model(tokens, layers.Dense(10)(layers.GlobalAveragePooling1D()(x)))
    return _classify(model, rng.integers(0, 2000, (640, int(64 * size)), dtype="int32"), 32)


def forecaster_fit(size, norm):
    inputs = keras.Input((int(24 * size), 2))
    outputs = norm(layers.Dense(2)(layers.LSTM(32)(norm(inputs, mode="norm"))), mode="denorm")
    return _fit(keras.Model(inputs, outputs), normal(3200, int(24 * size), 2), normal(3200, 2), "mse", 32)


def gan_players(size):
    """The painter and the critic, each with its optimiser."""
    width = int(32 * size)
    painter = keras.Sequential([keras.Input((64,)), layers.Dense(16 * 4 * width), layers.Reshape((4, 4, 4 * width))])
    for filters in (2 * width, width, 3):
        painter.add(layers.BatchNormalization())
        painter.add(layers.ReLU())
        painter.add(layers.Conv2DTranspose(filters, 5, strides=2, padding="same", use_bias=False))
    critic = keras.Sequential([keras.Input((32, 32, 3))])
    for filters in (width, 2 * width, 4 * width):
        critic.add(layers.Conv2D(filters, 5, strides=2, padding="same"))
        critic.add(layers.LeakyReLU())
    critic.add(layers.Flatten())
    critic.add(layers.Dense(1))
    players = [(model, keras.optimizers.Adam(1e-5, beta_1=0.5)) for model in (painter, critic)]
    for model, optimizer in players:
        fix_weights(model)
        optimizer.build(model.trainable_variables)
    return players
