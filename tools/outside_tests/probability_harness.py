"""A pytest plugin for TensorFlow Probability's tests: it does what their `main` does, and finds their helpers."""

import os
import sys
from importlib.machinery import PathFinder
from pathlib import Path

from absl import flags


class UnreleasedModules:
    """Last in line, so that only the modules which the release lacks come from the checkout."""

    def find_spec(self, fullname, path=None, target=None):
        *parents, _ = fullname.split(".")
        if parents[:1] != ["tensorflow_probability"]:
            return None
        return PathFinder.find_spec(fullname, [str(Path(os.environ["OUTSIDE_TESTS_CHECKOUT"], *parents))])


sys.meta_path.append(UnreleasedModules())
flags.FLAGS.mark_as_parsed()
