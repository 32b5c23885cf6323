from op_table.sample import normal
from tf_ops.call import Call

CALLS = [
    Call("Sub", normal(2, 3), 1.0),
    Call("Sub", normal(2, 3), normal(2)).where(raises=True),
]
