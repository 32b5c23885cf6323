"""Compiled programs are shared within a process, and kept on disk between processes."""

import concurrent.futures
import gc
import hashlib
import os
import signal

import jax
import numpy as np
import pytest
from processes import output_of, python

import tenfold as tf
from tenfold._src.backends.settings import Numerics, settings
from tenfold._src.backends.xla import compiler
from tenfold._src.wire import disk_cache


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("TENFOLD_CACHE_DIR", str(tmp_path))
    return tmp_path / "programs"


@pytest.fixture(autouse=True)
def on_the_cpu():
    """On a GPU, eager ops would be programs too."""
    with tf.device("CPU:0"):
        yield


@pytest.fixture
def compilations(monkeypatch):
    seen = []
    monkeypatch.setattr(compiler, "_in_use", type(compiler._in_use)())
    monkeypatch.setattr(compiler, "compile_with", lambda *a, real=compiler.compile_with: seen.append(1) or real(*a))
    return seen


def test_nothing_is_loaded_while_the_compiler_is_asked_for_dumps(compilations, tmp_path):
    def run():
        compiler._in_use.clear()
        return float(tf.function(lambda x: x * 7, jit_compile=True)(tf.constant(2.0)))

    assert (run(), run(), len(compilations)) == (14, 14, 1)
    jax.config.update("jax_dump_ir_to", str(tmp_path / "dumps"))
    try:
        assert (run(), len(compilations)) == (14, 2)
    finally:
        jax.config.update("jax_dump_ir_to", "")


def key(number):
    return hashlib.sha256(str(number).encode()).hexdigest()


def counter(step=1.0):
    total = tf.Variable(0.0)
    return tf.function(lambda x: total.assign_add(step * tf.gather(x, tf.cast(x[0], tf.int32))), jit_compile=True)


def afresh():
    compiler._in_use.clear()
    count = counter()
    return [float(count(tf.constant([1.0, 5.0]))) for _ in range(3)]


def test_equal_graphs_share_a_program_but_not_variables_or_lines(compilations, monkeypatch):
    monkeypatch.setenv("TENFOLD_CACHE_DIR", "")
    first, second, x = counter(), counter(), tf.constant([1.0, 5.0])
    assert [float(each(x)) for each in (first, first, second, first, second)] == [5, 10, 5, 15, 10]
    assert len(compilations) == 1
    assert float(counter(2.0)(x)) == 10
    with pytest.raises(tf.errors.InvalidArgumentError, match="7"):
        second(tf.constant([7.0, 5.0]))


def test_programs_that_differ_deep_in_a_large_constant_are_kept_apart():
    def adding(value):
        table = np.zeros(100_000, "int32")
        table[54_321] = value
        return tf.function(lambda x: tf.reduce_sum(x * table), jit_compile=True)(tf.constant(1))

    assert [int(adding(3)), int(adding(4))] == [3, 4]


def test_a_stored_program_is_loaded_and_a_damaged_one_is_replaced(compilations, folder):
    assert afresh() == afresh() == [5, 10, 15] and len(compilations) == 1
    (entry,) = folder.iterdir()
    whole = entry.read_bytes()
    for damaged in (b"", whole[:-1], whole[:99] + bytes([whole[99] ^ 1]) + whole[100:]):
        entry.write_bytes(damaged)
        assert afresh() == [5, 10, 15]
    disk_cache.write({entry.stem: b"whole, but not a program"})
    assert afresh() == afresh() == [5, 10, 15] and len(compilations) == 5


def test_another_process_loads_a_program_that_calls_lapack(folder):
    code = "import tenfold as tf; print(float(tf.function(tf.linalg.cholesky, jit_compile=True)(4 * tf.eye(20))[9, 9]))"
    no_gpus = {"JAX_PLATFORMS": "cpu", "TENFOLD_STAND_IN_GPUS": "0"}
    assert output_of(python("-c", code, **no_gpus)) == "2.0\n"
    loading = python("-c", f"import tenfold._src.backends.xla.compiler as c; del c.compile_with; {code}", **no_gpus)
    assert (output_of(loading), loading.stderr) == ("2.0\n", "")


@pytest.mark.parametrize(
    ("setting", "value"),
    [("jax_disable_most_optimizations", True), ("jax_optimization_level", "O1"), ("jax_memory_fitting_level", "O3")],
)
def test_programs_compiled_under_other_settings_of_jax_are_kept_apart(compilations, setting, value):
    before = jax.config.values[setting]
    afresh()
    jax.config.update(setting, value)
    try:
        assert afresh() == [5, 10, 15] and len(compilations) == 2
    finally:
        jax.config.update(setting, before)


def test_programs_compiled_under_other_switches_are_kept_apart(compilations, monkeypatch):
    for numerics in Numerics(), Numerics(tensor_float_32=False), Numerics(deterministic=True), Numerics():
        monkeypatch.setattr(settings, "numerics", numerics)
        afresh()
    assert len(compilations) == 3


def test_a_folder_that_cannot_be_written_is_no_error(folder, monkeypatch):
    folder.write_text("a file is in the way")
    assert afresh() == [5, 10, 15]


def test_an_entry_that_others_could_write_is_not_loaded(folder):
    disk_cache.write({key(0): b"code"})
    assert folder.stat().st_mode & 0o777 == 0o700 and disk_cache.read(key(0)) == b"code"
    next(folder.iterdir()).chmod(0o666)
    assert disk_cache.read(key(0)) is None


def test_the_least_recently_used_entries_go_and_other_files_stay(folder, monkeypatch):
    monkeypatch.setenv("TENFOLD_CACHE_MB", "0.1")
    noise = np.random.default_rng(0).bytes
    for number in range(3):
        disk_cache.write({key(number): noise(30_000)})
        os.utime(folder / f"{key(number)}.program", (number, number))
    (folder / "notes").write_bytes(noise(200_000))
    disk_cache.read(key(0))
    disk_cache.write({key(3): noise(30_000)})
    disk_cache.write({key(4): noise(200_000)})
    assert [disk_cache.read(key(number)) is not None for number in range(5)] == [True, False, True, True, False]
    assert (folder / "notes").exists()


def test_concurrent_writers_and_readers_see_whole_entries_or_none(monkeypatch):
    monkeypatch.setattr(disk_cache, "MAX_ENTRIES", 2)

    def use(number):
        disk_cache.write({key(number % 4): bytes([number % 4]) * 50_000})
        return disk_cache.read(key(number % 4)) in (None, bytes([number % 4]) * 50_000)

    with concurrent.futures.ThreadPoolExecutor(4) as pool:
        assert all(pool.map(use, range(100)))


@pytest.mark.filterwarnings("ignore::pytest.PytestUnraisableExceptionWarning")
def test_an_interrupt_never_loses_a_donated_variable():
    first, second = tf.Variable(tf.zeros([300])), tf.Variable(tf.zeros([300]))
    step = tf.function(lambda: [each.assign_add(tf.ones([300]))[0] for each in (first, second)], jit_compile=True)
    step()
    before = signal.signal(signal.SIGPROF, signal.default_int_handler)
    gc.disable()  # an interrupt that lands in a collector's callback is dropped
    try:
        for _ in range(30):
            with pytest.raises(KeyboardInterrupt):
                signal.setitimer(signal.ITIMER_PROF, 0.001)
                for _ in range(10_000):
                    step()
            assert first.numpy()[0] == second.numpy()[0]
    finally:
        gc.enable()
        signal.setitimer(signal.ITIMER_PROF, 0)
        signal.signal(signal.SIGPROF, before)


def test_programs_that_differ_in_a_constant_within_a_loop_or_in_the_argument_they_use_are_kept_apart():
    def summed(table):
        return tf.function(lambda n: tf.foldl(lambda x, _: x + table, tf.range(n), tf.zeros(999)), jit_compile=True)

    assert [float(summed(np.arange(999, dtype="float32") * k)(tf.constant(2))[-1]) for k in (1, 2)] == [1996, 3992]
    first = tf.function(lambda a, b: a * 2 + tf.zeros_like(b), jit_compile=True)
    second = tf.function(lambda a, b: b * 2 + tf.zeros_like(a), jit_compile=True)
    assert [float(f(tf.constant(1.0), tf.constant(5.0))) for f in (first, second)] == [2, 10]


def test_programs_that_differ_only_in_which_argument_they_use_are_not_shared():
    first, second = tf.Variable(1.0), tf.Variable(2.0)

    def overwriting(target, source):
        return tf.function(lambda: target.assign(source * 3), jit_compile=True)

    x, y = tf.constant([1.0, 2.0]), tf.constant([10.0, 20.0])
    pairs = [lambda a, b: tf.zeros_like(b) + a, lambda a, b: tf.zeros_like(a) + b]
    assert [tf.function(each, jit_compile=True)(x, y).numpy().tolist() for each in pairs] == [[1, 2], [10, 20]]
    for step in overwriting(first, second), overwriting(second, first):
        step(), step(), step()
    assert (float(first), float(second)) == (6, 18)


@pytest.mark.parametrize(("rows", "uses_older"), [(3, True), (40, False)])
def test_a_large_program_gets_the_older_emitters_unless_it_scatters_much(monkeypatch, spy, rows, uses_older):
    monkeypatch.setattr(compiler, "_MANY_EQUATIONS", 3)
    monkeypatch.setattr(compiler, "_MANY_SCATTERED", 30)
    calls = spy(compiler, "compile_with")
    count = tf.function(lambda i: tf.math.unsorted_segment_sum(tf.ones([rows]), i % 2, 2) * 2, jit_compile=True)
    assert count(tf.range(rows)).numpy().tolist() == [2 * ((rows + 1) // 2), 2 * (rows // 2)]
    assert (compiler._OLDER_EMITTERS in calls[0][1]) is uses_older
