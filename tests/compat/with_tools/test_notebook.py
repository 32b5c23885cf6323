"""A real IPython kernel, reached over sockets in a temporary folder."""

import os
import sys
from pathlib import Path

import pytest
from jupyter_client.manager import KernelManager

import tenfold


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    folder = tmp_path_factory.mktemp("kernel")
    manager = KernelManager(transport="ipc", ip=str(folder / "k"), connection_file=str(folder / "k.json"))
    manager.kernel_spec.argv = [sys.executable, "-m", "ipykernel_launcher", "-f", "{connection_file}"]
    variables = {"PYTHONPATH": str(Path(tenfold.__file__).parents[1]), "TENFOLD_STRICT": "1", "IPYTHONDIR": str(folder)}
    manager.start_kernel(env=os.environ | variables, cwd=folder)
    client = manager.client()
    client.start_channels()
    try:
        client.wait_for_ready(120)
        assert run(client, "%load_ext tenfold\nimport tensorflow as tf") == {}
        yield client
    finally:
        client.stop_channels()
        manager.shutdown_kernel(now=True)


def run(client, cell):
    """What the cell shows, by media type or stream."""
    shown = {}

    def note(message):
        content = message["content"]
        shown.update(content.get("data", {}))
        if message["msg_type"] == "stream":
            shown[content["name"]] = shown.get(content["name"], "") + content["text"]
        elif message["msg_type"] == "error":
            shown["error"] = "\n".join([content["ename"], *content["traceback"]])

    client.execute_interactive(cell, output_hook=note, timeout=120)
    return shown


def test_a_staged_function_follows_its_helper_and_itself_as_cells_redefine_them(client):
    run(client, "def step(x):\n    return x + 1 if x > 0 else x - 1")
    run(client, "@tf.function\ndef f(x):\n    for _ in tf.range(2):\n        x = step(x)\n    return x")
    assert run(client, "int(f(tf.constant(1)))") == {"text/plain": "3"}
    run(client, "def step(x):\n    return x * 10 if x > 0 else x")
    assert run(client, "int(f(tf.constant(1)))") == {"text/plain": "100"}
    run(client, "@tf.function\ndef f(x):\n    while x < 50:\n        x = step(x)\n    return -x")
    assert run(client, "int(f(tf.constant(6)))") == {"text/plain": "-60"}
    assert "<strong>f: 1 trace" in run(client, "tf.explain(f)")["text/html"]


@pytest.mark.parametrize(
    "before", ["", "\n\n", "%env A=1\n", "%%time\n", "%%capture\n", "import asyncio\nawait asyncio.sleep(0)\n"]
)
def test_a_function_is_converted_whatever_else_its_cell_holds(client, before):
    run(client, "g = h = None")
    run(client, before + "@tf.function\ndef g(x):\n    if x > 0:\n        x = -x\n    return x\n")
    run(client, before + "h = tf.function(lambda x: x if x > 0 else 2 * x)")
    assert run(client, "int(h(g(tf.constant(4))))") == {"text/plain": "-8"}


def test_prints_reach_the_cell_and_errors_name_its_line(client):
    run(client, "@tf.function\ndef pick(x, i):\n    tf.print('at', i)\n    return tf.gather(x, i)")
    shown = run(client, "pick(tf.ones(2), tf.constant(5))")
    assert shown["stderr"] == "at 5\n"
    assert shown["error"].startswith("InvalidArgumentError")
    assert "line 4, in pick" in shown["error"]


def test_the_kernel_completes_namespaces_that_are_not_loaded_yet(client):
    for text, wanted in [("tf.nn.soft", "softmax"), ("tf.tra", "train")]:
        matches = client.complete(text, reply=True, timeout=120)["content"]["matches"]
        assert wanted in [match.rpartition(".")[2] for match in matches]
