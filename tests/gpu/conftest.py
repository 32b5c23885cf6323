"""These tests need a GPU, or CPU devices that stand in for some: `TENFOLD_STAND_IN_GPUS=2`."""

import pytest

import tenfold as tf
from tenfold._src.backends import devices


@pytest.fixture(autouse=True)
def gpus():
    """The names of the GPUs."""
    found = [device.name for device in devices.devices_of("GPU")]
    if not found:
        pytest.skip("there is no GPU")
    yield found
    tf.test.experimental.sync_devices()


@pytest.fixture
def two_gpus(gpus):
    if len(gpus) < 2:
        pytest.skip("there is only one GPU")
    return gpus[:2]


@pytest.fixture
def traffic(gpus):
    """The first GPU's counts of bytes moved and of waits, from zero."""
    counts = devices.backend_for(devices.default_device()).traffic
    counts.clear()
    return counts
