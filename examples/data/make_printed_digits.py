"""Make `printed_digits`, the model that `fine_tune.py` starts from. It has seen type, and never handwriting.

python examples/data/make_printed_digits.py     # in an environment that has TensorFlow and Matplotlib
"""

from pathlib import Path

import keras
import matplotlib
import numpy as np
from keras import layers
from PIL import Image, ImageDraw, ImageFont

SIZE = 16
FONTS = Path(matplotlib.get_data_path(), "fonts/ttf")


def printed(digit, font, random):
    """The digit in white on black, turned a little, and as high as the picture."""
    page = Image.new("L", (96, 96))
    ImageDraw.Draw(page).text((48, 48), str(digit), fill=255, font=font, anchor="mm")
    page = page.rotate(random.uniform(-12, 12), Image.Resampling.BILINEAR)
    width = random.integers(9, 14)
    picture = Image.new("L", (SIZE, SIZE))
    picture.paste(page.crop(page.getbbox()).resize((width, SIZE)), ((SIZE - width) // 2, 0))
    return np.asarray(picture, np.float32)[..., np.newaxis]


def main():
    keras.utils.set_random_seed(0)
    random = np.random.default_rng(0)
    fonts = [ImageFont.truetype(path, 64) for path in sorted(FONTS.glob("DejaVu*.ttf")) if "Display" not in path.name]
    labels = random.integers(10, size=4000)
    images = np.stack([printed(label, random.choice(fonts), random) for label in labels])

    model = keras.Sequential(
        [
            keras.Input((SIZE, SIZE, 1), name="images"),
            layers.Rescaling(1 / 255),
            layers.Conv2D(8, 3, strides=2, activation="relu"),
            layers.Conv2D(16, 3, activation="relu"),
            layers.Flatten(),
            layers.Dense(10),
        ]
    )
    loss = keras.losses.SparseCategoricalCrossentropy(from_logits=True)
    model.compile(keras.optimizers.Adam(0.003), loss, metrics=["accuracy"])
    model.fit(images, labels, epochs=4, validation_split=0.1, verbose=2)
    model.export(Path(__file__).with_name("printed_digits"), verbose=False)


if __name__ == "__main__":
    main()
