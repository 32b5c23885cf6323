"""`tf.random.Generator`. Literal values are TensorFlow's."""

import copy

import numpy as np
import pytest

import tenfold as tf

Generator = tf.random.Generator


def state_of(generator):
    return generator.state.numpy().tolist()


def test_the_state_is_the_counter_and_then_the_key():
    generator = Generator.from_seed(1)
    assert (generator.state.dtype, generator.state.trainable, state_of(generator)) == (tf.int64, False, [1, 0, 0])
    generator.normal([])
    assert state_of(generator) == [257, 0, 0]
    keyed = Generator.from_key_counter(2**64 - 1, [3, 4], "philox")
    assert (state_of(keyed), int(keyed.key), keyed.algorithm) == ([3, 4, -1], -1, tf.random.Algorithm.PHILOX.value)


def test_a_sequence_of_draws_is_tensorflows():
    generator = Generator.from_seed(1)
    np.testing.assert_allclose(generator.normal([]), 0.4384227, atol=1e-6)
    tf.random.set_seed(9)
    np.testing.assert_allclose(generator.uniform([2]), [0.2658542, 0.2459536], atol=1e-6)
    np.testing.assert_allclose(generator.truncated_normal([2]), [-0.8393225, 0.1603678], atol=1e-6)
    assert generator.uniform([3], 0, 10, tf.int32).numpy().tolist() == [0, 5, 6]
    assert generator.uniform_full_int([1]).numpy().tolist() == [4221951919872663963]
    assert generator.make_seeds(2).numpy().tolist() == [[-2717584139447609716, 5116656632765974957], [0, 0]]
    assert state_of(generator.split(2)[1]) == [0, 0, 160281101306929992]
    assert state_of(generator) == [3329, 0, 0]
    generator.binomial([7, 3], [10.0] * 3, 0.5)
    assert state_of(generator) == [3329 + 384000, 0, 0]


@pytest.mark.parametrize(
    ("seed", "state"),
    [
        (-1, [-1, -1, -1]),
        (2**64 + 5, [5, 1, 0]),
        ([1, 2], [0, 1, 2]),
        ([1, 2, 3, 4], [1, 2, 3]),
        (np.int64(3), [0, 0, 3]),
    ],
)
def test_seeds_become_states(seed, state):
    assert tf.random.create_rng_state(seed, "philox").numpy().tolist() == state


@pytest.mark.parametrize(("count", "compiled"), [(12, False), (1000, False), (12, True)])
@pytest.mark.parametrize(("high", "words"), [(5, [2917412379, 1487039415]), (-1, [3616162224, 2294480268])])
def test_the_counter_carries_and_wraps(high, words, count, compiled):
    generator = Generator.from_state([-2, high, 9], "philox")

    def draw():
        return generator.uniform_full_int([count], tf.uint32)

    assert (tf.function(draw, jit_compile=True) if compiled else draw)().numpy()[8:10].tolist() == words
    assert state_of(generator) == [256 * count - 2, high + 1, 9]


def test_skipping_equals_drawing_and_gives_the_old_state():
    skipped, drawn = Generator.from_seed(4), Generator.from_seed(4)
    assert skipped.skip(6).numpy().tolist() == [4, 0, 0]
    drawn.normal([2, 3])
    assert state_of(skipped) == state_of(drawn) == [4 + 6 * 256, 0, 0]


def test_resets_write_to_the_same_variable():
    generator = Generator.from_non_deterministic_state()
    variable = generator.state
    generator.reset([1, 2, 3])
    assert variable.numpy().tolist() == [1, 2, 3]
    generator.reset_from_seed(7)
    assert variable.numpy().tolist() == [7, 0, 0]
    generator.reset_from_key_counter(4, [5, 6])
    assert variable.numpy().tolist() == [5, 6, 4]


def test_copies_go_their_own_way_and_a_given_variable_is_shared():
    original = Generator.from_seed(2)
    copies, sharing = [Generator(original), copy.deepcopy(original)], Generator(state=original.state, alg="philox")
    sharing.skip(1)
    assert [state_of(each) for each in (original, *copies)] == [[258, 0, 0], [2, 0, 0], [2, 0, 0]]


def test_the_state_is_a_tracked_child_made_through_the_creators():
    names = []

    def creator(make, **kwargs):
        names.append(kwargs["name"])
        return make(**kwargs)

    with tf.variable_creator_scope(creator):
        generator = Generator.from_seed(0)
    assert names == ["StateVar"]
    assert list(generator._trackable_children()) == ["_state_var"]


def test_generators_without_a_seed_differ():
    assert state_of(Generator.from_non_deterministic_state()) != state_of(Generator.from_non_deterministic_state())


def test_the_global_generator_stays_until_it_is_replaced():
    before, mine = tf.random.get_global_generator(), Generator.from_seed(1)
    assert tf.random.get_global_generator() is before
    tf.random.set_global_generator(mine)
    assert tf.random.get_global_generator() is mine
    tf.random.set_global_generator(before)


@pytest.mark.parametrize("jit_compile", [False, True])
def test_staged_draws_are_the_eager_ones_and_follow_a_reset(jit_compile):
    generator = Generator.from_seed(6)

    def function(x):
        generator.skip(tf.shape(x)[0])
        return generator.uniform(tf.shape(x), 0, 1000, tf.int32) + generator.binomial(tf.shape(x), 50.0, 0.5)

    x = tf.zeros([3])
    eager, state = [function(x) for _ in range(2)], state_of(generator)
    staged = tf.function(function, input_signature=[tf.TensorSpec([None])], jit_compile=jit_compile)
    for _ in range(2):
        generator.reset_from_seed(6)
        np.testing.assert_array_equal([staged(x) for _ in range(2)], eager)
        assert state_of(generator) == state


@pytest.mark.parametrize(
    ("error", "call"),
    [
        (ValueError, lambda: Generator.from_state([1, 2], "philox")),
        (ValueError, lambda: Generator.from_seed(1).reset([1, 2])),
        (ValueError, lambda: Generator.from_key_counter([1], [2, 3], "philox")),
        (ValueError, lambda: Generator.from_seed(1, "mersenne")),
        (ValueError, lambda: Generator.from_seed(1).uniform([2], dtype=tf.int32)),
        (AssertionError, Generator),
        (tf.errors.UnimplementedError, lambda: Generator.from_seed(1, "threefry").normal([2])),
        (tf.errors.InvalidArgumentError, lambda: Generator.from_seed(1).uniform_full_int([2], tf.int8)),
    ],
)
def test_bad_arguments_raise(error, call):
    with pytest.raises(error):
        call()


def test_a_draw_of_a_negative_size_does_not_wind_the_counter_back():
    generator = Generator.from_seed(1)
    with pytest.raises(tf.errors.InvalidArgumentError):
        generator.normal([-1, 4])
    assert state_of(generator) == [1, 0, 0]
