import itertools

import pytest

import tenfold as tf


@pytest.fixture
def reloaded(tmp_path):
    """Saves an object in a folder of its own, and loads it."""
    numbers = itertools.count()

    def reload(value, **arguments):
        folder = tmp_path / f"model{next(numbers)}"
        tf.saved_model.save(value, folder, **arguments)
        return tf.saved_model.load(folder)

    return reload
