"""What the two digits examples share: the data, the way to draw a digit, and their command line."""

import argparse
from pathlib import Path

import numpy as np
from sklearn.datasets import load_digits


def load():
    """The 1,797 handwritten digits that ship with scikit-learn (Alpaydin and Kaynak, 1998; see data/README.md).

    Returns the images, [count, 8, 8, 1] with ink from 0 to 1, and their labels.
    """
    digits = load_digits()
    return digits.images[..., np.newaxis].astype(np.float32) / 16, digits.target


def draw(panel, title, images, columns):
    """Fills part of a figure with a grid of images. Returns the axes of each, in order."""
    panel.suptitle(title)
    grid = panel.subplots(len(images) // columns, columns).ravel()
    for axes, image in zip(grid, np.asarray(images), strict=True):
        axes.imshow(image[..., 0], cmap="gray_r", vmin=0, vmax=1, interpolation="bicubic")
        axes.set_axis_off()
    return grid


def parse_options(description, epochs, plot):
    """Reads --epochs and --plot, whose defaults are given."""
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--epochs", type=int, default=epochs, help="passes over the data (default: %(default)s)")
    parser.add_argument("--plot", type=Path, default=plot, help="where to draw (default: %(default)s)")
    options = parser.parse_args()
    if options.epochs < 1:
        parser.error(f"--epochs takes a whole number above zero, not {options.epochs}")
    if options.plot.suffix.lower() not in (".png", ".svg", ".pdf", ".jpg") or not options.plot.parent.is_dir():
        parser.error(f"--plot takes a .png, .svg, .pdf or .jpg file in a folder that exists, not {options.plot}")
    return options
