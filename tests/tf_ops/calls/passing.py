import numpy as np
from op_table.sample import ints, normal
from tf_ops.call import Call

X = normal(2, 3)


def stacked(tf, handle):
    return tf.raw_ops.TensorListStack(input_handle=handle, element_shape=[3], element_dtype=tf.float32)


CALLS = [
    *(Call(op, X) for op in ("Identity", "Snapshot", "StopGradient")),
    *(Call(op, X).where(gradient=False) for op in ("DeepCopy", "GuaranteeConst")),
    Call("IdentityN", [X, ints([1, 2])]),
    *(Call("ToBool", each) for each in (np.zeros((), "float32"), np.array(b"a", object), ints([0]), ints([]))),
    Call("FakeParam", dtype="float32", shape=[2]).where(values=False),
    Call("StackCloseV2", lambda tf: tf.raw_ops.StackV2(max_size=1, elem_type=tf.float32)),
    Call("TensorListScatter", X, ints([1, 0]), [3]).where(then=stacked),
    Call("TensorListScatterV2", X, ints([2, 0]), [3], 4).where(then=stacked),
]
