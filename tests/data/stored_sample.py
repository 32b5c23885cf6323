"""The dataset of which `saved/version_1` has frozen copies. A new version gets a new folder: never write over one."""

import collections
import sys
from pathlib import Path

import tenfold as tf

Pair = collections.namedtuple("Pair", "word rows")


def dataset():
    pair = Pair(["a\0", "é"], tf.ragged.constant([[[1], []], [[2, 3]]]))
    parts = collections.OrderedDict(pair=pair, eye=tf.sparse.eye(2)), {7: [[0.5, 1.5], [2.5, 3.5]]}
    return tf.data.Dataset.from_tensor_slices(parts).map(lambda first, second: (first, second, None))


def save(folder):
    dataset().save(Path(folder, "plain"))
    dataset().save(Path(folder, "compressed"), "GZIP")


if __name__ == "__main__":
    save(sys.argv[1])
