"""Keras makes an optimiser's slots under `init_scope`. However often a step is traced, it has one set of them."""

import numpy as np
import pytest

import tenfold as tf

keras = tf.keras
ROWS = np.linspace(0, 1, 24, dtype="float32").reshape(4, 2, 3)


def once(step):
    return lambda rows: step(rows[0])


def in_a_loop(step):
    def run(rows):
        for row in rows:
            step(row)

    return run


def in_a_branch_of_a_loop(step):
    def run(rows):
        for row in tf.data.Dataset.from_tensor_slices(rows):
            if row[0, 0] > 0:
                step(row)

    return run


def before_a_fallback(step):
    return lambda rows: sorted(step(rows[0]).numpy().ravel())


def trained(shape, stage):
    optimizer = keras.optimizers.Adam()
    model = keras.Sequential([keras.Input((3,)), keras.layers.Dense(2, kernel_initializer="ones")])

    def step(x):
        with tf.GradientTape() as tape:
            loss = tf.reduce_sum(model(x) ** 2)
        optimizer.apply(tape.gradient(loss, model.trainable_variables), model.trainable_variables)
        return loss

    run = stage(shape(step))
    for _ in range(2):
        run(tf.constant(ROWS))
    return [each.numpy() for each in optimizer.variables]


def concrete(function):
    return tf.function(function).get_concrete_function(tf.TensorSpec(ROWS.shape))


@pytest.mark.filterwarnings("ignore::tenfold.StagingWarning")
@pytest.mark.parametrize(
    ("shape", "stage"),
    [
        *((shape, stage) for shape in (once, in_a_loop, in_a_branch_of_a_loop) for stage in (tf.function, concrete)),
        (before_a_fallback, tf.function),
    ],
)
def test_a_staged_step_leaves_the_optimiser_as_an_eager_one_does(shape, stage):
    eager = trained(shape, lambda function: function)
    staged = trained(shape, stage)
    assert len(staged) == len(eager)
    for found, expected in zip(staged, eager, strict=True):
        np.testing.assert_allclose(found, expected, rtol=1e-5)


def test_a_model_that_was_fitted_several_steps_at_a_time_is_loaded_with_its_optimiser(tmp_path):
    model = keras.Sequential([keras.Input((3,)), keras.layers.Dense(2)])
    model.compile("adam", "mse", steps_per_execution=2)
    model.fit(ROWS.reshape(8, 3), np.ones((8, 2)), batch_size=2, verbose=0)
    assert len(model.optimizer.variables) == 6
    model.save(tmp_path / "model.keras")
    loaded = keras.models.load_model(tmp_path / "model.keras")
    for found, expected in zip(loaded.optimizer.variables, model.optimizer.variables, strict=True):
        np.testing.assert_array_equal(found, expected)
