import os
import tempfile

import pytest


@pytest.fixture(autouse=True, scope="session")
def private_compile_cache():
    """Keeps the tests, and the processes that they start, out of the user's cache."""
    with tempfile.TemporaryDirectory() as folder, pytest.MonkeyPatch.context() as patch:
        patch.setenv("TENFOLD_CACHE_DIR", os.fspath(folder))
        yield
