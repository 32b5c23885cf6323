"""What programs do with a folder in any store. Run as a script, it does all of that on an S3 server on loopback."""

import io
import os
import sys
import threading
import time
import zipfile

import pytest

import tenfold as tf
from tenfold._src.wire.records import read_records
from tenfold.io import gfile


def files_in(top):
    return sorted(f"{folder}/{name}"[len(top) + 1 :] for folder, _, names in gfile.walk(top) for name in names)


def files_and_folders(top):
    gfile.makedirs(f"{top}/empty")
    tf.io.write_file(f"{top}/d/[x]", "bracketed")
    gfile.copy(f"{top}/d/[x]", f"{top}/d/x")
    assert (gfile.listdir(top), gfile.listdir(f"{top}/empty/")) == (["d", "empty"], [])
    assert gfile.glob(rf"{top}/*/\[?\]") == [f"{top}/d/[x]"]
    length, changed, _ = gfile.stat(f"{top}/d/x")
    assert (length, abs(changed / 1e9 - time.time()) < 600) == (9, True)
    gfile.remove(f"{top}/d/[x]")
    gfile.rename(f"{top}/d", f"{top}/e")
    gfile.rename(f"{top}/e/x", "fetched")
    gfile.rename("fetched", f"{top}/e/y")
    gfile.rename(f"{top}/e/y", f"{top}/e/y", overwrite=True)
    assert (files_in(top), tf.io.read_file(f"{top}/e/y").numpy()) == (["e/y"], b"bracketed")
    for action in tf.io.read_file, gfile.remove, gfile.listdir, gfile.stat, lambda path: gfile.GFile(path).read():
        with pytest.raises(tf.errors.NotFoundError, match="absent"):
            action(f"{top}/absent")
    gfile.rmtree(top)
    assert not gfile.exists(top)


def open_files(top):
    gfile.makedirs(top)
    gfile.GFile(f"{top}/log", "w").close()
    assert gfile.GFile(f"{top}/log").read() == ""
    for line in "é\n", "b\n":
        with gfile.GFile(f"{top}/log", "a") as file:
            file.write(line)
    first, second = gfile.GFile(f"{top}/log"), gfile.GFile(f"{top}/log")
    assert (first.readline(), second.read(), first.readline()) == ("é\n", "é\nb\n", "b\n")
    with gfile.GFile(f"{top}/archive", "wb") as file, zipfile.ZipFile(file, "w") as archive:
        archive.writestr("a", "b")
    assert zipfile.ZipFile(io.BytesIO(tf.io.read_file(f"{top}/archive").numpy())).read("a") == b"b"


def datasets(top):
    gfile.makedirs(top)
    with tf.io.TFRecordWriter(f"{top}/part-0", "GZIP") as writer:
        writer.write(b"a")
        writer.write(b"b")
    records = tf.data.TFRecordDataset(tf.data.Dataset.list_files(f"{top}/part-*"), "GZIP")
    records.cache(f"{top}/cache").save(f"{top}/saved")
    gfile.remove(f"{top}/part-0")
    for dataset in records.cache(f"{top}/cache"), tf.data.Dataset.load(f"{top}/saved"):
        assert list(dataset.as_numpy_iterator()) == [b"a", b"b"]
    tf.io.write_file(f"{top}/rows.csv", "n\n1\n")
    assert list(tf.data.TextLineDataset(f"{top}/rows.csv").as_numpy_iterator()) == [b"n", b"1"]
    assert next(iter(tf.data.experimental.make_csv_dataset(f"{top}/*.csv", 1)))["n"] == 1


def checkpoints(top):
    step = tf.Variable(0)
    manager = tf.train.CheckpointManager(tf.train.Checkpoint(step=step), f"{top}/", 1)
    for number in 1, 2, 2:
        step.assign_add(1)
        manager.save(number)
    assert files_in(top) == ["checkpoint", "ckpt-2.data-00000-of-00001", "ckpt-2.index"]
    assert gfile.GFile(f"{top}/checkpoint").readline() == 'model_checkpoint_path: "ckpt-2"\n'
    assert tf.train.load_variable(top, "step/.ATTRIBUTES/VARIABLE_VALUE") == 3
    later = tf.train.Checkpoint()
    later.restore(tf.train.latest_checkpoint(top))
    gfile.rmtree(top)
    later.step = tf.Variable(0)
    assert later.step == 3


def models(top):
    tf.io.write_file(f"{top}/words", "a\nb\n")
    model = tf.Module()
    words = tf.lookup.TextFileInitializer(f"{top}/words", tf.string, -2, tf.int64, -1)
    model.table = tf.lookup.StaticHashTable(words, -1)
    model.gain = tf.Variable(2.0)
    tf.saved_model.save(model, f"{top}/model")
    variables = ["variables/variables.data-00000-of-00001", "variables/variables.index"]
    assert files_in(f"{top}/model") == ["assets/words", "saved_model.pb", *variables]
    loaded = tf.saved_model.load(f"{top}/model")
    assert (loaded.gain, loaded.table.lookup(tf.constant("b"))) == (2, 1)


def summaries(top):
    def count():
        (name,) = gfile.listdir(top)
        return len(list(read_records(f"{top}/{name}"))) - 1

    writer = tf.summary.create_file_writer(top)
    with writer.as_default(step=0):
        tf.summary.scalar("loss", 1.0)
        tf.summary.flush()
        assert count() == 1
        tf.summary.scalar("loss", 2.0)
    assert count() == 2
    writer.close()


PROGRAMS = [files_and_folders, open_files, datasets, checkpoints, models, summaries]


def _allow_only_loopback(event, arguments):
    host = {"socket.connect": lambda: arguments[1][0], "socket.getaddrinfo": lambda: arguments[0]}.get(event)
    if host is not None and host() != "127.0.0.1":
        raise RuntimeError(f"Something tried to reach {host()}.")


def start_s3():
    """Starts a server with the bucket `bucket`, and points every client in this process at it alone."""
    sys.addaudithook(_allow_only_loopback)
    for name in [name for name in os.environ if name.startswith("AWS_") or name.lower().endswith("_proxy")]:
        del os.environ[name]
    os.environ.update(AWS_ACCESS_KEY_ID="dummy", AWS_SECRET_ACCESS_KEY="dummy", AWS_EC2_METADATA_DISABLED="true")
    os.environ.update(AWS_CONFIG_FILE=os.devnull, AWS_SHARED_CREDENTIALS_FILE=os.devnull, BOTO_CONFIG=os.devnull)
    import fsspec
    from moto.server import create_backend_app
    from werkzeug.serving import make_server

    server = make_server("127.0.0.1", 0, create_backend_app("s3"), threaded=True)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    os.environ["AWS_ENDPOINT_URL"] = endpoint = f"http://127.0.0.1:{server.port}"
    fsspec.config.conf["s3"] = {"endpoint_url": endpoint, "key": "dummy", "secret": "dummy"}
    fsspec.filesystem("s3").mkdir("bucket")


if __name__ == "__main__":
    start_s3()
    for program in PROGRAMS:
        program(f"s3://bucket/{program.__name__}")
        print(program.__name__)
