"""Checkpoints give back what was saved, to objects that exist and to those that come later."""

import gc
import os
import shutil
import time
from pathlib import Path

import numpy as np
import pytest
from checkpoint import interchange

import tenfold as tf
from tenfold import cli
from tenfold._src.state import trackable

Checkpoint, Manager = tf.train.Checkpoint, tf.train.CheckpointManager
FROM_TENSORFLOW = Path(__file__).parent / "from_tensorflow"
VALUE = "/.ATTRIBUTES/VARIABLE_VALUE"


class Lazy(tf.Module):
    def __init__(self, start=0.0):
        self.start, self.w, self.more = start, None, []

    def __call__(self, x):
        if self.w is None:
            self.w = tf.Variable(self.start)
            self.more.append({"b": tf.Variable(self.start + 1)})
        self.last = x
        return self.w * x + self.more[0]["b"]


@pytest.fixture
def lazy_path(tmp_path):
    module = Lazy(3.0)
    module(1.0)
    return Checkpoint(module=module).write(tmp_path / "lazy")


def test_a_checkpoint_that_tensorflow_wrote_is_restored():
    interchange.check_module(tf, FROM_TENSORFLOW)


def test_an_index_with_compressed_blocks_is_read(tmp_path):
    """It is the index that TensorFlow wrote, with its block passed through the Snappy library."""
    shutil.copytree(FROM_TENSORFLOW / "module", tmp_path / "module")
    shutil.copy(Path(__file__).with_name("snappy.index"), tmp_path / "module/ckpt-1.index")
    interchange.check_module(tf, tmp_path)


def test_the_last_of_two_lines_that_name_the_latest_checkpoint_counts(tmp_path):
    (tmp_path / "checkpoint").write_text('model_checkpoint_path: "a"\nmodel_checkpoint_path: "b"\n')
    assert tf.train.get_checkpoint_state(tmp_path).model_checkpoint_path == str(tmp_path / "b")


def test_every_kind_of_state_comes_back_and_has_tensorflows_keys(tmp_path):
    interchange.write_module(tf, tmp_path)
    interchange.check_module(tf, tmp_path)
    ours, theirs = (dict(tf.train.list_variables(folder / "module")) for folder in (tmp_path, FROM_TENSORFLOW))
    assert list(ours) == list(theirs)


def test_a_keras_model_resumes_with_its_optimiser(tmp_path):
    interchange.write_model(tf, tmp_path)
    interchange.check_model(tf, tmp_path)


@pytest.mark.parametrize("symbolic", [False, True])
def test_keras_layers_are_restored_when_they_are_built(tmp_path, symbolic):
    def make():
        return tf.keras.Sequential([tf.keras.layers.Dense(2), tf.keras.layers.Dense(1)])

    saved, model = make(), make()
    expected = saved(interchange.X)
    status = Checkpoint(model).read(Checkpoint(saved).write(tmp_path / "c"))
    if symbolic:
        model(tf.keras.Input([3]))
    np.testing.assert_array_equal(model(interchange.X), expected)
    status.assert_consumed()


def test_tensors_are_read_by_name():
    folder = FROM_TENSORFLOW / "module"
    assert ("module/words" + VALUE, [3]) in tf.train.list_variables(folder)
    assert tf.train.load_variable(folder, "save_counter" + VALUE) == 1
    reader = tf.train.load_checkpoint(folder / "ckpt-1")
    assert reader.get_variable_to_dtype_map()["module/shared" + VALUE] == tf.int8
    with pytest.raises(tf.errors.NotFoundError, match="Key absent"):
        reader.get_tensor("absent")


def test_an_index_of_many_blocks_is_read(tmp_path):
    path = Checkpoint(all=[tf.Variable(n) for n in range(1100)]).write(tmp_path / "c")
    assert len(tf.train.list_variables(path)) == 1101
    assert tf.train.load_variable(path, "all/999" + VALUE) == 999


@pytest.mark.parametrize("stage", [lambda f: f, tf.function, tf.function(jit_compile=True)])
def test_variables_made_later_are_restored_before_their_first_use(lazy_path, stage):
    module = Lazy()
    Checkpoint(module=module).read(lazy_path)
    gc.collect()
    call = stage(module.__call__)
    assert [float(call(tf.constant(x))) for x in (2.0, 3.0)] == [10, 13]
    assert float(module.last) == 3


def test_an_old_variable_that_a_staged_function_attaches_is_restored_before_it_runs(lazy_path):
    module, w = tf.Module(), tf.Variable(0.0)
    Checkpoint(module=module).read(lazy_path).expect_partial()

    @tf.function
    def attach():
        module.w = w
        return w + 1

    assert float(attach()) == 4


def test_a_variable_is_restored_when_it_is_attached_and_only_once(lazy_path):
    checkpoint, module, w = Checkpoint(), tf.Module(), tf.Variable(0.0)
    status = checkpoint.read(lazy_path).assert_existing_objects_matched()
    checkpoint.module = module
    module.w = w
    assert float(w) == 3
    with pytest.raises(AssertionError, match="module/more/0/b"):
        status.assert_consumed()
    module.w = tf.Variable(-1.0)
    assert float(module.w) == -1
    status.expect_partial()


def test_a_write_to_a_new_variable_comes_after_its_restoration(lazy_path):
    module = Lazy()
    status = Checkpoint(module=module).read(lazy_path).expect_partial()
    module.more.append({"b": tf.Variable(0.0)})
    module.more[0]["b"].assign(9.0)
    status.assert_existing_objects_matched()
    assert float(module.more[0]["b"]) == 9


def test_the_latest_of_two_waiting_restores_wins_even_if_its_files_have_gone(lazy_path, tmp_path):
    newer, module = Lazy(5.0), Lazy()
    newer(1.0)
    Checkpoint(module=module).read(lazy_path).expect_partial()
    Checkpoint(module=module).read(Checkpoint(module=newer).write(tmp_path / "newer"))
    for file in tmp_path.iterdir():
        file.unlink()
    assert float(module(1.0)) == 11


def test_nothing_is_watched_once_no_restore_waits(lazy_path):
    gc.collect()
    module = Lazy()
    Checkpoint(module=module).read(lazy_path)
    module(1.0)
    assert not trackable.CHANGE_OBSERVERS and tf.Variable(0)._storage.on_first_use is None


@pytest.mark.parametrize("writes", [False, True])
def test_a_compiled_call_may_be_the_first_use_of_a_variable(lazy_path, writes):
    step = tf.function(lambda b: b.assign_add(1.0) + 0 if writes else b + 1, jit_compile=True)
    module = Lazy()
    Checkpoint(module=module).read(lazy_path).expect_partial()
    b = tf.Variable(0.0)
    concrete = step.get_concrete_function(b)
    module.more.append({"b": b})
    assert float(concrete(b)) == 5


def test_a_later_base_class_still_sees_assignments_to_a_module():
    class Doubling:
        def __setattr__(self, name, value):
            super().__setattr__(name, value * 2 if name == "x" else value)

    class Both(tf.Module, Doubling):
        pass

    both = Both()
    store = tf.function(lambda x: setattr(both, "x", x), strict=True)
    for call, x in ((store.python_function, 1), (store, 2), (store, 3)):
        call(tf.constant(x))
        assert both.x == 2 * x


def test_the_status_names_what_was_not_matched(lazy_path, caplog):
    status = Checkpoint(other=tf.Variable(1)).read(lazy_path)
    with pytest.raises(AssertionError, match="other"):
        status.assert_existing_objects_matched()
    with pytest.raises(AssertionError, match="No object matches anything"):
        status.assert_nontrivial_match()
    with pytest.raises(AssertionError, match="None"):
        Checkpoint().restore(None).expect_partial().assert_consumed()
    del status
    gc.collect()
    tf.Module().attribute = 1
    assert "module/w" in caplog.text


def test_the_children_of_a_root_are_the_checkpoints_own(tmp_path):
    root = tf.Module()
    root.v = tf.Variable(4)
    path = Checkpoint(root, step=tf.Variable(2)).save(tmp_path / "c")
    flat = Checkpoint(v=tf.Variable(0), step=tf.Variable(0))
    flat.restore(path).assert_consumed()
    assert (int(flat.v), int(flat.step), flat.save(tmp_path / "c")) == (4, 2, f"{tmp_path}/c-2")


@pytest.mark.parametrize("wrap", [lambda f: f, tf.function], ids=["eager", "staged"])
def test_a_list_that_one_attribute_does_not_track_is_saved_under_another(wrap):
    module, parts = tf.Module(), [tf.Variable(1.0)]

    def hold():
        module.tracked = parts
        module.plain = module._no_dependency(parts)

    wrap(hold)()
    assert module.plain is parts and list(tf.train.TrackableView.children(module)) == ["tracked"]


def test_what_cannot_be_saved_is_refused(tmp_path):
    with pytest.raises(ValueError, match="`step` is 1"):
        Checkpoint(step=1)
    with pytest.raises(ValueError, match="strings as its keys"):
        Checkpoint(a={1: tf.Variable(1)}).write(tmp_path / "c")
    assert os.listdir(tmp_path) == []
    with pytest.raises(tf.errors.NotFoundError, match="no checkpoint at"):
        Checkpoint().restore(tmp_path / "c")


def test_a_staged_function_that_saves_does_so_on_every_call(tmp_path):
    checkpoint = Checkpoint(v=tf.Variable(0))

    @tf.function(strict=False)
    def step():
        checkpoint.v.assign_add(1)
        checkpoint.save(str(tmp_path / "c"))

    with pytest.warns(Warning, match="saved and restored eagerly"):
        step()
    step()
    assert tf.train.load_variable(tmp_path, "v" + VALUE) == 2


def test_a_manager_keeps_the_latest_and_carries_on_in_a_moved_folder(tmp_path):
    manager = Manager(Checkpoint(v=tf.Variable(5)), tmp_path / "a", 2)
    assert manager.restore_or_initialize() is None
    for _ in range(3):
        manager.save()
    folder = (tmp_path / "a").rename(tmp_path / "b")
    (folder / "ckpt-2.notes").touch()
    manager = Manager(Checkpoint(v=tf.Variable(0)), folder, 2)
    assert manager.restore_or_initialize() == f"{folder}/ckpt-3"
    assert manager.save() == tf.train.latest_checkpoint(folder) == f"{folder}/ckpt-4"
    kept = [f"ckpt-{n}.{suffix}" for n in (3, 4) for suffix in ("data-00000-of-00001", "index")]
    assert sorted(os.listdir(folder)) == ["checkpoint", "ckpt-2.notes", *kept]
    assert int(manager.checkpoint.v) == 5


def test_a_manager_saves_at_intervals_and_spares_one_in_each_period(tmp_path, monkeypatch):
    step = tf.Variable(0)
    monkeypatch.setattr(time, "time", lambda: 1000.0 * int(step) + 10)
    manager = Manager(Checkpoint(step=step), tmp_path, 1, 1, step_counter=step, checkpoint_interval=2)
    saved = []
    for _ in range(9):
        saved.append(manager.save(step) is not None)
        step.assign_add(1)
    assert saved == [True, False] * 4 + [True]
    assert sorted(file.stem for file in tmp_path.glob("*.index")) == ["ckpt-4", "ckpt-8"]


def test_a_manager_deletes_nothing_outside_its_folder(tmp_path):
    outside = Checkpoint().write(tmp_path / "outside")
    (tmp_path / "run").mkdir()
    paths = 'model_checkpoint_path: "../outside" all_model_checkpoint_paths: "../outside"'
    (tmp_path / "run/checkpoint").write_text(f"{paths} all_model_checkpoint_timestamps: 5")
    Manager(Checkpoint(), tmp_path / "run", 1).save()
    assert len(tf.train.list_variables(outside)) == 1


def test_show_lists_a_checkpoint(lazy_path, capsys):
    assert cli.main(["show", f"{lazy_path}.index"]) == 0
    assert capsys.readouterr().out.splitlines() == [
        f"{lazy_path}: 2 tensors, 2 values, 8 bytes",
        f"  float32     []  module/more/0/b{VALUE}",
        f"  float32     []  module/w{VALUE}",
    ]
    assert cli.main(["show", f"{lazy_path}-absent"]) == 1
    assert "no checkpoint at" in capsys.readouterr().err


def test_python_state_is_kept_under_tensorflows_key(tmp_path):
    class Note(tf.train.experimental.PythonState):
        text = "é"

        def serialize(self):
            return self.text

        def deserialize(self, string_value):
            self.text = string_value

    path, restored = Checkpoint(note=Note()).write(tmp_path / "c"), Note()
    Checkpoint(note=restored).read(path).assert_consumed()
    assert restored.text == tf.train.load_variable(path, "note/.ATTRIBUTES/py_state") == "é".encode()
