"""The model of which `version_1_images` is a frozen copy: the ops whose attributes describe windows."""

import sys

import numpy as np

IMAGES = np.sin(np.arange(2 * 8 * 8 * 2, dtype=np.float32)).reshape(2, 8, 8, 2)


def model_of(tf):
    """This runs on TensorFlow too, which is where the expected values come from."""

    def weights(*shape):
        return tf.Variable(np.cos(np.arange(np.prod(shape), dtype=np.float32)).reshape(shape) / 3)

    def features(x):
        x = tf.nn.conv2d(x, model.first, 1, [[0, 0], [2, 1], [0, 3], [0, 0]])
        x = tf.nn.max_pool2d(tf.nn.relu(x), 3, 2, "SAME")
        x = tf.nn.depthwise_conv2d(x, model.depthwise, [1, 1, 1, 1], "VALID")
        x = tf.nn.conv2d_transpose(x, model.last, [tf.shape(x)[0], 8, 8, 1], 2, "SAME")
        return tf.nn.avg_pool2d(x, [4, 4], [3, 4], "VALID")

    @tf.function(input_signature=[tf.TensorSpec([None, 8, 8, 2])])
    def with_slopes(x):
        with tf.GradientTape() as tape:
            tape.watch(x)
            y = features(x)
        return y, [tf.reduce_sum(tf.abs(each)) for each in tape.gradient(y, [x, model.first, model.last])]

    model = tf.Module()
    model.first, model.depthwise, model.last = weights(3, 2, 2, 3), weights(2, 2, 3, 2), weights(3, 3, 1, 6)
    model.with_slopes = with_slopes
    return model


if __name__ == "__main__":
    import tenfold

    tenfold.saved_model.save(model_of(tenfold), sys.argv[1])
