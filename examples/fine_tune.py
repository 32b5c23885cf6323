"""Load an image classifier that TensorFlow saved, fine-tune it on a folder of images, and export it for serving.

    tenfold run examples/fine_tune.py
    tenfold run examples/fine_tune.py --model my_saved_model --images my_photos

By default, a model that has seen only printed digits learns to read handwritten ones.
This is an ordinary TensorFlow program: `python examples/fine_tune.py` runs it on TensorFlow itself.
"""

import argparse
import importlib.util
import shlex
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import tensorflow as tf

SUFFIXES = (".bmp", ".gif", ".jpeg", ".jpg", ".png")
HELD_OUT = 0.2
BATCH_SIZE = 32


class Classifier(tf.Module):
    """A saved model that maps images to a score for each class, with the decoding that training and serving share."""

    def __init__(self, folder, classes, white):
        super().__init__()
        self.saved = tf.saved_model.load(str(folder))
        if "serving_default" not in self.saved.signatures:
            raise ValueError(f"{folder} has no signature called serving_default")
        self.signature = self.saved.signatures["serving_default"]
        inputs, outputs = self.signature.structured_input_signature[1], self.signature.structured_outputs
        if [spec.shape.rank for spec in (*inputs.values(), *outputs.values())] != [4, 2]:
            raise ValueError(f"{folder} must map a batch of images to a batch of scores, not {inputs} to {outputs}")
        ((self.input_name, images),), (scores,) = inputs.items(), outputs.values()
        if not images.shape[1:].is_fully_defined() or images.shape[0] is not None or images.dtype != tf.float32:
            raise ValueError(f"{folder} must take any number of float32 images of one size, not {images}")
        if scores.shape[1] != len(classes):
            raise ValueError(f"{folder} scores {scores.shape[1]} classes, but there are images of {len(classes)}")
        if not self.signature.trainable_variables:
            raise ValueError(f"{folder} has no trainable variables")
        _, self.height, self.width, self.channels = images.shape
        self.classes = tf.constant(classes)
        self.white = white
        # Some models end in a softmax, and some leave it to the loss.
        sample = self.scores(tf.zeros([1, *images.shape[1:]]))
        self.ends_in_softmax = bool(np.allclose(np.sum(sample), 1) and np.min(sample) >= 0)

    def decode(self, contents):
        image = tf.io.decode_image(contents, self.channels, expand_animations=False)
        return tf.image.resize(image, (self.height, self.width)) * (self.white / 255)

    def scores(self, images):
        (scores,) = self.signature(**{self.input_name: images}).values()
        return scores

    def logits(self, images):
        scores = self.scores(images)
        return tf.math.log(scores + 1e-12) if self.ends_in_softmax else scores

    @tf.function(input_signature=[tf.TensorSpec([None], tf.string, name="image_bytes")])
    def serve(self, image_bytes):
        """Takes the contents of image files, so that a client needs to know nothing of sizes and scales."""
        logits = self.logits(tf.map_fn(self.decode, image_bytes, fn_output_signature=tf.float32))
        return {"label": tf.gather(self.classes, tf.argmax(logits, axis=1)), "probabilities": tf.nn.softmax(logits)}


def write_digits(folder):
    """Writes scikit-learn's 1,797 handwritten digits (Alpaydin and Kaynak, 1998; see data/README.md) as PNG files."""
    if importlib.util.find_spec("sklearn") is None:
        raise ValueError("the default images come with scikit-learn. Run `pip install scikit-learn`, or give --images")
    from PIL import Image
    from sklearn.datasets import load_digits

    digits = load_digits()
    for number, (ink, label) in enumerate(zip(digits.images, digits.target, strict=True)):
        (folder / str(label)).mkdir(exist_ok=True)
        Image.fromarray(np.uint8(ink * 255 / 16)).save(folder / str(label) / f"{number:04}.png")
    return folder


def list_images(folder):
    """Returns the names of the classes, and the path and class number of each image, in a fixed random order."""
    paths = sorted(path for path in folder.glob("[!.]*/[!.]*") if path.suffix.lower() in SUFFIXES)
    if len(paths) * HELD_OUT < 1:
        raise ValueError(f"{folder} must hold a folder of images for each class, but those have {len(paths)} images")
    classes, labels = np.unique([path.parent.name for path in paths], return_inverse=True)
    order = np.random.default_rng(0).permutation(len(paths))
    return classes.tolist(), np.array(paths, str)[order], labels[order]


def make_pipelines(paths, labels, decode):
    """Returns the batches to train on and those held out. Each file is read once, and its image kept in memory."""

    def read(paths, labels):
        files = tf.data.Dataset.from_tensor_slices((paths, labels))
        return files.map(lambda path, label: (decode(tf.io.read_file(path)), label), tf.data.AUTOTUNE).cache()

    count = int(len(paths) * HELD_OUT)
    print(f"Training on {len(paths) - count} image files; holding out {count}.\n")
    training = read(paths[count:], labels[count:]).shuffle(len(paths)).batch(BATCH_SIZE).prefetch(tf.data.AUTOTUNE)
    return training, read(paths[:count], labels[:count]).batch(BATCH_SIZE)


def shifted(images):
    """Moves a batch at random by up to a sixteenth of its size, which stretches a small data set."""
    rows, columns = images.shape[1] // 16, images.shape[2] // 16
    return tf.image.random_crop(tf.pad(images, [[0, 0], [rows, rows], [columns, columns], [0, 0]]), images.shape)


def fine_tune(classifier, training, held_out, epochs, learning_rate):
    weights = classifier.signature.trainable_variables
    schedule = tf.keras.optimizers.schedules.CosineDecay(learning_rate, epochs * len(training))
    optimizer = tf.keras.optimizers.Adam(schedule)

    @tf.function
    def step(images, labels):
        with tf.GradientTape() as tape:
            logits = classifier.logits(shifted(images))
            loss = tf.reduce_mean(tf.nn.sparse_softmax_cross_entropy_with_logits(labels, logits))
        optimizer.apply_gradients(zip(tape.gradient(loss, weights), weights, strict=True))
        return loss

    def accuracy():
        right = [tf.argmax(classifier.logits(images), axis=1) == labels for images, labels in held_out]
        return np.concatenate(right).mean()

    before = accuracy()
    began = time.perf_counter()
    for epoch in range(1, epochs + 1):
        loss = np.mean([step(images, labels) for images, labels in training])
        if epoch % max(epochs // 10, 1) == 0:
            print(f"epoch {epoch:3}/{epochs}   loss {loss:.4f}   {time.perf_counter() - began:5.1f} s", flush=True)
    print(f"\nAccuracy on the held-out images: {before:.1%} before, {accuracy():.1%} after.")


def export(classifier, folder, sample):
    """Saves the next version in `folder`, as TensorFlow Serving expects, and tries it on the image file `sample`."""
    version = folder / str(1 + max((int(path.name) for path in folder.glob("*") if path.name.isdecimal()), default=0))
    tf.saved_model.save(classifier, str(version), signatures=classifier.serve)

    answer = tf.saved_model.load(str(version)).signatures["serving_default"](image_bytes=[sample.read_bytes()])
    label, probability = answer["label"][0].numpy().decode(), np.max(answer["probabilities"])
    print(f"\nThe export is in {version}. It reads {sample.parent.name}/{sample.name} as {label} ({probability:.1%}).")
    print("TensorFlow Serving needs no tenfold to serve it:")
    print(f"  tensorflow_model_server --rest_api_port=8501 --model_base_path={shlex.quote(str(folder.resolve()))}")
    print("""  curl localhost:8501/v1/models/default:predict -d '{"instances": [{"b64": "AN IMAGE IN BASE64"}]}'""")


def parse_options():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    add = parser.add_argument
    add("--model", type=Path, default=Path(__file__).parent / "data/printed_digits", help="a SavedModel's folder")
    add("--images", type=Path, help="holds a folder for each of the model's classes, in its order when sorted by name")
    add("--white", type=float, default=255, help="the value that the model takes for white (default: %(default)s)")
    add("--epochs", type=int, default=100, help="passes over the images (default: %(default)s)")
    add("--learning-rate", type=float, default=0.01, help="Adam's, at the start (default: %(default)s)")
    add("--export", type=Path, default="fine_tuned", help="where to add a version (default: %(default)s)")
    options = parser.parse_args()
    if min(options.epochs, options.learning_rate, options.white) <= 0:
        parser.error("--epochs, --learning-rate and --white take numbers above zero")
    if options.export.is_file():
        parser.error(f"--export takes a folder, and {options.export} is a file")
    return options


def main(options, scratch):
    tf.random.set_seed(0)
    try:
        classes, paths, labels = list_images(options.images or write_digits(scratch))
        classifier = Classifier(options.model, classes, options.white)
    except (OSError, ValueError) as error:
        sys.exit(f"error: {error}")

    training, held_out = make_pipelines(paths, labels, classifier.decode)
    fine_tune(classifier, training, held_out, options.epochs, options.learning_rate)
    export(classifier, options.export, Path(paths[0]))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(parse_options(), Path(scratch))
