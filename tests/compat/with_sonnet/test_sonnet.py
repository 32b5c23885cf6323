"""The parts of Sonnet that reach past the public API. `make sonnet` runs Sonnet's own tests."""

import importlib

import numpy as np
import pytest

import tenfold as tf

tf.install()
snt = importlib.import_module("sonnet")
rng = np.random.default_rng(0)
MODES = pytest.mark.parametrize("mode", [lambda f: f, tf.function(strict=True)], ids=["eager", "staged"])


def normal(*shape):
    return tf.constant(rng.normal(size=shape), tf.float32)


def test_a_staged_method_makes_its_variables_in_the_modules_name_scope():
    class Scale(snt.Module):
        @tf.function(strict=True, input_signature=[tf.TensorSpec([None])])
        def __call__(self, x):
            if not hasattr(self, "factor"):
                self.factor = tf.Variable(3.0, name="factor")
            return x * self.factor

    module = Scale()
    assert module(x=[2.0]).numpy().tolist() == [6]
    assert [v.name for v in module.variables] == ["scale/factor:0"]


@MODES
def test_fused_batch_normalisation_averages_the_unbiased_variance(mode):
    images, norm = normal(2, 3, 2, 2), snt.BatchNorm(True, True, decay_rate=0.0, eps=1e-3)
    pixels = images.numpy().reshape(-1, 2)
    centred = images.numpy() - pixels.mean(0)
    np.testing.assert_allclose(mode(norm)(images, True), centred / np.sqrt(pixels.var(0) + 1e-3), atol=1e-5)
    np.testing.assert_allclose(mode(norm)(images, False), centred / np.sqrt(pixels.var(0, ddof=1) + 1e-3), atol=1e-5)


def test_the_cudnn_forms_give_what_the_portable_cells_do():
    from sonnet.src import recurrent

    sequence, lstm, gru = normal(4, 2, 3), snt.UnrolledLSTM(5), recurrent.CuDNNGRU(5)
    start = lstm.initial_state(2)
    staged = tf.function(lstm, strict=True)(sequence, start)
    cudnn = recurrent._cudnn_unrolled_lstm(sequence, start, lstm._w_i, lstm._w_h, lstm.b)
    for found in (staged, cudnn):
        np.testing.assert_allclose(found[0], lstm(sequence, start)[0], atol=1e-6)

    hidden = normal(2, 5)
    found = gru(sequence[:1], hidden)[0][0]
    (xz, xr, xa), (hz, hr, ha) = (tf.split(each, 3, 1) for each in (sequence[0] @ gru._w_i, hidden @ gru._w_h))
    keep = tf.sigmoid(xz + hz)
    np.testing.assert_allclose(found, keep * hidden + (1 - keep) * tf.tanh(xa + tf.sigmoid(xr + hr) * ha), atol=1e-6)


def test_a_boolean_axis_counts_as_a_number():
    assert tf.reduce_sum(tf.ones([2, 3, 4]), [True, 2]).numpy().tolist() == [12, 12]


@MODES
def test_sonnet_trains_a_sharded_embedding_as_a_plain_one(mode):
    def trained(shards):
        partitioner = tf.distribute.experimental.partitioners.FixedShardsPartitioner(shards)
        with tf.variable_creator_scope(tf.distribute.sharding_creator(partitioner)):
            embed, adam = snt.Embed(existing_vocab=np.arange(10.0).reshape(5, 2)), snt.optimizers.Adam(0.1)

        @mode
        def step(ids):
            with tf.GradientTape() as tape:
                loss = embed(ids) ** 2
            adam.apply(tape.gradient(loss, embed.trainable_variables), embed.trainable_variables)

        for ids in ([4, 4], [1, 2], [0, 4]):
            step(tf.constant(ids))
        return embed.embeddings.numpy()

    np.testing.assert_allclose(trained(2), trained(1))
