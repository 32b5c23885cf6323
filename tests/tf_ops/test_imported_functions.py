"""Custom gradients, lists and optional values in the functions of a model that TensorFlow saved."""

import copy
import pickle
from pathlib import Path

import numpy as np
import pytest

import tenfold as tf

RECORDED = dict(np.load(Path(__file__).parent / "frozen/functions.npz"))
NAMES = [key.removesuffix("/y") for key in RECORDED if key.endswith("/y")]


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    folder = tmp_path_factory.mktemp("functions")
    for key in RECORDED:
        if key.startswith("files/"):
            (folder / key).parent.mkdir(parents=True, exist_ok=True)
            (folder / key).write_bytes(RECORDED[key].tobytes())
    return tf.saved_model.load(folder / "files")


def check(name, **found):
    for key, each in found.items():
        expected = RECORDED[f"{name}/{key}"]
        np.testing.assert_allclose(tf.convert_to_tensor(each), expected, rtol=2e-4, atol=2e-5, strict=True)


def check_taped(model, name):
    with tf.GradientTape() as tape:
        tape.watch(x := tf.constant(RECORDED["x"]))
        loss = tf.sin(y := getattr(model, name)(x))
    dx, dw = tape.gradient(loss, [x, model.weight], unconnected_gradients="zero")
    check(name, y=y, dx=dx, dw=dw)


@pytest.mark.parametrize("name", NAMES)
def test_a_function_gives_tensorflows_result_and_gradients(model, name):
    check_taped(model, name)


@pytest.mark.parametrize("name", NAMES)
def test_a_saved_gradient_gives_tensorflows_result(model, name):
    dx, dw = getattr(model, f"{name}_gradients")(RECORDED["x"])
    check(name, dx=dx, dw=dw)


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda model: pickle.loads(pickle.dumps(model))])
def test_the_custom_gradient_of_a_copy_reads_the_copys_variable(model, duplicate):
    twin, before = duplicate(model), model.weight.numpy()
    model.weight.assign(before * 0)
    try:
        check_taped(twin, "gradient_with_variable")
    finally:
        model.weight.assign(before)


def test_a_model_that_is_saved_again_keeps_its_custom_gradients(model, tmp_path):
    part = tf.Module()
    part.weight, part.gradient_in_loop = model.weight, model.gradient_in_loop
    tf.saved_model.save(part, tmp_path)
    check_taped(tf.saved_model.load(tmp_path), "gradient_in_loop")
