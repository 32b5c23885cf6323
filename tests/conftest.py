import os
import tempfile

import pytest


@pytest.fixture(autouse=True, scope="session")
def private_compile_cache():
    """Keeps the tests, and the processes that they start, out of the user's cache."""
    with tempfile.TemporaryDirectory() as folder, pytest.MonkeyPatch.context() as patch:
        patch.setenv("TENFOLD_CACHE_DIR", os.fspath(folder))
        yield


@pytest.fixture
def made_up_gpus(monkeypatch):
    """Three GPUs that tenfold lists, and that JAX does not have."""
    from tenfold.backends import devices, hardware
    from tenfold.config import _devices

    monkeypatch.setattr(_devices, "_settings", _devices._Settings())
    monkeypatch.setattr(hardware, "gpus", lambda: [hardware.Gpu("Made up", "8.6", 4 << 30)] * 3)
    monkeypatch.setattr(devices, "layout", devices.Layout())
