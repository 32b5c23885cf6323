import numpy as np
from op_table.sample import Sample, ints, normal

INVALID = "InvalidArgumentError"
CUBE, THIN, COMPLEX = normal(2, 3, 4), normal(1, 3, 1), normal(2, 3, dtype="complex64")

SAMPLES = [
    Sample(
        "transpose",
        lambda tf, x: (tf.transpose(x), tf.transpose(x, [1, -1, 0])),
        [CUBE],
        [CUBE.T, CUBE.transpose(1, 2, 0)],
    ),
    Sample("transpose_conjugate", lambda tf, x: tf.transpose(x, conjugate=True), [COMPLEX], COMPLEX.conj().T),
    Sample("transpose_axis_twice", lambda tf, x: tf.transpose(x, [0, 0, 1]), [CUBE], raises=INVALID),
    Sample(
        "expand_dims",
        lambda tf, x: (tf.expand_dims(x, -1), tf.expand_dims(x, [1])),
        [CUBE],
        [CUBE[..., None], CUBE[:, None]],
    ),
    Sample("expand_past_the_last_axis", lambda tf, x: tf.expand_dims(x, 4), [CUBE], raises=INVALID),
    Sample("squeeze", lambda tf, x: (tf.squeeze(x), tf.squeeze(x, -1)), [THIN], [THIN[0, :, 0], THIN[..., 0]]),
    Sample("squeeze_wide_axis", lambda tf, x: tf.squeeze(x, [1]), [THIN], raises=INVALID),
    Sample("reverse", lambda tf, x: tf.reverse(x, [0, -1]), [CUBE], CUBE[::-1, :, ::-1]),
    Sample("reverse_axis_twice", lambda tf, x: tf.reverse(x, [0, 0]), [CUBE], raises=INVALID),
    Sample(
        "reverse_sequence",
        lambda tf, x, n: tf.reverse_sequence(x, n, seq_axis=2, batch_axis=1),
        [CUBE, ints([0, 3, 4])],
        np.stack([CUBE[:, 0], CUBE[:, 1, [2, 1, 0, 3]], CUBE[:, 2, ::-1]], 1),
    ),
    Sample("reverse_too_long", lambda tf, x, n: tf.reverse_sequence(x, n, 1), [CUBE, ints([1, 4])], raises=INVALID),
    Sample("roll", lambda tf, x, n: tf.roll(x, n, [1, -1]), [CUBE, ints([4, -1])], np.roll(CUBE, (4, -1), (1, 2))),
    Sample("roll_with_too_few_shifts", lambda tf, x: tf.roll(x, 1, [0, 1]), [CUBE], raises=INVALID),
]
