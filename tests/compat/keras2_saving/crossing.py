"""Keras 2's files cross between TensorFlow and tenfold, with the same predictions and the same next step of training.

    python crossing.py TENSORFLOW_PYTHON        both directions
    python crossing.py write FOLDER [NAME ...]  with whichever is `tensorflow`
    python crossing.py read FOLDER [NAME ...]

A name may be followed by the suffixes of its files, with commas between. TensorFlow wrote `from_tensorflow` with
`write from_tensorflow subclassed, registered,,.h5,.keras legacy_optimiser,.checkpoint text,`.
"""

import json
import pathlib
import subprocess
import sys
import tempfile
import traceback

import numpy as np


def numbers(*shape):
    return np.random.default_rng(0).uniform(-1, 1, shape).astype("float32")


def convolutional(tf, keras):
    layers, image = keras.layers, keras.Input((6, 6, 2))
    x = layers.BatchNormalization()(layers.Conv2D(2, 3, use_bias=False, kernel_regularizer="l2")(image))
    head = keras.Sequential([layers.Flatten(), layers.Dense(2, activity_regularizer="l1")])
    return keras.Model(image, head(tf.nn.relu(x[:, 1:]) * 2)), numbers(4, 6, 6, 2)


def legacy_optimiser(tf, keras):
    model = keras.Sequential([keras.layers.Dense(3, "tanh"), keras.layers.Dense(2)])
    model.compile(keras.optimizers.legacy.Adam(0.05), "mse")
    return model, numbers(4, 3)


def subclassed(tf, keras):
    class Gate(keras.layers.Layer):
        def build(self, shape):
            self.gains = [self.add_weight(f"gain_{i}", shape[-1:], initializer="uniform") for i in range(2)]

        def call(self, x, training=None):
            self.add_loss(0.1 * tf.reduce_mean(x**2))
            return x * (1 + self.gains[0]) + (self.gains[1] if training else 0.0)

    class Net(keras.Model):
        def __init__(self):
            super().__init__()
            self.body = [keras.layers.Dense(3, kernel_regularizer="l2"), Gate()]
            self.heads = {"last": keras.layers.Dense(2)}

        def call(self, x):
            for layer in self.body:
                x = layer(x)
            return self.heads["last"](x)

    return Net(), numbers(4, 3)


def registered(tf, keras):
    """Its classes are there when it is loaded, so they make their own sublayers and variables."""

    @keras.saving.register_keras_serializable("crossing")
    class Stack(keras.layers.Layer):
        def __init__(self, **options):
            super().__init__(**options)
            self.sizes = [3, 2]
            self.parts = [keras.layers.Dense(size) for size in self.sizes]
            self.shift = tf.Variable(tf.random.normal([2]), name="shift")

        def call(self, x):
            for layer in self.parts:
                x = layer(x)
            return x + self.shift * len(self.sizes)

    return keras.Sequential([keras.Input(3), Stack()]), numbers(4, 3)


def recurrent(tf, keras):
    layers = keras.layers
    stack = [layers.Embedding(5, 3, mask_zero=True), layers.Bidirectional(layers.LSTM(2, return_sequences=True))]
    return keras.Sequential([*stack, layers.GRU(2)]), np.int32([[1, 2, 0], [3, 4, 1], [2, 0, 0], [4, 4, 4]])


def text(tf, keras):
    layers, sentences = keras.layers, np.array([["a b c"], ["b b"], ["d a"], ["c"]], object)
    words, lookup = layers.TextVectorization(output_sequence_length=3), layers.IntegerLookup(vocabulary=[2, 3])
    words.adapt(sentences)
    stack = [keras.Input(1, dtype="string"), words, lookup, layers.Embedding(3, 2), layers.GlobalAveragePooling1D()]
    return keras.Sequential(stack), sentences


MODELS = {each.__name__: each for each in (convolutional, legacy_optimiser, subclassed, registered, recurrent, text)}
# The files of each model, by what follows its name. Keras can write the others only for some kinds of model.
ALWAYS = ("", ".checkpoint", ".export")
SUFFIXES = dict.fromkeys(MODELS, (*ALWAYS, ".h5", ".keras", ".weights.h5"))
SUFFIXES |= {"subclassed": (*ALWAYS, ".weights.h5"), "text": (*ALWAYS, ".keras"), "recurrent": ("",)}


def built(name):
    import tensorflow as tf
    import tf_keras as keras

    keras.backend.clear_session()
    model, x = MODELS[name](tf, keras)
    if model.optimizer is None:
        model.compile(keras.optimizers.Adam(0.05), "mse", ["mae"])
    return tf, keras, model, x


def observed(name, path, suffix):
    """What the file gives once it is loaded."""
    tf, keras, model, x = built(name)
    if suffix == ".export":
        loaded = tf.saved_model.load(path)
        return {"prediction": loaded.serve(x).numpy().tolist()}
    if suffix == ".checkpoint":
        model.load_weights(path)  # Nothing has been built.
    elif suffix == ".weights.h5":
        model.predict_on_batch(x)
        if hasattr(model.optimizer, "build"):
            model.optimizer.build(model.trainable_weights)
        model.load_weights(path)
    else:
        model = keras.models.load_model(path)
    found = {"prediction": model.predict_on_batch(x).tolist(), "loss": model.train_on_batch(x, numbers(4, 2))}
    found |= {"steps": int(model.optimizer.iterations), "next": model.predict_on_batch(x).tolist()}
    if not suffix:
        found["names"] = [weight.name for weight in model.trainable_weights]
        found["plain"] = tf.saved_model.load(path)(tf.constant(x, model.inputs[0].dtype if model.inputs else None))
        found["plain"] = found["plain"].numpy().tolist()
    return found


def write(folder, name, suffixes):
    pathlib.Path(folder).mkdir(exist_ok=True)
    *_, model, x = built(name)
    model.train_on_batch(x, numbers(4, 2))
    expected = {}
    for suffix in suffixes:
        path = f"{folder}/{name}{suffix}"
        method = {".export": "export", ".checkpoint": "save_weights", ".weights.h5": "save_weights"}.get(suffix, "save")
        getattr(model, method)(path)
        expected[suffix] = observed(name, path, suffix)
        np.testing.assert_allclose(expected[suffix]["prediction"], model.predict_on_batch(x), 1e-4, 1e-5)
    pathlib.Path(folder, "checkpoint").unlink(missing_ok=True)
    pathlib.Path(folder, f"{name}.json").write_text(json.dumps(expected))


def read(folder, name):
    for suffix, expected in json.loads(pathlib.Path(folder, f"{name}.json").read_text()).items():
        found = observed(name, f"{folder}/{name}{suffix}", suffix)
        assert found.pop("names", None) == expected.pop("names", None)
        for key, value in expected.items():
            np.testing.assert_allclose(found[key], value, 1e-3, 1e-4, err_msg=f"{key} of {name}{suffix}")


def main(action, folder=None, *names):
    if folder is None:
        sides = [action, __file__], [sys.executable, "-m", "tenfold", "run", __file__]
        for writer, reader in (sides, sides[::-1]):
            with tempfile.TemporaryDirectory() as scratch:
                subprocess.run([*writer, "write", scratch], check=True, stdout=subprocess.DEVNULL)
                subprocess.run([*reader, "read", scratch], check=True)
        return 0
    failed = 0
    for given in names or MODELS:
        name, *suffixes = given.split(",")
        try:
            write(folder, name, suffixes or SUFFIXES[name]) if action == "write" else read(folder, name)
            print(f"{action} {name}: passed", flush=True)
        except Exception:
            failed += 1
            print(f"{action} {name}: {traceback.format_exc()}", file=sys.stderr)
    return failed


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
