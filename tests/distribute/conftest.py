import pytest

import tenfold as tf
from tenfold._src.backends import devices
from tenfold._src.core.backend import routing
from tenfold._src.lib.config import devices as _devices


@pytest.fixture
def four_cpus(monkeypatch):
    monkeypatch.setattr(_devices, "_settings", _devices._Settings())
    monkeypatch.setattr(devices, "layout", devices.Layout(hidden_gpus=frozenset(range(64))))
    monkeypatch.setattr(routing, "is_on", routing.is_on)
    (cpu,) = tf.config.list_physical_devices("CPU")
    tf.config.set_logical_device_configuration(cpu, [tf.config.LogicalDeviceConfiguration()] * 4)


@pytest.fixture
def mirrored(four_cpus):
    """Makes a strategy with so many replicas."""
    return lambda count: tf.distribute.MirroredStrategy([f"CPU:{number}" for number in range(count)])


@pytest.fixture
def two(mirrored):
    return mirrored(2)


@pytest.fixture(params=["eager", "staged", "compiled"])
def mode(request):
    """Wraps a function so that it runs in this way."""
    if request.param == "eager":
        return lambda function: function
    return tf.function(jit_compile=request.param == "compiled", strict=True)
