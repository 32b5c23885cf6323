"""Moving averages, queues, candidate samplers, and following checkpoints."""

import threading

import numpy as np
import pytest
from google.protobuf import descriptor_pb2

import tenfold as tf

MODES = pytest.mark.parametrize("stage", [lambda f: f, tf.function(strict=True)], ids=["eager", "staged"])


@MODES
def test_a_moving_average_starts_at_its_variable_and_trails_it(stage):
    weight, average = tf.Variable(0.0), tf.train.ExponentialMovingAverage(0.5)

    @stage
    def step():
        average.apply([weight])
        weight.assign_add(4.0)

    assert average.average(weight) is None
    for _ in range(3):
        step()
    assert average.average(weight) == 5


@MODES
def test_a_queue_keeps_order_pads_and_ends_when_it_is_closed(stage):
    queue = tf.queue.PaddingFIFOQueue(5, [tf.int32, tf.string], [[None], []], names=["n", "s"])

    @stage
    def use():
        for i in tf.range(3):
            queue.enqueue({"n": tf.range(1, i + 2), "s": tf.strings.as_string(i)})
        queue.close()
        return queue.dequeue()["s"], queue.size(), queue.dequeue_up_to(4)["n"]

    assert [each.numpy().tolist() if each.ndim else each.numpy() for each in use()] == [b"0", 2, [[1, 2, 0], [1, 2, 3]]]
    with pytest.raises(tf.errors.OutOfRangeError):
        stage(queue.dequeue)()
    with pytest.raises(tf.errors.CancelledError):
        queue.enqueue({"n": [1], "s": ""})


def test_a_small_queue_passes_a_large_batch_between_threads():
    queue = tf.queue.FIFOQueue(2, tf.int32, shapes=[()])
    writer = threading.Thread(target=queue.enqueue_many, args=(tf.range(50),), daemon=True)
    writer.start()
    assert queue.dequeue_many(50).numpy().tolist() == list(range(50))
    writer.join()


def test_samplers_follow_their_odds_and_can_be_distinct():
    options = {"range_max": 4, "unigrams": [1, 0, 9], "distortion": 0.5, "num_reserved_ids": 1, "seed": 1}
    drawn = tf.random.fixed_unigram_candidate_sampler([[1]], 1, 4000, False, **options).sampled_candidates
    np.testing.assert_allclose(np.bincount(drawn) / 4000, [0, 0.25, 0, 0.75], atol=0.03)
    assert sorted(tf.random.fixed_unigram_candidate_sampler([[1]], 1, 2, True, **options)[0].numpy()) == [1, 3]
    assert sorted(tf.random.uniform_candidate_sampler([[1]], 1, 5, True, 5)[0].numpy()) == [0, 1, 2, 3, 4]


def test_each_new_checkpoint_is_given_once(tmp_path):
    checkpoint = tf.train.Checkpoint(step=tf.Variable(0))
    following = tf.train.checkpoints_iterator(tmp_path, timeout=0)
    for _ in range(2):
        assert checkpoint.save(str(tmp_path / "c")) == next(following)
    assert list(following) == []


def test_a_message_is_decoded_by_the_descriptors_in_a_file(tmp_path):
    described = descriptor_pb2.FileDescriptorSet()
    descriptor_pb2.DESCRIPTOR.CopyToProto(described.file.add())
    (tmp_path / "a.desc").write_bytes(described.SerializeToString())
    message = descriptor_pb2.EnumDescriptorProto(name="é", value=[{"number": 1}]).SerializeToString()
    arguments = "google.protobuf.EnumDescriptorProto", ["name", "value", "options"], [tf.string] * 3
    sizes, values = tf.io.decode_proto(message, *arguments, descriptor_source=str(tmp_path / "a.desc"))
    assert [each.numpy().tolist() for each in (sizes, *values)] == [[1, 1, 0], ["é".encode()], [b"\x10\x01"], [b""]]
