"""Paths with a scheme work wherever local ones do, and saves to them lose nothing."""

import contextlib
import itertools
import threading

import fsspec
import pytest
from fsspec.implementations.local import LocalFileSystem
from fsspec.implementations.memory import MemoryFileSystem
from processes import output_of, python
from wire import store_programs
from wire.store_programs import PROGRAMS, files_in

import tenfold as tf
from tenfold._src.wire import drafts, remote
from tenfold._src.wire.records import read_records

TOP = "memory://bucket/run"


@pytest.fixture(autouse=True)
def empty_store(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(MemoryFileSystem, "store", {})
    monkeypatch.setattr(MemoryFileSystem, "pseudo_dirs", [""])


@pytest.mark.parametrize("program", PROGRAMS)
def test_a_program_works_in_memory(program):
    program(TOP)


class Share(LocalFileSystem):
    """A store with real folders and renaming, as HDFS and SFTP have."""

    protocol = "share"

    @classmethod
    def _strip_protocol(cls, path):
        return super()._strip_protocol(path.removeprefix("share://"))


@pytest.mark.parametrize("program", PROGRAMS)
def test_a_program_works_in_a_store_with_real_folders(program, tmp_path):
    fsspec.register_implementation("share", Share)
    program(f"share://{tmp_path}/run")


def test_renaming_a_file_to_another_spelling_of_itself_keeps_it():
    tf.io.write_file("memory://a/b", "c")
    tf.io.gfile.rename("memory:///a/b", "ram://a/b", overwrite=True)
    assert tf.io.read_file("memory://a/b") == b"c"


def test_tensorflows_ram_is_fsspecs_memory():
    tf.io.write_file("ram://a/b", "c")
    assert (tf.io.gfile.glob("ram://a/*"), tf.io.read_file("memory://a/b")) == (["ram://a/b"], b"c")


def test_the_programs_work_on_s3(tmp_path):
    ran = output_of(python(store_programs.__file__, cwd=tmp_path, AWS_EC2_METADATA_DISABLED="true"))
    assert ran.split() == [program.__name__ for program in PROGRAMS]


def test_a_profile_is_uploaded():
    with tf.profiler.experimental.Profile(TOP):
        pass
    assert tf.io.gfile.glob(f"{TOP}/plugins/profile/*/*.xplane.pb")


def test_summaries_are_uploaded_without_a_flush():
    writer = tf.summary.create_file_writer(TOP, flush_millis=1)
    with writer.as_default():
        tf.summary.scalar("loss", 1.0, step=0)
        for thread in threading.enumerate():
            if isinstance(thread, threading.Timer):
                thread.join(5)
        assert len(list(read_records(*tf.io.gfile.glob(f"{TOP}/*")))) == 2
    writer.close()


def pair(number):
    holder = tf.Module()
    holder.pair = [tf.Variable(number), tf.Variable(number)]
    return holder


class Checkpoints:
    files = ["c.data-00000-of-00001", "c.index"]

    def save(self, number):
        tf.train.Checkpoint(pair(number)).write(f"{TOP}/c")

    def load(self):
        tf.train.Checkpoint(holder := pair(0)).read(f"{TOP}/c").assert_consumed()
        return list(map(int, holder.pair))


class Models:
    files = ["saved_model.pb", "variables/variables.data-00000-of-00001", "variables/variables.index"]

    def save(self, number):
        tf.saved_model.save(pair(number), TOP)

    def load(self):
        return list(map(int, tf.saved_model.load(TOP).pair))


@contextlib.contextmanager
def before_each_call(methods, action):
    """Calls `action` before the store runs one of `methods`, except for `action` itself."""
    is_inside = False

    def watched(original):
        def method(*arguments, **options):
            nonlocal is_inside
            if not is_inside:
                is_inside = True
                try:
                    action()
                finally:
                    is_inside = False
            return original(*arguments, **options)

        return method

    with pytest.MonkeyPatch.context() as patch:
        for name in methods:
            patch.setattr(MemoryFileSystem, name, watched(getattr(MemoryFileSystem, name)))
        yield patch


CHANGES = ["cp_file", "rm_file"]


@pytest.mark.parametrize("kind", [Checkpoints(), Models()])
@pytest.mark.filterwarnings("ignore:.*but TensorFlow cannot load it")
def test_a_machine_that_is_cut_off_at_any_point_leaves_a_whole_save_and_nothing_for_good(kind, monkeypatch):
    monkeypatch.setattr(drafts, "ABANDONED_AFTER_SECONDS", -1)
    found = []
    kind.save(1)
    for point in itertools.count():
        calls = itertools.count()

        def cut_off(calls=calls, point=point):
            if next(calls) >= point:
                raise ConnectionError

        with before_each_call(CHANGES, cut_off) as patch, contextlib.suppress(tf.errors.UnavailableError):
            patch.setattr(drafts, "_machine", lambda: "00000000")
            kind.save(2)
        found.append(kind.load())
        kind.save(1)
        assert files_in(TOP) == kind.files
        if next(calls) <= point:
            break
    assert [numbers for numbers, _ in itertools.groupby(found)] == [[1, 1], [2, 2]]


@pytest.mark.parametrize("kind", [Checkpoints(), Models()])
def test_a_load_that_a_save_overtakes_gives_one_of_the_two(kind):
    for point in itertools.count():
        kind.save(1)
        calls = itertools.count()
        with before_each_call(["_open"], lambda calls=calls, point=point: next(calls) == point and kind.save(2)):
            assert kind.load() in ([1, 1], [2, 2])
        if next(calls) <= point:
            break
    assert point > 2


@pytest.mark.filterwarnings("ignore:.*but TensorFlow cannot load it")
def test_a_model_that_another_process_saves_at_any_point_of_a_save_leaves_one_of_the_two(monkeypatch):
    monkeypatch.setattr(remote.RemoteLocation, "locked", lambda self, exclusively: contextlib.nullcontext(False))
    kind = Models()
    for point in itertools.count():
        kind.save(0)
        assert files_in(TOP) == kind.files
        calls = itertools.count()
        with before_each_call(CHANGES, lambda calls=calls, point=point: next(calls) == point and kind.save(2)):
            kind.save(1)
        assert kind.load() in ([1, 1], [2, 2])
        if next(calls) <= point:
            break
    assert point > 2


@pytest.mark.parametrize(("failure", "error"), [(TimeoutError, "Unavailable"), (PermissionError, "PermissionDenied")])
def test_a_store_that_does_not_answer_is_not_taken_for_an_empty_one(failure, error):
    def fail():
        raise failure

    with before_each_call(["info", "ls"], fail):
        for ask in tf.train.latest_checkpoint, tf.io.gfile.exists, lambda top: tf.io.gfile.glob(f"{top}/*"):
            with pytest.raises(getattr(tf.errors, f"{error}Error"), match=TOP):
                ask(TOP)
