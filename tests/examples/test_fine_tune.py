import io
import re
import runpy

import numpy as np
import pytest
from PIL import Image
from processes import ROOT, output_of, tenfold_run
from sklearn.datasets import load_digits

import tenfold as tf

EXAMPLE = ROOT / "examples/fine_tune.py"


def encoded(pixels, form="PNG"):
    Image.fromarray(np.uint8(pixels)).save(file := io.BytesIO(), form)
    return file.getvalue()


def accuracies(report):
    return [float(each) for each in re.search(r"(\S+)% before, (\S+)% after", report).groups()]


def test_tensorflows_model_learns_handwriting_and_its_export_reads_image_files(tmp_path):
    before, after = accuracies(output_of(tenfold_run(EXAMPLE, "--epochs", 3, cwd=tmp_path, TENFOLD_STRICT="1")))
    assert before == 59.1  # As TensorFlow prints it.
    assert after > 88

    digits = load_digits()
    serve = tf.saved_model.load(tmp_path / "fine_tuned/1").signatures["serving_default"]
    answer = serve(image_bytes=[encoded(ink * 255 / 16) for ink in digits.images[:100]])
    assert np.mean(answer["label"].numpy().astype(int) == digits.target[:100]) > 0.85


class RedOrBlue(tf.Module):
    """It ends in a softmax, takes colours from 0 to 1, and starts with its two classes the wrong way round."""

    def __init__(self):
        self.weights = tf.Variable([[1.0, 0.0], [0.0, 0.0], [0.0, 1.0]])

    @tf.function(input_signature=[tf.TensorSpec([None, 6, 4, 3])])
    def __call__(self, photos):
        return tf.nn.softmax(tf.reduce_mean(photos, [1, 2]) @ self.weights)


@pytest.fixture
def own(tmp_path):
    tf.saved_model.save(model := RedOrBlue(), tmp_path / "model", signatures=model.__call__)
    for name, colour, form in (("blue", [0, 0, 255], "jpeg"), ("red", [255, 0, 0], "png")):
        (tmp_path / "photos" / name).mkdir(parents=True)
        for size in range(5, 15):
            (tmp_path / f"photos/{name}/{size}.{form}").write_bytes(encoded(np.full((size, 9, 3), colour), form))
    return tmp_path


@pytest.mark.slow
def test_a_users_model_learns_their_images_and_becomes_the_next_version(own):
    (own / "served/9").mkdir(parents=True)
    options = ["--model", "model", "--images", "photos", "--white", 1, "--export", "served", "--learning-rate", 0.2]
    report = output_of(tenfold_run(EXAMPLE, *options, "--epochs", 20, cwd=own, TENFOLD_STRICT="1"))
    assert accuracies(report) == [0, 100]
    assert tf.saved_model.contains_saved_model(own / "served/10")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--images", "photos"], "scores 10 classes, but there are images of 2"),
        (["--images", "photos/red"], "must hold a folder of images for each class"),
        (["--images", "photos", "--model", "nowhere"], "SavedModel file does not exist at: nowhere"),
    ],
)
def test_a_model_or_folder_that_does_not_fit_is_refused(own, options, message, monkeypatch):
    tf.install()
    monkeypatch.chdir(own)
    monkeypatch.setattr("sys.argv", [str(EXAMPLE), *options])
    with pytest.raises(SystemExit, match=message):
        runpy.run_path(str(EXAMPLE), run_name="__main__")
