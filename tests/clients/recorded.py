"""What the programs here check themselves with: TensorFlow's results, which `--record` writes beside them."""

import contextlib
import json
import sys
import time
from pathlib import Path

import numpy as np

_FILE = Path(__file__).with_name("results") / f"{Path(sys.argv[0]).stem}.json"
RECORDING = "--record" in sys.argv
_expected = {} if RECORDING else json.loads(_FILE.read_text())
_seen = {}


def check(name, value, tolerance=1e-4):
    """Compares an array, or text, with what TensorFlow gave under this name."""
    array = np.asarray(value)
    if array.dtype.kind in "OSU":
        array = np.vectorize(lambda item: item.decode() if isinstance(item, bytes) else item, otypes=[str])(array)
    _seen[name] = array.tolist()
    if RECORDING:
        return
    assert array.shape == np.shape(_expected[name]), f"{name}: {array.shape} for {np.shape(_expected[name])}"
    if array.dtype.kind == "f":
        np.testing.assert_allclose(array, _expected[name], rtol=tolerance, atol=tolerance, err_msg=name)
    else:
        np.testing.assert_array_equal(array, _expected[name], err_msg=name)


@contextlib.contextmanager
def timed(name):
    """Prints how long the block took. No check depends on it."""
    wall, cpu = time.perf_counter(), time.process_time()
    yield
    print(f"  {name}: {time.perf_counter() - wall:.3f} s, {time.process_time() - cpu:.3f} s of CPU", flush=True)


def set_weights(variables, seed=0):
    """Gives variables values that depend on no framework's random numbers."""
    generator = np.random.default_rng(seed)
    for variable in variables:
        variable.assign(generator.normal(0, 0.1, tuple(variable.shape)).astype("float32"))


def finish():
    if RECORDING:
        lines = (f"{json.dumps(name)}: {json.dumps(value)}" for name, value in _seen.items())
        _FILE.write_text("{\n" + ",\n".join(lines) + "\n}\n")
    else:
        assert list(_seen) == list(_expected), f"Not checked: {set(_expected) - set(_seen)}"
