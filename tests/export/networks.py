"""The networks that are converted to other formats. Both tenfold and TensorFlow can import this, once Keras runs."""

import numpy as np


def convolutional(keras):
    layers, images = keras.layers, keras.Input((12, 12, 3), name="x")
    x = layers.BatchNormalization()(layers.Conv2D(8, 3, strides=2, padding="same")(images))
    x = x + layers.DepthwiseConv2D(3, padding="same", dilation_rate=2, activation="relu6")(x)
    x = layers.UpSampling2D()(layers.MaxPooling2D(3, 2, "same")(x))
    x = layers.AveragePooling2D(3, 2, "same")(layers.Conv2DTranspose(4, 3, strides=2, activation="swish")(x))
    return keras.Model(images, layers.Dense(3, "softmax")(layers.Dropout(0.5)(layers.Flatten()(x))))


def lstm(keras):
    layers, series = keras.layers, keras.Input((6, 4), name="x")
    return keras.Model(series, layers.Dense(2)(layers.LSTM(5)(layers.LSTM(5, return_sequences=True)(series))))


def masked_bidirectional(keras):
    layers, tokens = keras.layers, keras.Input((6,), dtype="int32", name="x")
    x = layers.Bidirectional(layers.LSTM(5, return_sequences=True))(layers.Embedding(9, 4, mask_zero=True)(tokens))
    return keras.Model(tokens, layers.Dense(2)(layers.GRU(3)(x)))


def transformer(keras):
    layers, tokens = keras.layers, keras.Input((6,), dtype="int32", name="x")
    x = layers.Embedding(9, 8)(tokens)
    x = layers.LayerNormalization()(x + layers.MultiHeadAttention(2, 4)(x, x, use_causal_mask=True))
    x = layers.LayerNormalization()(x + layers.Dense(8)(layers.Dense(16, "gelu")(x)))
    return keras.Model(tokens, layers.Dense(3)(layers.GlobalAveragePooling1D()(x)))


NETWORKS = {each.__name__: each for each in (convolutional, lstm, masked_bidirectional, transformer)}


def built(keras, name):
    """With the same weights on any implementation, none of which is still 0 or 1."""
    model, generator = NETWORKS[name](keras), np.random.default_rng(0)
    for weight in model.weights:
        values = generator.normal(0, 0.4, weight.shape)
        weight.assign(np.abs(values) + 0.5 if "variance" in weight.name else values)
    model(batch_for(model, 1))
    return model


def batch_for(model, count):
    """Rows of tokens end in different amounts of padding."""
    generator, shape = np.random.default_rng(count), (count, *model.input_shape[1:])
    if model.inputs[0].dtype == "float32":
        return generator.normal(size=shape).astype(np.float32)
    return (generator.integers(1, 9, shape) * (np.arange(6) < generator.integers(2, 7, (count, 1)))).astype(np.int32)
