"""The global seed and op seeds. Literal values are TensorFlow's."""

import gc
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from processes import output_of, python

import tenfold as tf
from tenfold._src.ops.random import streams

both_tiers = pytest.mark.parametrize("jit_compile", [False, True])


def draws(seed=None):
    return [tf.random.uniform([3], 0, 2**30, tf.int32, seed=seed) for _ in range(2)]


def as_lists(tensors):
    return [tensor.numpy().tolist() for tensor in tf.nest.flatten(tensors)]


@pytest.mark.parametrize("seed", [None, 3])
def test_set_seed_restarts_a_sequence_that_otherwise_advances(seed):
    tf.random.set_seed(1)
    first, second = as_lists(draws(seed))
    assert first != second
    tf.random.set_seed(1)
    assert as_lists(draws(seed)) == [first, second]
    tf.random.set_seed(2)
    assert as_lists(draws(seed))[0] != first


def test_a_late_draw_is_still_tensorflows():
    tf.random.set_seed(np.int64(5))
    assert [tf.random.uniform([]) for _ in range(3000)][-1].numpy() == pytest.approx(0.1210099, abs=1e-7)


def test_draws_do_not_repeat_when_the_made_up_op_seeds_run_out():
    tf.random.set_seed(5)
    count = streams._TABLE_LENGTH + 100
    assert len({float(tf.random.uniform([], dtype=tf.float64)) for _ in range(count)}) == count


def test_unsetting_the_seed_gives_new_numbers_each_time():
    found = []
    for _ in range(2):
        tf.random.set_seed(None)
        found.append(as_lists(draws()))
    assert found[0] != found[1]


def test_a_seed_must_be_a_number():
    with pytest.raises(TypeError, match="Expected int for argument `seed`"):
        tf.random.normal([2], seed=[1, 2])


@both_tiers
@pytest.mark.parametrize("seed", [None, 3])
def test_staged_calls_draw_the_eager_stream_under_any_later_seed(seed, jit_compile):
    one, twin = (tf.function(lambda: draws(seed), jit_compile=jit_compile) for _ in range(2))
    for global_seed in (1, 1, 2):
        tf.random.set_seed(global_seed)
        eager = as_lists([draws(seed) for _ in range(4)])
        tf.random.set_seed(global_seed)
        assert as_lists([one(), draws(seed), twin(), one()]) == eager


@both_tiers
def test_loops_and_branches_draw_the_eager_stream(jit_compile):
    def body(i, total):
        noise = tf.cond(i % 2 == 0, lambda: tf.random.normal([2]), lambda: tf.random.uniform([2], seed=4))
        return i + 1, total * 2 + noise

    def function(n):
        return tf.while_loop(lambda i, total: i < n, body, (0, tf.zeros([2])))[1]

    found = []
    for run in (function, tf.function(function, jit_compile=jit_compile)):
        tf.random.set_seed(8)
        found.append([run(tf.constant(5)), tf.random.normal([2]), tf.random.uniform([2], seed=4)])
    np.testing.assert_allclose(found[1], found[0], rtol=1e-5)


@both_tiers
def test_the_gradient_of_a_staged_call_uses_the_same_draw(jit_compile):
    x = tf.constant([2.0, 4.0])
    with tf.GradientTape() as tape:
        tape.watch(x)
        y = tf.function(lambda x: x * tf.random.normal([2]), jit_compile=jit_compile)(x)
    np.testing.assert_allclose(tape.gradient(y, x), y / x, rtol=1e-6)


@both_tiers
def test_each_row_of_a_vectorised_map_has_its_own_draw(jit_compile):
    def function(x):
        return tf.vectorized_map(lambda row: row + tf.random.uniform([2]), x)

    tf.random.set_seed(3)
    expected = [tf.random.uniform([2]) for _ in range(3)]
    for run in (function, tf.function(function, jit_compile=jit_compile)):
        tf.random.set_seed(3)
        np.testing.assert_array_equal(run(tf.zeros([3, 2])), expected)


@pytest.mark.parametrize("source", ["global", "op_seed", "generator"])
def test_threads_never_share_a_draw(source):
    generator = tf.random.Generator.from_seed(0)
    options = {"seed": 1} if source == "op_seed" else {}
    uniform = generator.uniform if source == "generator" else tf.random.uniform
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-6)
    try:
        with ThreadPoolExecutor(4) as pool:
            found = list(pool.map(lambda _: float(uniform([], dtype=tf.float64, **options)), range(1000)))
    finally:
        sys.setswitchinterval(interval)
    assert len(set(found)) == 1000


def test_set_seed_frees_the_streams_of_op_seeds():
    gc.collect()
    tf.random.set_seed(0)
    before = len(streams._op_streams)
    for seed in range(100, 150):
        tf.random.uniform([], seed=seed)
    tf.random.set_seed(0)
    assert len(streams._op_streams) <= before


FORKING = """
import os, tenfold as tf
for seed in (None, 1):
    tf.random.set_seed(seed)
    for _ in range(2):
        if os.fork() == 0:
            print(float(tf.random.uniform([], dtype=tf.float64)), flush=True)
            os._exit(0)
        os.wait()
"""


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no fork")
def test_forked_workers_differ_unless_a_seed_is_set():
    printed = output_of(python("-c", FORKING)).split()
    assert printed[0] != printed[1]
    assert printed[2] == printed[3]


def test_an_op_seed_that_only_eager_code_uses_has_no_storage_until_a_graph_continues_it():
    tf.random.set_seed(3)
    expected = [tf.random.uniform([], seed=7001) for _ in range(3)]
    assert not any(seed == 7001 for seed, _ in streams._op_streams)
    tf.random.set_seed(3)
    draw = lambda: tf.random.uniform([], seed=7001)  # noqa: E731
    assert [draw(), tf.function(draw)(), draw()] == expected
    first = tf.random.uniform([], seed=7002)
    tf.function(lambda: tf.random.set_seed(3))()
    assert tf.random.uniform([], seed=7002) == first
