"""A function is converted from the text that it was compiled from, however its module was reloaded."""

import ast
import runpy

import pytest

import tenfold as tf

TEXT = "import tenfold as tf\n\n\n@tf.function\ndef f(x):\n    return tf.abs(x) {} if x > 0 else x\n"


@pytest.fixture
def path(tmp_path):
    path = tmp_path / "reloaded.py"
    path.write_text(TEXT.format("+ 1"))
    assert runpy.run_path(str(path))["f"](tf.constant(5)) == 6
    return path


@pytest.mark.parametrize(("edit", "expected"), [("- 1", 4), ("* 100", 500)])
def test_a_reloaded_function_follows_the_edit(path, edit, expected):
    path.write_text(TEXT.format(edit))
    assert runpy.run_path(str(path))["f"](tf.constant(5)) == expected


def test_a_function_that_autoreload_compiled_alone_is_converted(path):
    path.write_text(TEXT.format("- 1"))
    names = {"tf": tf}
    exec(compile(ast.unparse(ast.parse(path.read_text()).body[1]), str(path), "exec"), names)
    assert names["f"](tf.constant(5)) == 4
