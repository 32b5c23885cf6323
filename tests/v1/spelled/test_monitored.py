"""Monitored sessions, their hooks, the coordinator, and the check of a graph's gradients."""

import logging
import threading

import numpy as np
import pytest

import tenfold.compat.v1 as tf


def train(folder, *hooks, rate=0.25):
    with tf.Graph().as_default():
        w, losses = tf.Variable(8.0, name="w"), []
        loss = tf.square(w, name="loss")
        tf.summary.scalar("w_now", w)
        step = tf.train.GradientDescentOptimizer(rate).minimize(loss, tf.train.get_or_create_global_step())
        settings = {"checkpoint_dir": folder, "save_checkpoint_steps": 2, "save_summaries_steps": 2}
        with tf.train.MonitoredTrainingSession(hooks=hooks, **settings) as session:
            while not session.should_stop():
                losses.append(session.run([step, loss])[1])
    tf.summary.FileWriterCache.clear()
    return losses


def test_training_resumes_from_the_checkpoint_of_its_last_step(tmp_path):
    assert train(str(tmp_path), tf.train.StopAtStepHook(last_step=3)) == [64, 16, 4]
    events = tf.train.summary_iterator(str(next(tmp_path.glob("events.*"))))
    assert [each.step for each in events if each.summary.value and each.summary.value[0].tag == "w_now"] == [1, 3]
    assert sorted(each.name for each in tmp_path.glob("*.index")) == [f"model.ckpt-{n}.index" for n in (0, 2, 3)]
    assert train(str(tmp_path), tf.train.StopAtStepHook(num_steps=2)) == [1, 0.25]


def test_hooks_log_tensors_and_stop_at_a_loss_that_is_no_number(caplog):
    final = tf.train.FinalOpsHook("w:0")
    with caplog.at_level(logging.INFO, tf.get_logger().name):
        train(None, tf.train.StopAtStepHook(3), tf.train.LoggingTensorHook({"cost": "loss:0"}, 2), final)
    assert [each for each in caplog.messages if "cost" in each] == ["cost = 64.0", "cost = 4.0"]
    assert final.final_ops_values == 1
    with pytest.raises(tf.train.NanLossDuringTrainingError):
        train(None, tf.train.NanTensorHook("loss:0"), rate=np.nan)


def test_the_end_of_an_input_ends_the_block_and_its_hooks():
    with tf.Graph().as_default():
        counted = tf.count_up_to(count := tf.Variable(0), 2)
        final = tf.train.FinalOpsHook(count)
        with tf.train.MonitoredSession(hooks=[final]) as session:
            while True:
                session.run(counted)
    assert final.final_ops_values == 2


def test_a_threads_error_stops_the_others_and_is_raised_by_join():
    coordinator = tf.train.Coordinator()

    def fail():
        with coordinator.stop_on_exception():
            raise KeyError("mine")

    threads = [threading.Thread(target=each) for each in (coordinator.wait_for_stop, fail)]
    for thread in threads:
        thread.start()
    with pytest.raises(KeyError, match="mine"):
        coordinator.join(threads)
    assert not any(each.is_alive() for each in threads)


def test_jacobians_have_a_row_for_each_element_of_the_input():
    with tf.Graph().as_default(), tf.Session():
        x = tf.constant([[1.0, 2.0]], tf.float64)
        weights = np.arange(6.0).reshape(2, 3)
        for found in tf.test.compute_gradient(x, [1, 2], x @ weights, [1, 3]):
            np.testing.assert_allclose(found, weights, atol=1e-9)
        assert tf.test.compute_gradient_error([x], [[1, 2]], x + tf.stop_gradient(x), [1, 2]) == pytest.approx(1)


def test_a_distribution_is_sampled_and_scored_in_a_session():
    with tf.Graph().as_default(), tf.Session() as session:
        mean = tf.placeholder(tf.float32, [None])
        normal = tf.distributions.Normal(mean, 1.0)
        chosen = tf.distributions.Categorical(probs=[0.0, 1.0]).sample()
        samples, score, choice = session.run([normal.sample(3), normal.log_prob(1.0), chosen], {mean: [1.0]})
        other = normal.copy(scale=2.0)
        assert session.run(tf.distributions.kl_divergence(normal, other), {mean: [1.0]}) == pytest.approx(0.3181472)
    assert (samples.shape, choice) == ((3, 1), 1)
    np.testing.assert_allclose(score, [-0.9189385], rtol=1e-5)
