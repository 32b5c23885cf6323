from op_table.sample import ints, normal, uniform
from tf_ops.call import Call, Variable

X, ROWS = normal(3, 2), ints([2, 0, 2])
V, SLOT, LARGE_SLOT = Variable(X), Variable(uniform(0.1, 0.5, 3, 2)), Variable(uniform(1, 2, 3, 2))
G = normal(3, 2, seed=1)


def written_and_read(tf, handle):
    before = tf.raw_ops.VarIsInitializedOp(resource=handle)
    tf.raw_ops.AssignVariableOp(resource=handle, value=[1.0, 2.0])
    after = tf.raw_ops.VarIsInitializedOp(resource=handle)
    return before, after, tf.raw_ops.ReadVariableOp(resource=handle, dtype=tf.float32)


def steps(name, before, after=(), sparse=True, **attributes):
    """The gradient goes between the inputs `before` and `after`."""
    yield Call(f"ResourceApply{name}", *before, G, *after, **attributes)
    if sparse:
        yield Call(f"ResourceSparseApply{name}", *before, G, ROWS, *after, **attributes)


CALLS = [
    Call("VarHandleOp", dtype="float32", shape=[None], shared_name="made").where(then=written_and_read),
    Call("VarIsInitializedOp", V),
    Call("ReadVariableOp", V, dtype="float32"),
    Call("ReadVariableOp", V, dtype="int32").where(raises=True),
    Call("DisableCopyOnRead", V),
    Call("VariableShape", V, out_type="int64"),
    Call("AssignVariableOp", V, G),
    Call("AssignVariableOp", V, ints([1])).where(raises=True),
    Call("AssignVariableOp", V, normal(2), validate_shape=True).where(raises=True),
    Call("AssignAddVariableOp", V, G),
    Call("AssignSubVariableOp", V, G),
    Call("AssignSubVariableOp", V, normal(2)).where(raises=True),
    Call("ResourceGather", V, ROWS, dtype="float32"),
    Call("ResourceGather", V, ints([[1], [0], [1]]), dtype="float32", batch_dims=1),
    Call("ResourceGatherNd", V, ints([[2, 1]], "int64"), dtype="float32"),
    *[Call(f"ResourceScatter{how}", V, ROWS, G) for how in ("Add", "Sub", "Mul", "Div", "Min", "Max", "Update")],
    Call("ResourceScatterAdd", V, ints([[1], [2]]), 2.0),
    Call("ResourceScatterUpdate", V, ints([1]), 2.0),
    Call("ResourceScatterAdd", V, ints([3]), 2.0).where(raises=True),
    *[
        Call(f"ResourceScatterNd{how}", V, ints([[2, 1], [0, 0]]), G[0])
        for how in ("Add", "Sub", "Min", "Max", "Update")
    ],
    Call("ResourceScatterNdAdd", V, ints([[2, 1], [7, 0]]), G[0], bad_indices_policy="IGNORE"),
    Call("ResourceCountUpTo", Variable(1), limit=2, T="int32"),
    Call("ResourceCountUpTo", Variable(2), limit=2, T="int32").where(raises=True),
    *steps("GradientDescent", [V, 0.1], sparse=False),
    Call("ResourceApplyGradientDescent", V, [0.1, 0.2], G).where(raises=True),
    Call("ResourceApplyGradientDescent", V, 0.1, normal(1, 2)).where(raises=True),
    *steps("ProximalGradientDescent", [V, 0.5, 0.7, 0.2]),
    *steps("Momentum", [V, SLOT, 0.1], [0.9]),
    *steps("Momentum", [V, SLOT, 0.1], [0.9], use_nesterov=True),
    *steps("KerasMomentum", [V, SLOT, 0.1], [0.9]),
    *steps("KerasMomentum", [V, SLOT, 0.1], [0.9], use_nesterov=True),
    *steps("Adagrad", [V, SLOT, 0.1]),
    *steps("AdagradV2", [V, SLOT, 0.1, 0.01]),
    *steps("AdagradV2", [V, SLOT, 0.1, 0.01], update_slots=False),
    Call("ResourceSparseApplyAdagrad", V, SLOT, 0.1, G, ints([0, -1, 1])).where(raises=True),
    Call("ResourceSparseApplyAdagrad", V, SLOT, 0.1, G[:0], ints([])),
    *steps("ProximalAdagrad", [V, SLOT, 0.5, 0.3, 0.2]),
    *steps("AdagradDA", [V, SLOT, LARGE_SLOT], [0.5, 0.1, 0.2, 3]),
    *steps("Adadelta", [V, SLOT, LARGE_SLOT, 0.1, 0.9, 0.01]),
    *steps("Ftrl", [V, LARGE_SLOT, SLOT], [0.5, 0.3, 0.2, -0.5]),
    *steps("FtrlV2", [V, LARGE_SLOT, SLOT], [0.5, 0.3, 0.2, 0.1, -0.3]),
    *steps("FtrlV2", [V, LARGE_SLOT, SLOT], [0.5, 0.3, 0.2, 0.1, -0.5], multiply_linear_by_lr=True),
    *steps("Adam", [V, SLOT, LARGE_SLOT, 0.8, 0.9, 0.1, 0.9, 0.95, 0.01], sparse=False),
    *steps("Adam", [V, SLOT, LARGE_SLOT, 0.8, 0.9, 0.1, 0.9, 0.95, 0.01], sparse=False, use_nesterov=True),
    *steps("AdamWithAmsgrad", [V, V, SLOT, SLOT, 0.8, 0.9, 0.1, 0.9, 0.95, 0.01], sparse=False),
    *steps("AdaMax", [V, SLOT, LARGE_SLOT, 0.8, 0.1, 0.9, 0.5, 0.01], sparse=False),
    *steps("RMSProp", [V, LARGE_SLOT, SLOT, 0.1, 0.9, 0.5, 0.01]),
    *steps("CenteredRMSProp", [V, SLOT, LARGE_SLOT, SLOT, 0.1, 0.9, 0.5, 0.01]),
    *steps("AddSign", [V, SLOT, 0.1, 1.5, 0.8, 0.9], sparse=False),
    *steps("PowerSign", [V, SLOT, 0.1, 0.7, 0.8, 0.9], sparse=False),
]
