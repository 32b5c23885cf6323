"""The format stays readable, and killed saves, full disks and damaged files cost nothing that was there before."""

import errno
import json
import os
import random
import shutil
from pathlib import Path

import numpy as np
import pytest
from export import sample, sample_holdings, sample_images
from export.description import leave_only_tensorflows_part, rewrite
from processes import output_of, python

import tenfold as tf
from tenfold import cli
from tenfold._src.autodiff.host_calls import HostCall
from tenfold._src.checkpoint import model_file
from tenfold._src.core.op import OPS
from tenfold._src.export.native import graphs, stages

HERE = Path(__file__).parent


def check_sample(path):
    loaded = tf.saved_model.load(path)
    # The second draws of TensorFlow 2.22 for these seeds.
    assert [each.numpy().tolist() for each in loaded.roll()] == [[2, 4, 2, 6], [91, 30]]
    words = tf.ragged.constant([["tea", "jam", "air"], []])
    assert loaded.bill(words).total.numpy().tolist() == [5, 1.5]
    with tf.GradientTape() as tape:
        history = loaded.signatures["serving_default"](amount=5.0, years=3)["history"]
    assert (history.numpy().tolist(), float(tape.gradient(history, loaded.rate))) == ([10, 20, 40], 170)
    assert loaded.bill(words).total.numpy().tolist() == [44.5, 41]
    assert int(loaded.stock["counts"].lookup("tea")) == 2
    assert [each.numpy() for each in loaded.pipeline([1, 2, 3, 4])] == [b"hello", 25]
    with pytest.raises(ValueError, match="years must not be negative"):
        loaded.grow(1.0, -1)


@pytest.fixture
def model(tmp_path):
    return Path(shutil.copytree(HERE / "version_1", tmp_path / "model"))


@pytest.mark.parametrize("version", [1, 2])
def test_the_frozen_sample_of_each_version_loads(version):
    check_sample(HERE / f"version_{version}")


def test_the_same_model_saved_today_loads_and_names_no_folder(tmp_path):
    sample.save(tmp_path)
    check_sample(tmp_path)
    assert str(HERE).encode() not in (tmp_path / "saved_model.pb").read_bytes()


@pytest.mark.parametrize("is_frozen", [True, False])
def test_datasets_vocabularies_and_nested_signatures_of_version_1_load(tmp_path, is_frozen):
    if not is_frozen:
        sample_holdings.save(tmp_path)
    loaded = tf.saved_model.load(HERE / "version_1_holdings" if is_frozen else tmp_path)
    loaded.gain.assign(3)
    found = {name: np.array(list(each.as_numpy_iterator())).tolist() for name, each in loaded.pipelines.items()}
    # The shuffle and the draw are TensorFlow 2.22's for these seeds.
    assert found == {
        "padded": [[[3, 0], [6, 9]]],
        "ordered": [0, 3, 1, 2, 1, 3],
        "windows": [2, 3],
        "grouped": [[0, 2], [1, 3]],
        "mixed": [0, 0, 1, 1, 2, 3, 3],
        "paired": [[2870909127, 0]],
    }
    assert [each.numpy() for each in loaded.read()] == [b"ashelmabcd", b"one"]
    assert loaded.trees.lookup(tf.constant(["elm", "oak"])).numpy().tolist() == [1, -1]
    assert loaded.inner.signatures["shifted"](x=1.0)["y"] == 1.5


@pytest.mark.parametrize("is_frozen", [True, False])
def test_convolutions_and_pooling_of_version_1_load(tmp_path, is_frozen):
    if not is_frozen:
        tf.saved_model.save(sample_images.model_of(tf), tmp_path)
    loaded = tf.saved_model.load(HERE / "version_1_images" if is_frozen else tmp_path)
    features, slopes = loaded.with_slopes(sample_images.IMAGES)
    # TensorFlow 2.22 gives these for the same model.
    expected = [0.2544978, 0.1786315, 0.2392936, 0.1914586, 0.2512803, 0.2205846, 0.2415519, 0.1978306]
    np.testing.assert_allclose(np.ravel(features), expected, rtol=1e-5)
    np.testing.assert_allclose(slopes, [22.531219, 67.026634, 10.447872], rtol=1e-5)


def test_a_frozen_sample_has_each_kind_of_dataset():
    text = "".join(path.read_text() for path in HERE.glob("version_*/model.json")).replace(" ", "")
    wanted = [f'{{"stage":"{name}"}}' for name in stages.STAGES] + [f'{{"reader":"{name}"}}' for name in stages.READERS]
    assert [each for each in wanted if each not in text] == []


@pytest.mark.parametrize("part", ["objects", "resources"])
def test_a_kind_that_a_later_release_adds_asks_for_an_upgrade(model, part):
    rewrite(model, lambda data: data[part][0].update(kind="hologram"))
    with pytest.raises(tf.errors.UnimplementedError, match=r"(?s)'hologram'.*Upgrade tenfold"):
        tf.saved_model.load(model)


def test_the_ops_that_can_be_saved_and_their_attributes_are_those_of_version_1():
    lines = map(str.split, (HERE / "version_1_ops.txt").read_text().splitlines())
    graphs.declare_all_ops()
    declared = {name: op.attributes() for name, op in OPS.items() if not issubclass(op, HostCall)}
    assert declared == {name: set(attributes) for name, *attributes in lines}


def nodes_in(data):
    if isinstance(data, dict) and "op" in data:
        yield data
    for part in data.values() if isinstance(data, dict) else data if isinstance(data, list) else ():
        yield from nodes_in(part)


@pytest.mark.parametrize("op", ["Const", "Identity", "Loop", "UpdateVariable"])
def test_an_attribute_that_a_later_release_adds_asks_for_an_upgrade(tmp_path, op):
    def add_attribute(data):
        attrs = next(node for node in nodes_in(data) if node["op"] == op).setdefault("attrs", {})
        attrs.update({"settings": [["rounding", "up"]]} if op == "UpdateVariable" else {"rounding": "up"})

    module = tf.Module()
    module.total = tf.Variable([1.0, 2.0])
    module.add = tf.function(
        lambda x: module.total.scatter_nd_add([[0], [1]], tf.map_fn(tf.identity, x) * 2), [tf.TensorSpec([2])]
    )
    tf.saved_model.save(module, tmp_path)
    rewrite(tmp_path, add_attribute)
    with pytest.raises(tf.errors.UnimplementedError, match=r"(?s)attribute 'rounding'.*Upgrade tenfold"):
        tf.saved_model.load(tmp_path)


def test_a_new_process_finds_every_op():
    script = "from tenfold._src.export.native import graphs; [graphs.op_named(name) for name in input().split()]"
    names = [line.split()[0] for line in (HERE / "version_1_ops.txt").read_text().splitlines()]
    output_of(python("-c", script, stdin=" ".join(names)))


def test_saving_over_a_model_of_tensorflow_replaces_it(tmp_path):
    folder = Path(shutil.copytree(HERE / "from_tensorflow" / "functions", tmp_path / "model"))
    (folder / "fingerprint.pb").write_bytes(b"")
    (folder / "notes.txt").write_text("mine")
    tf.saved_model.save(tf.train.Checkpoint(weight=tf.Variable(4.0)), folder)
    assert float(tf.saved_model.load(folder).weight) == 4
    assert {"notes.txt", "saved_model.pb", "variables"} <= set(os.listdir(folder))
    assert not (folder / "fingerprint.pb").exists()
    assert sorted(os.listdir(folder / "variables")) == ["variables.data-00000-of-00001", "variables.index"]


def test_a_model_that_tensorflow_saved_over_one_of_version_1_is_the_one_that_loads(model, tmp_path):
    tf.saved_model.save(tf.train.Checkpoint(weight=tf.Variable(4.0)), tmp_path / "newer")
    leave_only_tensorflows_part(tmp_path / "newer")
    shutil.copytree(tmp_path / "newer", model, dirs_exist_ok=True)
    assert float(tf.saved_model.load(model).weight) == 4


def test_a_checkpoint_of_the_users_in_the_folder_is_kept_and_the_cost_is_told(tmp_path):
    prefix = tf.train.Checkpoint(mine=tf.Variable(3.0)).write(tmp_path / "variables" / "variables")
    for value in (4.0, 5.0):
        with pytest.warns(UserWarning, match="TensorFlow cannot load it: other files are where it looks"):
            tf.saved_model.save(tf.train.Checkpoint(weight=tf.Variable(value)), tmp_path)
        assert float(tf.saved_model.load(tmp_path).weight) == value
    assert tf.train.load_variable(prefix, "mine/.ATTRIBUTES/VARIABLE_VALUE") == 3


def test_a_newer_version_or_op_is_refused(model):
    rewrite(model, lambda data: data["bodies"][0][0]["graph"]["nodes"][1].update(op="FromTheFuture"))
    with pytest.raises(tf.errors.UnimplementedError, match=r"(?s)'FromTheFuture'.*Upgrade tenfold"):
        tf.saved_model.load(model)
    (model / "model.json").write_text('{"format": "tenfold saved model", "version": 3}')
    with pytest.raises(tf.errors.UnimplementedError, match=r"(?s)version 3 of the format, which is newer.*Upgrade"):
        tf.saved_model.load(model)


@pytest.mark.parametrize("name", ["../secret", "/etc/hostname", "..", ""])
def test_a_name_cannot_lead_out_of_the_folder(model, name):
    (model / "secret").write_text("hello")
    rewrite(model, lambda data: data["files"]["assets"][0].__setitem__(0, name))
    with pytest.raises(tf.errors.DataLossError, match="not the name of a file in its folder"):
        tf.saved_model.load(model)
    tf.saved_model.save(tf.Module(), model)
    assert (model / "secret").exists()


@pytest.mark.parametrize(
    "change",
    [
        lambda data: data["objects"][4].update(kind="list", children={"99999999999": 1}),
        lambda data: data["resources"][9].update(shape=[1 << 40]),
        lambda data: data["bodies"][0][0]["graph"]["nodes"][1].update(inputs=[-1, 99]),
        lambda data: data["objects"][6]["parameters"][0].__setitem__(0, "x=print(1)"),
        lambda data: data.update(bodies=json.loads("[" * 450 + "]" * 450)),
    ],
)
def test_a_description_that_no_save_wrote_is_refused(model, change):
    rewrite(model, change)
    with pytest.raises(tf.errors.DataLossError, match=r"model\.json"):
        tf.saved_model.load(model)


@pytest.mark.parametrize("seed", range(60))
def test_a_damaged_file_is_named_or_does_no_harm(tmp_path, seed):
    model = Path(shutil.copytree(HERE / f"version_{1 + seed % 2}", tmp_path / "model"))
    rng = random.Random(seed)
    path = rng.choice(sorted(each for each in model.rglob("*") if each.is_file()))
    data, at = bytearray(path.read_bytes()), rng.randrange(path.stat().st_size)
    data[at:] = rng.choice(
        [b"", bytes([data[at] ^ 1 << rng.randrange(8)]) + data[at + 1 :], data[at + 3 :], rng.randbytes(5) + data[at:]]
    )
    path.write_bytes(data)
    try:
        tf.saved_model.load(model)
    except tf.errors.DataLossError as error:
        assert path.name in str(error)
    else:
        check_sample(model)


def test_saving_over_a_model_replaces_only_its_files(model, tmp_path):
    others = [model / "notes.txt", model / "assets" / "words.txt", model / "variables" / "mine"]
    for path in (*others, tmp_path / "words.txt"):
        path.write_text(str(path))
    module = tf.Module()
    module.words = tf.saved_model.Asset(tmp_path / "words.txt")
    tf.saved_model.save(module, model)
    assert [path.read_text() for path in others] == list(map(str, others))
    assert sorted(os.listdir(model / "assets")) == ["words.txt", "words_1.txt"]
    assert sorted(os.listdir(model / "variables")) == ["mine", "variables.data-00000-of-00001", "variables.index"]
    assert not (model / "model.json").exists()
    (tmp_path / "model.json").write_text('{"format": "layers-model"}')
    tf.saved_model.save(module, tmp_path)
    assert (tmp_path / "model.json").exists()
    assert tf.saved_model.load(tmp_path).words.asset_path.numpy().endswith(b"words.txt")


@pytest.mark.filterwarnings("ignore:.*but TensorFlow cannot load it")
def test_a_disk_that_fills_at_any_point_leaves_a_whole_model(model, monkeypatch):
    module, replace, outcomes = tf.Module(), os.replace, []
    module.rate = tf.Variable(1.0)
    before = sorted(model.rglob("*"))
    for room in range(8):
        remaining = iter(range(room))

        def fill(*paths, remaining=remaining):
            if next(remaining, None) is None:
                raise OSError(errno.ENOSPC, "No space left on device")
            replace(*paths)

        monkeypatch.setattr(os, "replace", fill)
        try:
            tf.saved_model.save(module, model)
        except tf.errors.ResourceExhaustedError:
            outcomes.append("old")
            assert sorted(model.rglob("*")) == before
            check_sample(model)
        else:
            outcomes.append("new")
            assert float(tf.saved_model.load(model).rate) == 1
    assert outcomes == ["old"] * 3 + ["new"] * 5


# A child is killed at the first line that it runs in the code that touches files, the next a few lines on, and so on.
KILLED_SAVES = """
import itertools, os, pathlib, signal, sys
import tenfold as tf

def die_at(remaining):
    def trace(frame, event, argument):
        nonlocal remaining
        if frame.f_code.co_name not in ("write", "replacing", "_copy_asset", "_link", "_commit", "_remove_unused"):
            return None
        remaining -= event == "line"
        if remaining == 0:
            os.kill(os.getpid(), signal.SIGKILL)
        return trace
    sys.settrace(trace)

def numbered(number):
    pathlib.Path(f"{number}").mkdir()
    pathlib.Path(f"{number}/file").write_text(str(number))
    module = tf.Module()
    module.weight, module.file = tf.Variable(number), tf.saved_model.Asset(f"{number}/file")
    module.all = tf.function(lambda: [number, module.weight, tf.strings.to_number(tf.io.read_file(module.file))], [])
    return module

old, new, found = numbered(1), numbered(2), []
for point in itertools.count(1, 3):
    tf.saved_model.save(old, "model")
    assert len(list(pathlib.Path("model").glob("*/[!.]*"))) == 3
    if (child := os.fork()) == 0:
        die_at(point)
        tf.saved_model.save(new, "model")
        os._exit(0)
    status = os.waitpid(child, 0)[1]
    (number,) = set(map(int, tf.saved_model.load("model").all()))
    found.append(number)
    if not os.WIFSIGNALED(status):
        break
assert found == sorted(found)
print(found.count(1), found.count(2))
"""


def test_a_killed_save_leaves_the_old_model_or_the_new(tmp_path):
    assert min(map(int, output_of(python("-c", KILLED_SAVES, cwd=tmp_path)).split())) >= 10


def test_a_model_that_could_not_be_loaded_is_not_saved(tmp_path, monkeypatch):
    monkeypatch.setattr(model_file, "MAX_DESCRIPTION_BYTES", 100)
    with pytest.raises(ValueError, match="larger than the limit"):
        tf.saved_model.save(tf.Variable(np.zeros(2)), tmp_path / "model")
    assert not os.listdir(tmp_path)


def test_show_lists_a_model(capsys):
    assert cli.main(["show", str(HERE / "version_1")]) == 0
    lines = [line.strip() for line in capsys.readouterr().out.splitlines()]
    assert lines[1:6] == [
        "Signatures:",
        "serving_default",
        "input   amount: float32[]",
        "input   years: int32[]",
        "output  history: float32[?]",
    ]
    assert {"roll() -> (int32[4], int32[2])", "rate: float32[], trainable", "greeting.txt: 5 bytes"} < set(lines)
