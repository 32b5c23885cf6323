"""Where a GPU is listed, Keras hands its LSTM and GRU to cuDNN's op. Its own loop says what they should give."""

import numpy as np
import pytest

import tenfold as tf
from tenfold._src.backends import devices, plugins
from tenfold._src.backends.xla.gpu_executable import GpuExecutable

keras = tf.keras
LSTM, GRU = keras.layers.LSTM, keras.layers.GRU
STEPS = np.random.default_rng(0).normal(size=(3, 4, 2)).astype("float32")
MASK = np.arange(4) < np.array([[4], [1], [3]])
# Keras warns that its recurrent layers do not pass masks on.
pytestmark = pytest.mark.filterwarnings("ignore:.*does not support masking")


@pytest.fixture(autouse=True)
def exact_products():
    before = tf.config.experimental.tensor_float_32_execution_enabled()
    tf.config.experimental.enable_tensor_float_32_execution(False)
    yield
    tf.config.experimental.enable_tensor_float_32_execution(before)


def twins(kind, wrap=lambda layer: layer, **options):
    """One layer that must use the op and one that must not, with the same weights."""
    options = {"return_sequences": True, "return_state": True, "zero_output_for_mask": True} | options
    layers = [wrap(kind(2, use_cudnn=choice, **options)) for choice in (True, False)]
    for layer in layers:
        layer.build(STEPS.shape)
        random = np.random.default_rng(1)
        layer.set_weights([random.normal(size=each.shape) for each in layer.get_weights()])
    return layers


def results_and_gradients(layer, steps, mask=None, **options):
    steps = tf.convert_to_tensor(steps)
    with tf.GradientTape() as tape:
        tape.watch(steps)
        results = tf.nest.flatten(layer(steps, mask=mask, **options))
        loss = sum(tf.reduce_sum(tf.sin(each)) for each in results)
    return results + tape.gradient(loss, [steps, *layer.trainable_weights])


def assert_same(found, expected, tolerance=2e-5):
    for ours, theirs in zip(found, expected, strict=True):
        assert ours.dtype == theirs.dtype
        np.testing.assert_allclose(ours, theirs, atol=tolerance, rtol=tolerance)


@pytest.mark.parametrize("kind", [LSTM, GRU])
@pytest.mark.parametrize("mask", [None, MASK], ids=["full", "masked"])
@pytest.mark.parametrize("go_backwards", [False, True])
def test_values_and_gradients_are_those_of_keras_loop(kind, mask, go_backwards):
    fused, plain = twins(kind, go_backwards=go_backwards)
    mask = None if mask is None else tf.constant(mask)
    expected = results_and_gradients(plain, STEPS, mask)
    assert_same(results_and_gradients(fused, STEPS, mask), expected)
    any_size = tf.function(
        lambda steps, given: results_and_gradients(fused, steps, None if mask is None else given),
        input_signature=[tf.TensorSpec([None, None, 2]), tf.TensorSpec([None, None], tf.bool)],
        strict=True,
    )
    assert_same(any_size(STEPS, MASK), expected)


@pytest.mark.parametrize("kind", [LSTM, GRU])
@pytest.mark.parametrize("plugin", ["xla_cuda13", "xla_rocm7"])
def test_the_order_of_the_gates_follows_the_build(kind, plugin, monkeypatch):
    fused, plain = twins(kind)
    monkeypatch.setattr(plugins, "installed", lambda: [plugin])
    assert_same(fused(STEPS), plain(STEPS))


def test_a_bidirectional_layer_takes_a_mask_that_pads_on_the_right():
    fused, plain = twins(GRU, keras.layers.Bidirectional)
    staged = tf.function(lambda x, mask: results_and_gradients(fused, x, mask), strict=True)
    assert_same(staged(tf.constant(STEPS), tf.constant(MASK)), results_and_gradients(plain, STEPS, tf.constant(MASK)))
    # This trace stores a flag on the layer, so a failed call is repeated eagerly, where Keras rewords the error.
    for function in (staged, staged.python_function):
        with pytest.raises(ValueError, match="cuDNN is not supported"):
            function(tf.constant(STEPS), tf.constant(MASK[:, ::-1]))[0].numpy()
    with pytest.raises(tf.errors.InvalidArgumentError, match="right-padded"):
        tf.function(staged.python_function)(tf.constant(STEPS), tf.constant(MASK[:, ::-1]))[0].numpy()


def test_a_stateful_layer_goes_on_from_its_last_state():
    fused, plain = twins(LSTM, stateful=True)
    staged = tf.function(fused, strict=True)
    for _ in range(2):
        assert_same(staged(tf.constant(STEPS)), plain(STEPS))


@pytest.mark.parametrize("kind", [LSTM, GRU])
def test_dropout_drops_the_same_inputs(kind):
    assert_same(*[results_and_gradients(each, STEPS, training=True) for each in twins(kind, dropout=0.5, seed=1)])


def test_mixed_precision_computes_in_half_and_has_full_gradients():
    found, expected = (results_and_gradients(each, STEPS) for each in twins(LSTM, dtype="mixed_float16"))
    assert (found[0].dtype, found[-1].dtype) == (tf.float16, tf.float32)
    assert_same(found, expected, 2e-2)


def test_gradients_have_gradients():
    def second_order(layer):
        with tf.GradientTape() as tape:
            penalty = tf.reduce_sum(results_and_gradients(layer, STEPS, tf.constant(MASK))[2] ** 2)
        return tape.gradient(penalty, layer.trainable_weights)

    assert_same(*map(second_order, twins(GRU)), 1e-4)


def test_a_saved_layer_takes_any_size(tmp_path):
    fused, plain = twins(LSTM)
    module = tf.Module()
    module.weights = [each.value for each in fused.weights]
    module.run = tf.function(lambda steps: fused(steps), input_signature=[tf.TensorSpec([None, None, 2])])
    tf.saved_model.save(module, tmp_path)
    assert_same(tf.saved_model.load(tmp_path).run(STEPS[:2, :3]), plain(STEPS[:2, :3]))


def test_a_warm_training_step_is_one_program_and_fetches_only_its_loss(monkeypatch):
    with tf.device("GPU:0"):
        model = keras.Sequential([keras.layers.Embedding(9, 16, mask_zero=True), LSTM(16, use_cudnn=True)])
        model.compile("sgd", "mse")
        calls, seen, run = [], [], GpuExecutable.__call__
        traffic = devices.backend_for(devices.default_device()).traffic
        monkeypatch.setattr(GpuExecutable, "__call__", lambda *arguments: calls.append(1) or run(*arguments))
        note = keras.callbacks.LambdaCallback(on_train_batch_end=lambda *_, **__: seen.append((len(calls), +traffic)))
        tokens = np.tile([3, 1, 2, 0], (40, 1))
        model.fit(tokens, np.ones((40, 16), "float32"), batch_size=8, callbacks=[note], verbose=0)
    (calls_before, before), (calls_after, after) = seen[-2:]
    assert calls_after - calls_before == 1
    assert after["to_host"] - before["to_host"] <= 32
