import importlib.util
import inspect

import pytest


@pytest.fixture
def installed(tmp_path):
    """Makes a module of the given source, in a folder that installed packages live in."""

    def load(source):
        path = tmp_path / "site-packages" / "library.py"
        path.parent.mkdir()
        path.write_text(inspect.cleandoc(source))
        spec = importlib.util.spec_from_file_location("library", path)
        module = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(module)
        return module

    return load
