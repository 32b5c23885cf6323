"""Keras 2 programs that give the same numbers and names on TensorFlow and on tenfold.

tenfold run --keras 2 scenarios.py NAME...                  prints their results as JSON
TF_USE_LEGACY_KERAS=1 python scenarios.py > recorded.json   with TensorFlow, records them all
"""

import copy
import functools
import json
import sys
import tempfile

import numpy as np
import tensorflow as tf
from tensorflow.math import softplus as imported_before_keras  # noqa: F401

# isort: split
import tensorflow.keras.backend as K
from tensorflow import keras
from tensorflow.keras import layers, optimizers

tf.config.set_logical_device_configuration(
    tf.config.list_physical_devices("CPU")[0], [tf.config.LogicalDeviceConfiguration()] * 2
)
rng = np.random.default_rng(0)
ROWS, TARGETS, SERIES, IMAGES = (
    rng.normal(size=(20, *shape)).astype("float32") for shape in ((4,), (1,), (6, 3), (8, 8, 3))
)
TOKENS, CLASSES = rng.integers(1, 7, (20, 6)), rng.integers(0, 3, 20)
TOKENS[::2, 4:] = 0
SCENARIOS = {}


def scenario(function):
    SCENARIOS[function.__name__] = function
    return function


def with_fixed_weights(model, x):
    if not model.built:
        model.predict(x, verbose=0)
    draws = np.random.default_rng(0)
    for weight in model.trainable_weights:
        weight.assign(draws.normal(size=weight.shape) * 0.3)
    return model


def train(model, x, y, **options):
    return model.fit(x, y, batch_size=8, epochs=2, shuffle=False, verbose=0, **options).history


def fit(model, x, y, optimizer=optimizers.Adam, loss="mse", metrics=None, **options):
    """The history, the score and the weights' names. On tenfold, the step is traced once to build, and once more."""
    with_fixed_weights(model, x)
    with model.distribute_strategy.scope():
        model.compile(optimizer(), loss, metrics)
    history = train(model, x, y, **options)
    if hasattr(tf, "explain"):
        assert model.train_function.experimental_get_tracing_count() <= 2, tf.explain(model.train_function)
    names = [weight.name for weight in model.weights if isinstance(weight, tf.Variable)]
    return [history, model.evaluate(x, y, batch_size=8, verbose=0), names]


def perceptron():
    hidden = layers.Dense(5, "relu", input_shape=(4,), kernel_regularizer="l2", activity_regularizer="l1")
    return keras.Sequential([hidden, layers.BatchNormalization(), layers.Dense(1, kernel_constraint="max_norm")])


def bag_of_words():
    return keras.Sequential([layers.Embedding(7, 3, input_length=6), layers.GlobalAveragePooling1D(), layers.Dense(1)])


@scenario
def sequential():
    return fit(perceptron(), ROWS, TARGETS, metrics=["mae"], validation_split=0.2)


@scenario
def convolutional():
    stack = [layers.Conv2D(4, 3), layers.BatchNormalization(), layers.MaxPool2D(), layers.LayerNormalization()]
    model = keras.Sequential([*stack, layers.Flatten(), layers.Dense(3, tf.nn.softmax)])
    return fit(model, IMAGES, CLASSES, loss="sparse_categorical_crossentropy", class_weight={0: 1, 1: 2, 2: 0.5})


@scenario
def saturated_softmax():
    model = keras.Sequential([layers.Dense(3, tf.nn.softmax)])
    return fit(model, ROWS * 100, CLASSES, loss="sparse_categorical_crossentropy")


@scenario
def masked_recurrence():
    recurrent = layers.Bidirectional(layers.LSTM(4, return_sequences=True))
    model = keras.Sequential([layers.Embedding(7, 3, mask_zero=True), recurrent, layers.GRU(2), layers.Dense(1)])
    return fit(model, TOKENS, TARGETS)


@scenario
def stateful_recurrence_with_an_initial_state():
    series, state = keras.Input((6, 3), batch_size=8), keras.Input((2,), batch_size=8)
    model = keras.Model([series, state], layers.GRU(2, stateful=True)(series, initial_state=state))
    return fit(model, [SERIES[:16], ROWS[:16, :2]], ROWS[:16, 2:])


@scenario
def recurrent_dropout_keeps_one_mask_for_a_sequence():
    layer = layers.SimpleRNN(32, None, False, "identity", "zeros", dropout=0.5, return_sequences=True)
    staged = tf.function(lambda x: layer(x, training=True))
    results = [staged(tf.ones((1, 5, 32))).numpy() for _ in range(5)]
    if hasattr(tf, "explain"):  # TensorFlow's graph draws again at each step of the sequence, unlike its eager mode.
        assert all((each == each[:, :1]).all() for each in results)
        assert staged.experimental_get_tracing_count() <= 2
    return len({each.tobytes() for each in results})


class Block(layers.Layer):
    def __init__(self):
        super().__init__()
        self.parts, self.later = {"b": layers.Dense(4), "a": [layers.Dense(4, "tanh")]}, []
        self.gain = tf.Variable(1.0)
        self.later.append(layers.Dense(4))

    def call(self, x):
        self.seen = []
        for layer in (self.parts["b"], *self.parts["a"], *self.later):
            x = layer(x) * self.gain
            self.seen.append(x)
        if tf.reduce_sum(x) > 0:
            x *= 2
        self.last = x
        self.add_loss(0.01 * tf.reduce_sum(x**2))
        self.add_metric(tf.reduce_mean(x), name="level")
        return x


@scenario
def layers_in_containers():
    inputs = keras.Input((4,))
    return fit(keras.Model(inputs, layers.Dense(1)(Block()(inputs))), ROWS, TARGETS)


@scenario
def reassigned_containers_keep_the_order_of_assignment():
    layer = layers.Layer()
    layer.first, layer.second, layer.third = [], tf.Module(), (tf.Variable(3.0),)
    layer.second.value = tf.Variable(2.0)
    layer.first = shared = []
    shared.append(layers.Dense(1, use_bias=False, kernel_initializer="ones"))
    shared[0].build((1,))
    return [float(tf.reduce_sum(weight)) for weight in layer.weights]


@scenario
def copied_recurrent_layer():
    layer = layers.GRU(2, kernel_initializer="ones", recurrent_initializer="ones", recurrent_dropout=0.5)
    return [layer(SERIES[:1]).numpy(), copy.deepcopy(layer)(SERIES[:1]).numpy()]


@scenario
def kept_tensors_are_released():
    layer, x = Block(), tf.constant(ROWS)
    staged = tf.function(layer)
    for _ in range(4):
        layer(x)
        staged(x)
    layer(x)
    return sum(isinstance(each, tf.Tensor) for each in layer._obj_reference_counts)


@scenario
def ragged_and_sparse_inputs():
    tokens, features = keras.Input((None,), ragged=True, dtype="int64"), keras.Input((4,), sparse=True)
    joined = tf.concat([tf.reduce_mean(layers.Embedding(7, 3)(tokens) * 2, 1), layers.Dense(2)(features)], -1)
    x = [tf.RaggedTensor.from_tensor(TOKENS, padding=0), tf.sparse.from_dense(np.maximum(ROWS, 0))]
    return fit(keras.Model([tokens, features], layers.Dense(1)(joined)), x, TARGETS)


@scenario
def ragged_loss():
    tokens, x = keras.Input((None,), ragged=True, dtype="int64"), tf.RaggedTensor.from_tensor(TOKENS, padding=0)
    model = keras.Model(tokens, layers.Dense(7)(layers.Embedding(7, 3)(tokens)))
    return fit(model, x, x, loss=keras.losses.SparseCategoricalCrossentropy(from_logits=True))


@scenario
def older_optimisers():
    names = ("SGD", "RMSprop", "Adam", "Adadelta", "Adagrad", "Adamax", "Nadam", "Ftrl")
    return [fit(bag_of_words(), TOKENS, TARGETS, getattr(optimizers.legacy, name))[:2] for name in names]


@scenario
def mixed_precision():
    keras.mixed_precision.set_global_policy("mixed_float16")
    model = bag_of_words()
    model.add(layers.Activation("linear", dtype="float32"))
    keras.mixed_precision.set_global_policy("float32")
    return [fit(model, TOKENS, TARGETS), model.layers[0].compute_dtype, int(model.optimizer.dynamic_counter)]


def resumed(optimizer):
    """How a model trains on after its weights are loaded, and the checkpoint's keys."""
    models = [bag_of_words(), bag_of_words()]
    for model in models:
        with_fixed_weights(model, TOKENS).compile(optimizer(0.1), "mse")
    train(models[0], TOKENS, TARGETS)
    with tempfile.TemporaryDirectory() as folder:
        models[0].save_weights(f"{folder}/weights")
        status = models[1].load_weights(f"{folder}/weights")
        histories = [train(model, TOKENS, TARGETS) for model in models]
        status.assert_consumed()
        return [histories, sorted(key for key, _ in tf.train.list_variables(f"{folder}/weights"))]


@scenario
def slots_in_checkpoints():
    return resumed(optimizers.legacy.Adam)


@scenario
def restore_waits_for_an_optimiser_that_builds_in_a_branch():
    return resumed(lambda rate: keras.mixed_precision.LossScaleOptimizer(optimizers.legacy.Adam(rate)))


@scenario
def slots_wait_for_their_variables():
    def step(layer, optimizer):
        with tf.GradientTape() as tape:
            loss = tf.reduce_sum(layer(ROWS) ** 2)
        optimizer.minimize(loss, layer.trainable_weights, tape=tape)
        return layer.kernel.numpy()

    first, second = ((layers.Dense(1, kernel_initializer="ones"), optimizers.legacy.SGD(0.01, 0.9)) for _ in range(2))
    step(*first)
    with tempfile.TemporaryDirectory() as folder:
        path = tf.train.Checkpoint(layer=first[0], optimizer=first[1]).save(f"{folder}/state")
        tf.train.Checkpoint(layer=second[0], optimizer=second[1]).restore(path)
        return [step(*first), step(*second)]


@scenario
def mirrored():
    strategy = tf.distribute.MirroredStrategy(["CPU:0", "CPU:1"], tf.distribute.ReductionToOneDevice())
    results = []
    for optimizer in (optimizers.Adam, optimizers.legacy.Adam):
        with strategy.scope():
            model = with_fixed_weights(perceptron(), ROWS)
            model.compile(optimizer(), "mse", ["mae"])
        # The last batch has one row, so one replica has none.
        results.append(train(model, ROWS[:17], TARGETS[:17]))
    return results


@scenario
def layers_first_called_in_branches_and_loops():
    def dense():
        return layers.Dense(3, kernel_initializer=keras.initializers.Constant(0.25))

    class Cell(layers.Layer):
        state_size = 3

        def __init__(self):
            super().__init__()
            self.inner = dense()

        def call(self, x, states):
            state = tf.tanh(self.inner(x) + states[0])
            return state, [state]

    class Flow(layers.Layer):
        def __init__(self):
            super().__init__()
            self.rows, self.side, self.body = layers.ReLU(), keras.Sequential([dense()]), keras.Sequential([dense()])

        def call(self, x):
            rows = tf.map_fn(self.rows, x)
            chosen = tf.cond(tf.reduce_sum(rows) > 0, lambda: self.side(rows), lambda: rows)
            return tf.while_loop(lambda i, y: i < 2, lambda i, y: (i + 1, self.body(y)), (0, chosen))[1]

    x = keras.Input((3, 3))
    model = keras.Model(x, layers.RNN(Cell())(Flow()(x)))
    model.compile("sgd", "mse")
    return [str(model.output_shape), model.fit(SERIES[:4, :3], SERIES[:4, 0], epochs=2, verbose=0).history]


EXPRESSIONS = """
    x + 1; 1 - x; 2 * x; x / 2; x // 2; x % 2; 2 ** x; x @ x; -x; abs(x); 1 < x; (x > 0) & ~(x > 1)
    x[:, 1:]; x[..., None]; x[: tf.shape(x)[0] // 2]; x[x > 0]; np.ones(3, "float32") * x; tf.ones(3) + x
    tf.transpose(x, [0, 2, 1]); tf.gather(x, [0, 1], axis=1); tf.pad(x, [[0, 0], [1, 1], [0, 0]]); tf.norm(x, axis=-1)
    tf.reshape(x, [tf.shape(x)[0], 9]); tf.concat(values=[x, x], axis=1); tf.split(x, 3, 1); tf.zeros(tf.shape(x))
    tf.cast(x, "float32"); tf.where(x > 0, x, 0.0); tf.reduce_mean(x, 1); tf.math.top_k(x, 2); tf.nn.sigmoid(x)
    tf.nn.conv1d(x, tf.ones((1, 3, 2)), 1, "SAME"); tf.image.resize(x, (4, 4))
    K.batch_dot(x, x); K.switch(x > 0, x, -x); keras.losses.mse(x, x); imported_before_keras(x)
    r + 1; r[:, :1]; r.to_tensor(); r.row_lengths(); tf.RaggedTensor.from_tensor(x); tf.ragged.map_flat_values(abs, r)
"""


@scenario
def op_layers():
    data, results = [tf.constant(SERIES[:4, :3]), tf.ragged.constant([[1.0], [2, -3], [], [4]])], {}
    for expression in filter(None, map(str.strip, EXPRESSIONS.replace("\n", ";").split(";"))):
        K.clear_session()
        inputs = {"x": keras.Input((3, 3), name="x"), "r": keras.Input((None,), ragged=True, name="r")}
        model = keras.Model(list(inputs.values()), eval(expression, globals(), inputs))
        rebuilt = keras.Model.from_config(model.get_config())
        sums = [[np.sum(part) for part in tf.nest.flatten(each(data), True)] for each in (model, rebuilt)]
        results[expression] = [
            [layer.name for layer in model.layers if layer.name not in inputs],
            str(model.output_shape),
            sums,
        ]
    return results


def main(names):
    results = {}
    for name in names or SCENARIOS:
        K.clear_session()
        results[name] = SCENARIOS[name]()
    encode = functools.partial(json.dumps, default=lambda value: value.tolist())
    print("{" + ",\n".join(f'"{name}": {encode(result)}' for name, result in results.items()) + "}")


if __name__ == "__main__":
    main(sys.argv[1:])
