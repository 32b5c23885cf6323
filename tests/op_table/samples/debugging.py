import os

import numpy as np
from op_table.sample import Sample, floats, ints

LOW, HIGH = floats([[1, 2, 3], [4, 5, 6]]), floats([7, 8, 9])


def asserting(name, assertion, inputs, **options):
    def function(tf, x, *others):
        assertion(tf, x, *others)
        return tf.identity(x)

    return Sample(name, function, inputs, inputs[0], **options)


def shapes_agree(tf, x, y):
    tf.debugging.assert_shapes([(x, ("N", "M")), (y, ("M",))])


def at_most(tf, x, limit):
    tf.Assert(tf.reduce_max(x) <= limit, ["too large:", x, limit])


IAE = "InvalidArgumentError"
SAMPLES = [
    asserting("less", lambda tf, x, y: tf.debugging.assert_less(x, y, "sizes"), [LOW, HIGH]),
    asserting("not_less", lambda tf, x, y: tf.debugging.assert_less(y, x), [LOW, HIGH], raises=IAE),
    asserting("not_equal", lambda tf, x: tf.assert_equal(x, 1j * x), [np.complex64([1, 0])], raises=IAE),
    asserting("empty", lambda tf, x: tf.debugging.assert_negative(x), [floats([])]),
    asserting("near", lambda tf, x: tf.debugging.assert_near(x, x + 1e-3, atol=1e-2), [LOW]),
    asserting("condition", at_most, [ints([1, 2]), ints(2)]),
    asserting("false_condition", at_most, [ints([1, 3]), ints(2)], raises=IAE),
    asserting("shapes", shapes_agree, [LOW, HIGH]),
    asserting("other_shapes", shapes_agree, [LOW.T, HIGH], raises="ValueError"),
    asserting("print", lambda tf, x: tf.print("x:", x, output_stream=f"file://{os.devnull}"), [LOW], compiles=False),
    Sample("finite", lambda tf, x: tf.debugging.check_numerics(x, "x") ** 2, [LOW], LOW**2),
    Sample("not_finite", lambda tf, x: tf.debugging.check_numerics(x, "x"), [floats([1, np.inf])], raises=IAE),
    Sample("timestamp", lambda tf: tf.timestamp() > 1e9, [], True, compiles=False),
]
