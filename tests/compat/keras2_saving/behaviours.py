"""Ways of saving a Keras 2 model, each a function that asserts. `python behaviours.py FOLDER [NAME ...]` runs them.

All pass on TensorFlow too, but for `masks_leave_a_nested_model`, `kept_statistics` and the two of `Lambda`.
"""

import contextlib
import copy
import json
import os
import sys
import traceback
import warnings

import numpy as np
import tensorflow as tf
import tf_keras as keras
from numpy.testing import assert_allclose
from tf_keras import layers

X = np.random.default_rng(0).uniform(-1, 1, (4, 3)).astype("float32")
Y = X[:, :2] * 2


def small(optimizer="adam"):
    keras.utils.set_random_seed(0)
    model = keras.Sequential([keras.Input(3, name="x"), layers.Dense(2, activity_regularizer="l2", name="y")])
    model.compile(optimizer, "mse")
    return model


def interrupted_training_resumes():
    class Interrupt(keras.callbacks.Callback):
        def on_epoch_begin(self, epoch, logs=None):
            if epoch == 2:
                raise KeyboardInterrupt

    def losses(*callbacks):
        return small().fit(X, Y, epochs=4, shuffle=False, verbose=0, callbacks=list(callbacks)).history["loss"]

    with contextlib.suppress(KeyboardInterrupt):
        losses(keras.callbacks.BackupAndRestore("backup"), Interrupt())
    assert_allclose(losses(keras.callbacks.BackupAndRestore("backup")), losses()[2:], rtol=1e-5)


def checkpoints_of_weights_have_a_latest():
    model, other = small(), small()
    callback = keras.callbacks.ModelCheckpoint("weights/{epoch}", save_weights_only=True)
    model.fit(X, Y, epochs=2, verbose=0, callbacks=[callback])
    other.load_weights(tf.train.latest_checkpoint("weights")).assert_existing_objects_matched().expect_partial()
    assert_allclose(other(X), model(X))


def weights_in_an_hdf5_file_with_no_suffix():
    model, other = small(), small()
    model.train_on_batch(X, Y)
    model.save_weights("bare", save_format="h5")
    other.load_weights("bare")
    assert_allclose(other(X), model(X))


def signatures_of_a_model_with_losses():
    model = small()
    model.train_on_batch(X, Y)
    doubled = tf.function(lambda x: {"z": 2 * model(x)}, input_signature=[tf.TensorSpec([None, 3])])
    model.save("given", signatures={"doubled": doubled})
    reloaded = keras.models.load_model("given")
    assert_allclose(reloaded.signatures["doubled"](x=tf.constant(X))["z"], 2 * model(X), rtol=1e-5)
    assert_allclose(reloaded.test_on_batch(X, Y), model.test_on_batch(X, Y), rtol=1e-5)
    tf.saved_model.save(model, "plain")
    loaded = tf.saved_model.load("plain")
    assert_allclose(loaded.signatures["serving_default"](x=tf.constant(X))["y"], model(X), rtol=1e-5)
    assert_allclose(getattr(loaded, "layer_with_weights-0")(X), model(X), rtol=1e-5)


def revived_layers_keep_their_modes_and_are_saved_again():
    class Noise(layers.Layer):
        def call(self, x, training=None):
            return x + tf.random.normal(tf.shape(x)) if training else x

    inputs = keras.Input(3)
    model = keras.Model(inputs, Noise(name="noise")(layers.Dense(2)(inputs), training=False))
    model.save("first")
    keras.models.load_model("first", compile=False).save("second")
    reloaded = keras.models.load_model("second", compile=False)
    assert_allclose(reloaded(X, training=True), model(X), rtol=1e-5)
    assert len({reloaded.get_layer("noise")(Y, training=True).numpy().tobytes() for _ in range(3)}) == 3


def masks_leave_a_nested_model():
    ids = np.int32([[1, 2, 0], [2, 0, 0]])
    inner = keras.Sequential([keras.Input(3, dtype="int32"), layers.Embedding(3, 2, mask_zero=True)])
    model = keras.Sequential([keras.Input(3, dtype="int32"), inner, layers.GlobalAveragePooling1D()])
    model.save("masked")
    loaded = tf.saved_model.load("masked")
    assert_allclose(loaded(ids), model(ids), rtol=1e-5)


def layers_that_are_laid_out_again():
    """A `Sequential` with no input builds its graph anew for each shape, and leaves symbolic losses in its layers."""

    class Penalty(layers.Layer):
        def call(self, x):
            self.add_loss(tf.reduce_sum(x))
            return x * 2

    model = keras.Sequential([keras.Sequential([Penalty()])])
    model(X)
    model.save("unshaped")
    reloaded = keras.models.load_model("unshaped", compile=False)
    assert_allclose(reloaded(X[:2]), 2 * X[:2])
    assert_allclose(reloaded.losses, [X[:2].sum()], rtol=1e-5)


def adapted_layers_save_without_warnings():
    norm, lookup = layers.Normalization(), layers.IntegerLookup()
    norm.adapt(X)
    lookup.adapt([5, 5, 7])
    inputs = {"x": keras.Input(3), "id": keras.Input(1, dtype="int64")}
    model, given = (
        keras.Model(inputs, [norm(inputs["x"]), lookup(inputs["id"])]),
        {"x": X[:2], "id": np.int64([[7], [1]])},
    )
    with warnings.catch_warnings():
        warnings.simplefilter("error", UserWarning)
        model.save("adapted")
    normalised, ids = keras.models.load_model("adapted", compile=False)(given)
    assert_allclose(normalised, ((X - X.mean(0)) / X.std(0))[:2], rtol=1e-4)
    assert ids.numpy().tolist() == [[2], [0]]


def mixed_precision_and_state():
    recurrent = layers.SimpleRNN(2, stateful=True)
    model = keras.Sequential([keras.Input((1, 3), 4), recurrent, layers.Dense(2, dtype="mixed_float16")])
    model(X[:, None])
    model.save("stateful")
    reloaded = keras.models.load_model("stateful", compile=False)
    for _ in range(2):
        assert_allclose(reloaded(X[:, None]), model(X[:, None]), rtol=1e-2)
    assert reloaded.layers[1].kernel.dtype == tf.float32


def weights_that_saving_makes_are_the_models():
    class Late(keras.Model):
        def __init__(self):
            super().__init__()
            self.dense = layers.Dense(2)

        def call(self, x):
            return self.dense(x)

    model = Late()
    model._set_inputs(X)
    tf.saved_model.save(model, "late")
    loaded = tf.saved_model.load("late")
    assert_allclose(loaded(X), model(X), rtol=1e-5)


def a_lambda_layer_of_an_op():
    model = keras.Sequential([keras.Input(3), layers.Lambda(tf.reduce_mean, arguments={"axis": 1})])
    model.save("lambda")
    assert_allclose(tf.saved_model.load("lambda")(X), X.mean(1), rtol=1e-5)


def unbuilt_models_are_copied():
    class Unbuilt(keras.Model):
        def __init__(self):
            super().__init__()
            self.dense = layers.Dense(2)

    assert copy.deepcopy(Unbuilt()).dense.units == 2


def a_variable_of_another_shape_is_refused():
    def scale_of_size(size):
        class Scale(layers.Layer):
            def build(self, shape):
                self.gain = self.add_weight("gain", [size])

            def call(self, x):
                return x * self.gain

        return Scale

    keras.Sequential([keras.Input(3), scale_of_size(3)()]).save("scale")
    with np.testing.assert_raises_regex(ValueError, "shape"):
        keras.models.load_model("scale", {"Scale": scale_of_size(1)})


def kept_statistics():
    class Centre(layers.Layer):
        def call(self, x, undo=False):
            if undo:
                return x + self.mean
            self.mean = tf.reduce_mean(x, 1, keepdims=True)
            return x - self.mean

    centre, inputs = Centre(), keras.Input(3)
    keras.Model(inputs, centre(3 * centre(inputs), undo=True)).save("kept")
    mean = X.mean(1, keepdims=True)
    assert_allclose(keras.models.load_model("kept", compile=False).predict_on_batch(X), 3 * (X - mean) + mean, 1e-4)


def reloaded(model, suffixes=("", ".h5", ".keras")):
    for suffix in suffixes:
        model.save(f"model{suffix}")
        yield keras.models.load_model(f"model{suffix}", **({"safe_mode": False} if suffix == ".keras" else {}))


def lambdas_of_ops():
    ops = [layers.Lambda(tf.math.square), layers.Lambda(tf.cumsum, arguments={"axis": 1}), layers.Lambda(tf.nn.relu)]
    for loaded in reloaded(keras.Sequential([keras.Input(3), *ops, layers.Activation(tf.nn.leaky_relu)])):
        assert_allclose(loaded.predict_on_batch(X), np.cumsum(X**2, 1), 1e-5)


def activations_by_tensorflows_names():
    model = keras.Sequential([keras.Input(3), *map(layers.Activation, (tf.abs, tf.negative, tf.nn.crelu))])
    model.save("activations.keras")
    loaded = keras.models.load_model("activations.keras", {"abs": tf.abs, "neg": tf.negative, "crelu_v2": tf.nn.crelu})
    assert_allclose(loaded(X), np.hstack([0 * X, abs(X)]))


GENERATED = """
def generated(x, alpha=0.5, name=None):
    context = _context._context
    if context._thread_local_data.is_eager:
        return pywrap_tfe.TFE_Py_FastPathExecute(context, "LeakyRelu", name, x, "alpha", alpha)
"""


def lambdas_of_tensorflows_generated_functions():
    names = {"__name__": "tensorflow.python.ops.gen_nn_ops"}
    exec(compile(GENERATED, "/elsewhere/site-packages/tensorflow/python/ops/gen_nn_ops.py", "exec"), names)
    loaded = layers.Lambda.from_config(layers.Lambda(names["generated"]).get_config())
    assert_allclose(keras.Sequential([keras.Input(3), loaded]).predict_on_batch(X), np.maximum(X, X / 2))


def op_layers_of_early_releases():
    def op(kind, inputs, constants, **attr):
        node = {"name": kind, "op": kind, "input": list("abc"[:inputs]), "attr": {"T": {"type": "DT_FLOAT"}, **attr}}
        config = {"name": kind, "node_def": node, "constants": constants}
        return layers.deserialize({"class_name": "TensorFlowOpLayer", "config": config}, use_legacy_format=True)

    x = keras.Input(3)
    first, _, last = op("Split", 2, {"0": 1}, num_split={"i": "3"})(op("Sub", 2, {"0": 2.0})(x))
    model = keras.Model(x, op("ConcatV2", 3, {"2": 1}, N={"i": "2"})([last, first]))
    for each in (model, *reloaded(model, ("", ".h5"))):
        assert_allclose(each.predict_on_batch(X), 2 - X[:, [2, 0]], 1e-6)
    with tf.GradientTape() as tape:
        tape.watch(given := tf.constant(X))
        result = model(given)
    assert_allclose(tape.gradient(result, given), [[-1, 0, -1]] * 4)


def adapted_discretization():
    bins = layers.Discretization(num_bins=2)
    bins.adapt(np.float32([[-1], [0], [0], [1]]))
    for loaded in reloaded(keras.Sequential([keras.Input(3), bins]), ("", ".h5")):
        assert_allclose(loaded(X), bins.bin_boundaries[0] <= X)


def weights_from_a_folder():
    (model := small()).fit(X, Y, verbose=0)
    model.save("trained")
    (other := small()).load_weights("trained").expect_partial()
    assert_allclose(other(X), model(X))


def folder_saved_in_a_graph():
    with tf.Graph().as_default():
        x = keras.Input(3)
        hidden = layers.BatchNormalization()(layers.Dense(4, activity_regularizer="l2")(x))
        inner = keras.Model(x, 2 * hidden[:, :2] + tf.math.reduce_std(hidden * hidden, 1, keepdims=True))
        model = keras.Sequential([keras.Input(3), inner])
        model.compile("adam", "mse")
        model.fit(X, Y, verbose=0)
        expected, loss = inner.predict(X), model.evaluate(X, Y, verbose=0)
        model.save("in_graph")
    loaded = keras.models.load_model("in_graph")
    assert_allclose(loaded.predict_on_batch(X), expected, 1e-5, 1e-6)
    assert_allclose(tf.saved_model.load("in_graph")(X), expected, 1e-5, 1e-6)
    assert_allclose(loaded.evaluate(X, Y, verbose=0), loss, 1e-5)


if __name__ == "__main__":
    os.chdir(sys.argv[1])
    errors = {}
    for name in sys.argv[2:]:
        try:
            errors[name] = globals()[name]()
        except Exception:
            errors[name] = traceback.format_exc()
    print(json.dumps(errors))
