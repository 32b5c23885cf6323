"""Keras makes its variables through the creator stack, and works with what creators give it."""

import tracemalloc

import numpy as np
import pytest

import tenfold as tf

keras = tf.keras
layers, optimizers = keras.layers, keras.optimizers
rng = np.random.default_rng(0)
IDS, Y = rng.integers(0, 11, size=(8, 3)), rng.normal(size=(8, 1)).astype("float32")


@pytest.fixture(autouse=True)
def strict(monkeypatch):
    monkeypatch.setenv("TENFOLD_STRICT", "1")


def in_shards(count):
    partitioner = tf.distribute.experimental.partitioners.FixedShardsPartitioner(count)
    return tf.variable_creator_scope(tf.distribute.sharding_creator(partitioner))


def recording(made):
    return tf.variable_creator_scope(lambda make, **request: made.append(make(**request)) or made[-1])


def recommender(optimizer, **options):
    keras.utils.set_random_seed(1)
    stack = [layers.Embedding(11, 4), layers.Flatten(), layers.BatchNormalization()]
    model = keras.Sequential([keras.Input((3,), dtype="int64"), *stack, layers.Dense(1, kernel_constraint="max_norm")])
    model.compile(optimizer, "mse", **options)
    return model


def fitted(shards, optimizer, **options):
    with in_shards(shards):
        model = recommender(optimizer(), **options)
        model.fit(IDS, Y, batch_size=4, epochs=2, shuffle=False, verbose=0)
    return model


def assert_same_weights(model, other):
    for ours, theirs in zip(model.get_weights(), other.get_weights(), strict=True):
        np.testing.assert_allclose(ours, theirs, atol=1e-5)


@pytest.mark.parametrize(
    ("optimizer", "options"),
    [
        (lambda: optimizers.SGD(0.1, global_clipnorm=1), {"run_eagerly": True}),
        (lambda: optimizers.AdamW(0.05, use_ema=True), {}),
        (lambda: optimizers.Adagrad(0.1), {"jit_compile": True}),
    ],
    ids=["eager", "staged", "compiled"],
)
def test_fit_trains_sharded_variables_to_the_weights_of_plain_ones(optimizer, options):
    sharded, plain = fitted(3, optimizer, **options), fitted(1, optimizer, **options)
    assert [part.shape[0] for part in sharded.layers[0].embeddings.value] == [4, 4, 3]
    assert type(plain.layers[0].embeddings.value) is tf.Variable
    assert_same_weights(sharded, plain)
    assert not np.allclose(plain.get_weights()[0], recommender("sgd").get_weights()[0], atol=1e-3)


def test_training_resumes_in_another_number_of_shards_from_either_kind_of_file(tmp_path):
    first = fitted(3, optimizers.Adam)
    prefix = tf.train.Checkpoint(model=first).write(tmp_path / "ckpt")
    first.save(tmp_path / "model.keras")
    table = first.get_weights()[0]
    first.train_on_batch(IDS, Y)
    with in_shards(2):
        restored, loaded = recommender("adam"), keras.models.load_model(tmp_path / "model.keras")
        status = tf.train.Checkpoint(model=restored).read(prefix)
        restored.train_on_batch(IDS, Y)
    status.assert_consumed()
    assert_same_weights(restored, first)
    assert len(loaded.layers[0].embeddings.value.variables) == 2
    np.testing.assert_array_equal(loaded.get_weights()[0], table)


def test_an_embedding_layer_does_not_join_its_shards():
    with in_shards(2):
        layer = layers.Embedding(1 << 17, 8, "ones")
        layer(IDS)
    tracemalloc.start()
    rows = layer(IDS)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert rows.shape == [8, 3, 8] and peak < 1 << 19


def test_a_creator_sees_the_variables_of_layers_optimisers_and_metrics_even_those_made_in_a_trace():
    made = []
    with recording(made):
        model = keras.Sequential([layers.Dense(2), layers.Dropout(0.1), layers.Dense(1)])
        model.compile("adam", "mse", metrics=[keras.metrics.MeanAbsoluteError()])
        model.fit(IDS.astype("float32"), Y, verbose=0)
    held = [*model.variables, *model.optimizer.variables, *model.metrics_variables]
    assert len(held) == 19
    assert {id(variable.value) for variable in held} <= set(map(id, made))


def test_two_layers_share_the_variables_that_a_creator_hands_out_again():
    made = {}

    def tied(make, **request):
        if request["name"] not in made:
            made[request["name"]] = make(**request)
        return made[request["name"]]

    with tf.variable_creator_scope(tied):
        model = keras.Sequential([keras.Input((1,)), *(layers.Dense(1, kernel_initializer="ones") for _ in range(2))])
    with tf.GradientTape() as tape:
        y = model(tf.constant([[3.0]]))
    assert tape.gradient(y, made["kernel"]).numpy().tolist() == [[6]]


def test_a_layer_built_on_tensors_is_a_function_of_them():
    def dense(weights, x):
        with tf.variable_creator_scope(lambda _, name, **request: weights[name]):
            return layers.Dense(1)(x)

    @tf.function
    def per_model(weights, x):
        with tf.GradientTape() as tape:
            tape.watch(weights)
            y = tf.vectorized_map(lambda each: dense(each, x), weights)
        return y, tape.gradient(y, weights)

    for scale in (1.0, 2.0):
        weights = {"kernel": scale * tf.reshape(tf.range(4.0), [2, 2, 1]), "bias": tf.ones([2, 1])}
        y, gradients = per_model(weights, tf.constant([[1.0, 10.0]]))
        assert y.numpy().ravel().tolist() == [10 * scale + 1, 32 * scale + 1]
        assert gradients["kernel"].numpy().ravel().tolist() == [1, 10, 1, 10]


@pytest.mark.parametrize("mode", [lambda f: f, tf.function], ids=["eager", "staged"])
def test_a_metric_whose_variables_start_from_arguments_is_a_function_of_its_state(mode):
    @mode
    def update(state, values):
        def from_state(make, **request):
            return make(**{**request, "initial_value": state[request["name"]]})

        with tf.variable_creator_scope(from_state):
            metric = keras.metrics.Mean()
        metric.update_state(values)
        return {v.name: tf.convert_to_tensor(v) for v in metric.variables}, metric.result()

    state = empty = {"total": tf.zeros([]), "count": tf.zeros([])}
    for values in ([1.0, 3.0], [5.0, 7.0], [9.0, 11.0]):
        state, mean = update(state, tf.constant(values))
    assert (float(mean), float(state["count"])) == (6, 6)
    assert float(update(empty, tf.constant([1.0, 1.0]))[1]) == 1


def test_a_layer_first_called_in_map_is_built_under_the_creators_of_that_call():
    layer, made, later = layers.Dense(1, kernel_initializer="ones"), [], []
    with recording(made), in_shards(2):
        rows = tf.data.Dataset.from_tensors(tf.ones([1, 3])).repeat(4).map(layer, num_parallel_calls=2).prefetch(1)
    with recording(later):
        assert [float(row[0, 0]) for row in rows] == [3] * 4
    assert ([tuple(v.shape) for v in made], later) == ([(2, 1), (1, 1), (1,)], [])
