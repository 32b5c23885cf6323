import weakref

import pytest

import tenfold as tf

USES = {
    "iterator": iter,
    "numpy iterator": lambda data: data.as_numpy_iterator(),
    "derived": lambda data: data.batch(2).prefetch(1),
    "zipped": lambda data: iter(tf.data.Dataset.zip((data, tf.data.Dataset.range(2)))),
    "with options": lambda data: data.with_options(tf.data.Options()),
}


@pytest.mark.parametrize("use", USES.values(), ids=USES)
def test_a_dataset_lives_as_long_as_what_is_made_from_it(use):
    data = tf.data.Dataset.range(4)
    reference, made = weakref.ref(data), use(data)

    del data
    assert reference() is not None
    del made
    assert reference() is None
