"""Large kernels that run in pieces give what the whole kernel gives."""

import numpy as np
import pytest

import tenfold as tf
from tenfold._src.core import pieces, pool

rng = np.random.default_rng(0)


def normal(*shape):
    return rng.standard_normal(shape, np.float32)


def test_blocks_cover_each_element_once():
    for _ in range(200):
        shape, size = tuple(rng.integers(1, 9, rng.integers(0, 5)).tolist()), int(rng.integers(1, 60))
        counts = np.zeros(shape, int)
        for block in pieces.blocks(shape, size):
            counts[block] += 1
            assert counts[block].size <= 2 * size
        assert (counts == 1).all()


def test_any_broadcast_of_any_layout_is_numpys(monkeypatch):
    monkeypatch.setattr(pieces, "PIECE", 12)
    monkeypatch.setattr(pieces, "_LONG_ROW", 8)

    def operand(shape):
        own = [size if rng.random() < 0.7 else 1 for size in shape][rng.integers(0, len(shape) + 1) * rng.integers(2) :]
        order = rng.permutation(len(own))
        x = np.asarray(normal(*[own[axis] for axis in order])).transpose(np.argsort(order))
        return [x, np.broadcast_to(x, shape), np.asarray(np.flip(x))][rng.integers(3)]

    for _ in range(300):
        shape = rng.integers(1, 8, rng.integers(1, 5)).tolist()
        x, y = operand(shape), operand(shape)
        np.testing.assert_array_equal(pieces.map_elements(np.subtract, [x, y], x.dtype), x - y, strict=True)


@pytest.mark.cpu_only
@pytest.mark.parametrize(
    "wrap", [lambda f: f, tf.function, lambda f: tf.function(f, input_signature=[tf.TensorSpec(None)] * 2)]
)
@pytest.mark.parametrize("shapes", [((700, 500), (500,)), ((4000, 1), (1, 200)), ((), (300_000,))])
def test_eager_and_interpreted_ops_are_split(wrap, shapes, spy):
    x, y = (np.asarray(normal(*shape)) for shape in shapes)
    tensors, runs = [tf.constant(x), tf.constant(y)], spy(pool, "run")
    found = wrap(lambda x, y: x * y)(*tensors)
    np.testing.assert_array_equal(found.numpy(), x * y, strict=True)
    assert [len(cuts) > 1 for _, cuts in runs] == [True]


def test_a_piece_neither_warns_nor_changes_an_error():
    assert bool(tf.reduce_all(tf.math.is_inf(1 / tf.constant(np.zeros(2**20, "float32")))))
    exponents = np.ones(2**20, "int32")
    exponents[[400_000, -1]] = -3, -5
    with pytest.raises(tf.errors.InvalidArgumentError, match="negative power -3"):
        tf.pow(2, exponents)
    with pytest.raises(tf.errors.InvalidArgumentError, match="Incompatible shapes"):
        tf.constant(exponents) + tf.constant([1, 2, 3])


def test_rows_may_have_several_results_of_other_shapes(spy):
    runs, x = spy(pool, "run"), normal(3, 900, 100)
    places, ordered = pieces.map_rows(lambda x: (x.argmax(2), np.sort(x)[..., :5]), [x], batch_rank=2)
    np.testing.assert_array_equal(places, x.argmax(2), strict=True)
    np.testing.assert_array_equal(ordered, np.sort(x)[..., :5], strict=True)
    assert len(runs[0][1]) > 1
