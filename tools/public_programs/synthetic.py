"""Data in the shapes of the datasets that programs download."""

import functools
import re
from types import SimpleNamespace

import numpy as np


def images(shape, label_shape, classes, sizes, *_, **__):
    random = np.random.default_rng(0)
    return tuple(
        (
            random.integers(256, size=(size, *shape), dtype="uint8"),
            random.integers(classes, size=(size, *label_shape), dtype="uint8"),
        )
        for size in sizes
    )


def texts(classes, path=None, num_words=None, **_):
    random = np.random.default_rng(0)

    def part():
        words = [random.integers(3, num_words or 1000, random.integers(10, 80)).tolist() for _ in range(512)]
        return np.array(words, object), np.arange(512) % classes

    return part(), part()


def houses(*_, **__):
    random = np.random.default_rng(0)
    return tuple((random.normal(size=(size, 13)), random.uniform(5, 50, size)) for size in (404, 102))


def replace_datasets(datasets, code: str) -> None:
    """The image sets have their true sizes only for a program that counts on them."""
    whole = re.search(r"\(\(?[56]0000,|-?(5000|10000|50000|55000):|:-?(5000|10000|50000|55000)\]", code)
    grey, colour = ((60000, 10000), (50000, 10000)) if whole else ((1024, 256), (1024, 256))
    datasets.mnist.load_data = datasets.fashion_mnist.load_data = functools.partial(images, (28, 28), (), 10, grey)
    datasets.cifar10.load_data = functools.partial(images, (32, 32, 3), (1,), 10, colour)
    datasets.cifar100.load_data = functools.partial(images, (32, 32, 3), (1,), 100, colour)
    datasets.boston_housing.load_data = houses
    for module, classes in (datasets.imdb, 2), (datasets.reuters, 46):
        module.load_data = functools.partial(texts, classes)
        module.get_word_index = lambda *_, **__: {f"word{index}": index for index in range(1, 20000)}


class Digits:
    def __init__(self, pixels, labels, one_hot):
        self.images = pixels.astype("float32") / 255
        self.labels = np.eye(10, dtype="float32")[labels] if one_hot else labels
        self.num_examples, self.position = len(labels), 0

    def next_batch(self, size):
        rows = np.arange(self.position, self.position + size) % self.num_examples
        self.position += size
        return self.images[rows], self.labels[rows]


def read_data_sets(folder, one_hot=False):
    """The MNIST reader of TensorFlow 1's tutorials, which TensorFlow 2 does not ship."""
    train, validation, test = (Digits(*part, one_hot) for part in images((784,), (), 10, (1024, 256, 256)))
    return SimpleNamespace(train=train, validation=validation, test=test)
