import errno
import os
import zipfile
from pathlib import Path

import numpy as np
import pytest

import tenfold as tf
from tenfold.io import gfile


@pytest.fixture(autouse=True)
def tree(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    tf.io.write_file("d/e/f.txt", "é\r\nb")
    tf.io.write_file(Path("d/.h"), "")


def test_folders_are_listed_as_tensorflow_lists_them():
    assert (gfile.glob("*"), gfile.glob("d/**"), gfile.listdir("d")) == (["./d"], ["d/.h", "d/e"], [".h", "e"])
    assert list(gfile.walk("d")) == [("d", ["e"], [".h"]), ("d/e", [], ["f.txt"])]
    assert gfile.stat(f"file://{os.getcwd()}/d/e/f.txt").length == 5


def test_files_are_copied_moved_and_removed():
    gfile.copy("d/e/f.txt", "copy")
    gfile.rename("copy", "d/.h", overwrite=True)
    gfile.rmtree("d/e")
    assert (gfile.exists("copy"), gfile.isdir("d/e"), Path("d/.h").read_bytes()) == (False, False, "é\r\nb".encode())


@pytest.mark.parametrize(
    ("action", "error"),
    [
        (lambda: tf.io.read_file("d"), "FailedPrecondition"),
        (lambda: gfile.listdir("d/.h"), "NotFound"),
        (lambda: gfile.mkdir("x/y"), "NotFound"),
        (lambda: gfile.makedirs("d/.h"), "FailedPrecondition"),
        (lambda: gfile.rmtree("x"), "NotFound"),
        (lambda: gfile.copy("d/.h", "d/e/f.txt"), "AlreadyExists"),
        (lambda: gfile.exists("unknown://a"), "Unimplemented"),
        (lambda: gfile.GFile("x").read(), "NotFound"),
        (lambda: gfile.GFile("d/.h").write("a"), "PermissionDenied"),
        (lambda: gfile.GFile("x", "x"), "InvalidArgument"),
    ],
)
def test_errors_have_tensorflows_classes(action, error):
    with pytest.raises(getattr(tf.errors, f"{error}Error")):
        action()


def test_a_failed_write_leaves_the_old_file_and_no_other(monkeypatch):
    def full(*paths):
        raise OSError(errno.ENOSPC, "No space left")

    monkeypatch.setattr(os, "replace", full)
    with pytest.raises(tf.errors.ResourceExhaustedError, match=r"f\.txt"):
        tf.io.write_file("d/e/f.txt", "new")
    assert (os.listdir("d/e"), Path("d/e/f.txt").read_bytes()) == (["f.txt"], "é\r\nb".encode())


def test_a_rewritten_file_keeps_its_links_and_permissions():
    os.chmod("d/.h", 0o600)
    os.symlink("d/.h", "link")
    tf.io.write_file("link", "new")
    assert (Path("d/.h").read_text(), os.stat("d/.h").st_mode & 0o777) == ("new", 0o600)


def test_a_staged_function_reads_its_file_on_each_call():
    read = tf.function(lambda: tf.io.read_file("d/.h"))
    assert read().numpy() == b""
    tf.io.write_file("d/.h", "new")
    assert read().numpy() == b"new"


def test_text_is_read_in_whole_characters_and_lines():
    assert gfile.GFile("d/e/f.txt").read(1) == "é"
    assert gfile.GFile("d/e/f.txt").readlines() == ["é\n", "b"]


def test_other_libraries_can_use_a_gfile():
    with gfile.GFile("array", "wb") as file:
        np.save(file, np.arange(3))
    with gfile.GFile("archive", "wb") as file, zipfile.ZipFile(file, "w") as archive:
        archive.writestr("a", "b")
    assert np.load(gfile.GFile("array", "rb")).tolist() == [0, 1, 2]
    assert zipfile.ZipFile(gfile.GFile("archive", "rb")).read("a") == b"b"
